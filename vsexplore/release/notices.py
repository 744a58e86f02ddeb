"""The best lies of applicants who have had a notice. It is private, so each has a version space.

A sampler's `chain` makes those quickly. Without one, each is sampled as a shared one is.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._progress import stage
from vsexplore._runtime import in_parallel
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.personal import SearchPlan
from vsexplore.applicants.reasons.given import GivenReasons, Reasoner
from vsexplore.certainty.odds import Odds
from vsexplore.core import Chain, Chances, Diagnostics
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.explain.augmentation import NoAugmentation
from vsexplore.release.estimates import BestLies, Sample, diagnostics_from, read_only, stored
from vsexplore.release.lies import LieFinder
from vsexplore.release.settling import settled_odds

_SEARCH_DRAWS = {False: 64, True: 512}  # by whether it is for a verdict
# An applicant near kappa gets this share of a shared sample's draws, but no fewer than these.
_SHARE_OF_DRAWS, _LEAST_NEAR_KAPPA = 0.25, 1024
_COVARIANCES_AT_ONCE = 1 << 24
_MOST_AT_ONCE = 256
_LETTERS_CHECKED = 200
_ODDS = [field.name for field in fields(Odds)]
_TOO_THIN = "An applicant's version space is too thin to sample. Show fewer rows, or fewer reasons."


def some_letters(notice: Reasoner, liars: Liars) -> GivenReasons:
    """Enough of the liars' notices to check how they are made."""
    return notice.explain(liars.population.table[liars.rows[:_LETTERS_CHECKED]])


class _NoDraws(Exception):
    """Some applicant's version space gave none, for the reason in the message."""


@dataclass(frozen=True, eq=False)
class NoticeFinder(LieFinder):
    def find(self, sample: Sample, liars: Liars) -> BestLies:
        """The liars must be applicants of the table."""
        spaces, notice = self.spaces, self.spaces.applicant_of(sample).notice
        assert notice is not None
        letters = notice.explain(spaces.population.table[liars.rows])
        inputs = (liars.digest, letters.digest, self.kappa, self.is_verdict)
        fixed = (spaces.population.model, liars.rules.encoding)
        arrays = spaces.cached(sample, inputs, lambda: self._measure(sample, liars, letters), fixed)
        odds = (
            Odds(**{name: arrays[f"odds_{name}"] for name in _ODDS}) if "lies" in arrays else None
        )
        lies = read_only(arrays.get("lies", liars.flips))
        return BestLies(liars, lies, odds, diagnostics_from(arrays))

    def _measure(self, sample: Sample, liars: Liars, letters: GivenReasons) -> Arrays:
        spaces, everyone = self.spaces, np.arange(len(liars))
        n_known = spaces.evidence(sample).size + len(letters.reasoner.factors)
        size = np.clip(_COVARIANCES_AT_ONCE // n_known**2, 1, _MOST_AT_ONCE)
        batches, parts = np.array_split(everyone, -(-len(liars) // size)), []
        try:
            with stage(f"Sampling for each of {len(liars):,} applicants", len(batches)) as advance:
                for some in batches:
                    samples = self._own_samples(sample, liars, letters, some)
                    parts += self._best_of(samples, liars.only(np.isin(everyone, some)))
                    advance()
        except _NoDraws as problem:
            return stored(Diagnostics(0, 0, problem=str(problem)))
        except EmptyVersionSpaceError as error:
            if isinstance(spaces.augmentation, NoAugmentation) and not spaces.inferred:
                raise
            return stored(Diagnostics(0, 0, problem=str(error)))  # an inferred label may be wrong
        lies, odds, diagnostics = zip(*parts, strict=True)
        found = {f"odds_{name}": np.concatenate([vars(x)[name] for x in odds]) for name in _ODDS}
        return found | stored(min(diagnostics, key=lambda x: x.ess)) | {"lies": np.array(lies)}

    def _own_samples(
        self, sample: Sample, liars: Liars, letters: GivenReasons, some: np.ndarray
    ) -> list[Sample]:
        applicant, own = self.spaces.applicant_of(sample), letters[some]
        return [
            replace(
                sample,
                purpose=f"{sample.purpose} of {liar}",
                applicant=applicant.alone(liars.truths[liar], own.comparisons([place])),
            )
            for place, liar in enumerate(some)
        ]

    def _best_of(
        self, samples: list[Sample], liars: Liars
    ) -> list[tuple[np.ndarray, Odds, Diagnostics]]:
        """Each one's best lie and its odds. The odds come from later draws than the lie."""
        chains = [chain for chain in in_parallel(self.spaces.chain, samples) if chain is not None]
        if len(chains) < len(samples):
            alone = (liars.only(np.arange(len(liars)) == liar) for liar in range(len(liars)))
            return [self._without_chain(*each) for each in zip(samples, alone, strict=True)]
        encoding, sample = liars.rules.encoding, samples[0]
        beliefs = in_parallel(lambda x: _advanced(x, _SEARCH_DRAWS[self.is_verdict]), chains)

        def chance(who: np.ndarray, points: np.ndarray) -> np.ndarray:
            view, found = chains[0].view(points * encoding.stretch), np.empty(len(who))
            for liar in np.unique(who):
                found[who == liar] = beliefs[liar](view[who == liar]).mean(axis=1)
            return found

        # No slope serves them all, so everyone climbs their own.
        plan = SearchPlan(n_climbed=len(liars), n_mutated=0, hurdle=self.kappa)
        plan = plan if self.is_verdict else replace(plan, climbs=plan.climbs[:1])
        lies = liars.best_lies(chance, plan, self.spaces.seed_of(sample))
        view = chains[0].view(encoding.encode(lies) * encoding.stretch)
        n_shared = sample.effort * vars(sample.sampler)["n_samples"]
        most = max(_SHARE_OF_DRAWS * n_shared, _LEAST_NEAR_KAPPA)

        def judged(liar: int) -> tuple[np.ndarray, Odds, Diagnostics]:
            def more(n_draws: int) -> np.ndarray:
                return _advanced(chains[liar], n_draws)(view[[liar]])[0]

            return lies[liar], *settled_odds(more, self.kappa, most)

        return in_parallel(judged, range(len(liars)))

    def _without_chain(self, sample: Sample, liar: Liars) -> tuple[np.ndarray, Odds, Diagnostics]:
        """Draws that cannot be trusted are worth nothing, so they cannot clear the applicant."""
        best = self._on_shared_draws(sample, liar)
        if best.odds is None:
            raise _NoDraws(best.diagnostics.problem)
        odds = replace(best.odds, ess=best.odds.ess * (not best.diagnostics.problem))
        return best.lies[0], odds, replace(best.diagnostics, problem="")


def _advanced(chain: Chain, n_draws: int) -> Chances:
    if (chances := chain.advance(n_draws)) is None:
        raise _NoDraws(_TOO_THIN)
    return chances
