"""Each liar's best lie against a release, and what it gains them on other draws."""

from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._runtime import in_parallel
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.personal import SearchPlan
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import N_WORST
from vsexplore.certainty.odds import Odds
from vsexplore.certainty.votes import Votes
from vsexplore.core import Traits
from vsexplore.distancing.estimates import BestLies, Sample, diagnostics_from, read_only, stored
from vsexplore.distancing.spaces import VersionSpaces
from vsexplore.samplers.diagnostics import rechecked

_LEAST_TO_SEARCH_ON = 20  # draws that count for an applicant
# The least and the most applicants to sample for singly, by whether the sampler is cheap.
_OWN_SPACES = {True: (3, 20), False: (1, 4)}
_SEARCH = "lie search"
_NO_SEARCH = "There were no draws on which to search for lies. Take more."


def search_sample(like: Sample) -> Sample:
    """The draws on which to choose the lies that `like` judges. A rough figure may use one set for
    both, by passing this function's own result."""
    if like.purpose == _SEARCH:
        return like
    return replace(like, purpose=_SEARCH, effort=Traits.of(like.sampler).pilot_effort)


@dataclass(frozen=True, eq=False)
class LieFinder:
    spaces: VersionSpaces
    plan: SearchPlan
    kappa: float
    is_verdict: bool
    """Whether to check the chains' mixing on the lies, and to sample for single applicants."""

    def find(self, sample: Sample, liars: Liars) -> BestLies:
        """Hardly any draw refuses an applicant whom the examples seem to accept, and those are the
        dangerous ones. They count as certain, unless their own version space says otherwise."""
        best = self._on_shared_draws(sample, liars)
        if best.odds is None or not self.is_verdict:
            return best
        least, most = _OWN_SPACES[Traits.of(sample.sampler).cheap]
        lies, odds, scarce = best.lies.copy(), best.odds, np.flatnonzero(best.odds.unsearched)
        applicant, any_tempted = self.spaces.applicant_of(sample), False
        for done, liar in enumerate(scarce[np.argsort(odds.counted[scarce], kind="stable")][:most]):
            if any_tempted and done >= least:  # the others are likely to be tempted too
                break
            knowing = applicant.alone(liars.truths[liar])
            alone = replace(sample, purpose=f"{sample.purpose} of {liar}", applicant=knowing)
            own = self._on_shared_draws(alone, liars.only(np.arange(len(liars)) == liar))
            if own.odds is not None and not own.diagnostics.problem:
                lies[liar], odds = own.lies[0], odds.replacing(liar, own.odds)
            any_tempted |= bool(odds[np.array([liar])].limits(RISK)[1][0] > self.kappa)
        return replace(best, lies=lies, odds=odds)

    def _on_shared_draws(self, sample: Sample, liars: Liars) -> BestLies:
        spaces, applicant = self.spaces, self.spaces.applicant_of(sample)
        for_search, draws_of = search_sample(sample), cache(spaces.draws)

        def search() -> Arrays:
            draws = in_parallel(draws_of, [for_search, sample])[0]
            if (n_draws := draws.diagnostics.n_draws) == 0:
                return {}
            chance, seed = applicant.chance(draws, liars.truths), spaces.seed_of(for_search)
            counted = applicant.counted(Votes.cast(draws, liars.truths).accepting(), n_draws)
            unsearched = counted < min(_LEAST_TO_SEARCH_ON, n_draws)
            return {"lies": liars.best_lies(chance, self.plan, seed), "unsearched": unsearched}

        fixed = (liars.population.model, liars.rules.encoding)
        found = spaces.cached(for_search, (liars.digest, applicant.name, self.plan), search, fixed)
        lies = read_only(found.get("lies", liars.flips))  # A verdict will use them again.
        moves = liars.moves(lies)

        def score() -> Arrays:
            draws = draws_of(sample)
            diagnostics = draws.diagnostics
            if diagnostics.n_draws < 2 or not diagnostics.ess > 0:
                return stored(diagnostics, too_few=True)
            ends = moves.points.reshape(2, len(liars), -1)
            votes = applicant.votes(draws, ends[0], ends[1])
            spaces.settle(sample, moves, votes)
            odds = applicant.odds(votes, diagnostics.ess)
            if self.is_verdict:
                decisive = np.argsort(-odds.value, kind="stable")
                diagnostics = rechecked(draws, ends[:, decisive[:N_WORST]].swapaxes(0, 1))
                odds = applicant.odds(votes, diagnostics.ess)
            return stored(diagnostics) | {f"odds_{name}": x for name, x in vars(odds).items()}

        inputs = (moves.digest, applicant.name, self.is_verdict)
        arrays = spaces.cached(sample, inputs, score)
        diagnostics = diagnostics_from(arrays)
        if not found:
            diagnostics = replace(diagnostics, problem=diagnostics.problem or _NO_SEARCH)
        if "odds_counted" not in arrays:
            return BestLies(liars, lies, None, diagnostics)
        odds = Odds(**{field.name: arrays[f"odds_{field.name}"] for field in fields(Odds)})
        unsearched = read_only(found.get("unsearched", odds.unsearched))
        return BestLies(liars, lies, replace(odds, unsearched=unsearched), diagnostics)
