"""What stands beside a verdict: returning applicants, the ladder of disclosures, and gaming.

None of it can change the verdict.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel
from vsexplore.applicants.gaming import COLUMNS, Game, main_signs, simulated_rows
from vsexplore.applicants.kinds import Applicant, Applicants, Returning, applicant_of
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.personal import LIGHT_SEARCH
from vsexplore.applicants.players import Outcome
from vsexplore.applicants.signs import Signs
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.odds import Tempted
from vsexplore.core import Draws, Evidence, Examples, Traits
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.release.estimates import BestLies, Estimate, Release, Sample
from vsexplore.release.lies import search_sample
from vsexplore.release.verifier import Finding, Verifier
from vsexplore.samplers.choice import can_compare

_POOLED = 100
_PRIOR_DRAWS = 4000


@dataclass(frozen=True)
class Disclosures:
    returning: Estimate | None = None
    """Of the finding's release, if the verdict is about first-time applicants."""
    tempted: Tempted | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class _Rung:
    name: str
    sample: Sample
    is_rough: bool = True
    """Whether its lies are still to be searched for. If not, they are `best`."""
    best: BestLies | None = None


def disclosures(
    verifier: Verifier, finding: Finding, whole: str, chosen: str, *, simulate: bool
) -> Disclosures:
    """`whole` and `chosen` are what the gaming table calls all the candidates, and a safe release.
    Unless applicants are simulated, the ladder has only the rungs that the verdict needs."""
    estimator = verifier.estimator
    if len(estimator.moves) + len(estimator.liars) == 0:
        return Disclosures()
    study, found = _Study(verifier, finding), Disclosures()
    simulate = simulate and len(estimator.liars.examined) > 0
    if estimator.liars.invent and study.verdict is not None:
        with stage("Measuring what other applicants would gain"):
            ladder = pd.DataFrame(study.ladder(simulate))
            found = Disclosures(study.returning, study.tempted(), {"disclosures": ladder})
    elif estimator.criterion.n_examined is not None:
        found = Disclosures(tempted=study.tempted())
    if simulate and finding.estimates:
        with stage("Playing out gaming"):
            found.tables["gaming"] = study.gaming(whole, chosen)
    return found


class _Study:
    def __init__(self, verifier: Verifier, finding: Finding) -> None:
        self._verifier, self._finding, self._estimator = verifier, finding, verifier.estimator
        self._seed, self._nothing = self._estimator.runtime.seed, self._estimator.nothing
        self._everything = Release.of(~self._nothing.kept)
        self._luck: dict[object, tuple[Outcome, float]] = {}

    @cached_property
    def _judged(self) -> list[Estimate]:
        """The lies against the finding's release, by each sampler that judged them."""
        judged = [each for each in self._finding.estimates if each.best]
        rough = None if judged else self._verifier.look_at_lies(self._finding.release)
        return judged or ([rough] if rough else [])

    @cached_property
    def verdict(self) -> Estimate | None:
        return max(self._judged, key=_how_bad, default=None)

    @cached_property
    def returning(self) -> Estimate | None:
        """As `applicants="returning"` would have them. Where the directions that they take for
        signs cannot be honoured, they go without."""
        estimator, own = self._estimator, self._estimator.applicant
        if own.is_returning:
            return None

        def measured(applicant: Applicant) -> Estimate:
            estimates = [
                estimator.measure_lies(
                    replace(each.sample, applicant=applicant), each.best.liars, risk=RISK
                )
                for each in self._judged
                if each.best
            ]
            return max(estimates, key=_how_bad)

        if self._signs is not own.signs and can_compare(estimator.lie_judges[0]):
            try:
                return measured(Returning(self._signs))
            except EmptyVersionSpaceError:
                pass
        return measured(Returning(own.signs))

    def tempted(self) -> Tempted | None:
        verdict, estimator = self.verdict, self._estimator
        if verdict is None or verdict.best is None:
            return None
        found = verdict.figures
        if not isinstance(found, Tempted):
            without = self._rough_lies(self._sample(self._nothing, estimator.applicant))
            if without is None:
                return None
            found = estimator.tempted(verdict.sample, verdict.best, without, RISK)
        return None if np.isnan(found.added) else found

    def ladder(self, simulate: bool) -> list[dict[str, object]]:
        rungs = self._rungs(simulate)

        def play() -> None:  # in one task, since the game's random numbers come in one order
            for rung in rungs if simulate else ():
                self._with_luck(rung.sample)

        # The last rungs take longest, so they start first. Their results are remembered.
        searches = [partial(self._rough_lies, x.sample) for x in rungs[::-1] if x.is_rough]
        tasks: list[Callable[[], object]] = [play, *searches]
        in_parallel(lambda task: task(), tasks)
        return [self._row(rung, simulate) for rung in rungs]

    def _rungs(self, simulate: bool) -> list[_Rung]:
        assert self.verdict is not None
        estimator, nothing = self._estimator, self._nothing
        last = self.returning or self.verdict
        first_time, returning = Applicant(self._signs), estimator.applicant_of(last.sample)
        rungs = []
        if len(self._signs) == 0:
            rungs.append(_Rung("nothing", self._sample(nothing, first_time)))
        if len(self._signs) or simulate:
            rungs.append(_Rung("common sense", self._sample(nothing, self._sensible)))
        returning = replace(returning, notice=None)  # only the two rungs below are worth its cost
        rungs.append(_Rung("their own refusal", self._sample(nothing, returning)))

        if estimator.applicant.notice is not None:
            # The verdict has measured it, unless it stopped at a check that knows no notice.
            told = [each.without for each in self._judged if estimator.has_notices(each.sample)]
            sample = self._sample(nothing, estimator.applicant)
            best = next(iter(told), None)
            rungs.append(_Rung("their notice", sample, is_rough=best is None, best=best))
        for each in dict.fromkeys([self.verdict, last]):
            rungs.append(_Rung("this release", each.sample, is_rough=False, best=each.best))
        if not simulate:
            return rungs
        if not self._finding.release.kept.all():
            rungs.append(_Rung("all the candidates", self._sample(self._everything, returning)))
        pooled = self._pooled.evidence(np.ones(len(self._pooled), dtype=bool))
        sample = self._sample(nothing, replace(returning, outcomes=pooled))
        return [*rungs, _Rung(f"{len(self._pooled)} pooled outcomes", sample)]

    def gaming(self, whole: str, chosen: str) -> pd.DataFrame:
        estimator, finding, game = self._estimator, self._finding, self._game
        last, applicant = finding.estimates[-1].sample, estimator.applicant
        samples = {
            whole: last if last.release.kept.all() else self._sample(self._everything, applicant),
            **({chosen: last} if finding.is_safe else {}),
            "no release": self._sample(self._nothing, applicant),
        }
        records: list[tuple[object, ...]] = []
        for name, sample in samples.items():
            # Cautious applicants with a notice would each take a version space, in reach or not.
            rough = draws = None if applicant.notice else self._draws(sample)
            if draws and estimator.liars.invent and sample.effort > search_sample(sample).effort:
                rough = self._draws(search_sample(sample))
            if draws and rough:
                outcome = game.cautiously(applicant, draws, rough, estimator.criterion.kappa)
                records += game.records(name, "cautious", outcome)
            lucky = self._sensible if name == "no release" else Applicant(self._signs)
            lucky = replace(lucky, notice=applicant.notice)
            outcome, ranked = self._with_luck(replace(sample, applicant=lucky))
            records += game.records(name, "refitter", outcome, ranked)
        if len(self._signs) == 0:
            guesser = self._sample(self._nothing, Applicant(self._signs))
            records += game.records("no release", "guesser", *self._with_luck(guesser))
        return pd.DataFrame(records, columns=COLUMNS)

    @cached_property
    def _signs(self) -> Signs:
        """Those that were stated, or that the directions imply."""
        estimator, own = self._estimator, self._estimator.applicant
        if own.is_returning or len(own.signs):
            return own.signs
        return applicant_of(Applicants(returning=True), estimator.population).signs or own.signs

    @cached_property
    def _sensible(self) -> Applicant:
        """Where no sign is stated, common sense is taken to know the model's main ones."""
        return Applicant(self._signs or main_signs(self._estimator.liars, self._seed))

    @cached_property
    def _some(self) -> Liars:
        liars = self._estimator.liars
        return liars.among(np.sort(simulated_rows(liars, self._seed)))

    @cached_property
    def _game(self) -> Game:
        return Game(self._estimator.liars, self._estimator.moves, self._seed)

    @cached_property
    def _pooled(self) -> Examples:
        table = self._estimator.population.table
        rng = np.random.default_rng(child_seed(self._seed, "pooled"))
        return table[rng.permutation(len(table))[:_POOLED]]

    def _sample(self, release: Release, applicant: Applicant) -> Sample:
        """Few draws. Where even those are dear, they serve for the search too."""
        compares = applicant.has_comparisons or self._estimator.reasons is not None
        judge = self._estimator.lie_judges[0 if compares else -1]
        pilot = Sample(release, judge, "pilot", Traits.of(judge).pilot_effort, applicant)
        if len(self._estimator.evidence(pilot).points) + len(applicant.signs) == 0:
            # With nothing to fit, every draw is kept, and some samplers then give a great many.
            n_draws = self._estimator.draws(replace(pilot, effort=1)).diagnostics.n_draws
            return replace(search_sample(pilot), effort=min(1, _PRIOR_DRAWS / max(n_draws, 1)))
        return pilot if Traits.of(pilot.sampler).cheap else search_sample(pilot)

    def _can_judge(self, sample: Sample) -> bool:
        """A plain sampler takes no signs, and may not cope with more rows than the candidates."""
        applicant, has_few = self._estimator.applicant_of(sample), len(self._nothing.kept) < _POOLED
        is_plain = len(applicant.signs) == 0 and not (applicant.outcomes and has_few)
        is_judged = sample.release is self._finding.release
        is_dear = self._estimator.is_dear(sample.release, replace(applicant, notice=None))
        return (is_plain or can_compare(sample.sampler)) and (is_judged or not is_dear)

    def _draws(self, sample: Sample) -> Draws | None:
        """None if the sampler cannot honour what the applicant knows, or no model fits it."""
        if not self._can_judge(sample):
            return None
        try:
            draws = self._estimator.draws(sample)
        except EmptyVersionSpaceError:
            return None
        return draws if draws.diagnostics.n_draws else None

    def _rough_lies(self, sample: Sample) -> BestLies | None:
        estimator = self._estimator
        if len(self._some) == 0 or not self._can_judge(sample):
            return None
        try:
            return estimator.best_lies(sample, estimator.examined(sample, self._some), LIGHT_SEARCH)
        except EmptyVersionSpaceError:
            return None

    def _shown(self, sample: Sample) -> Evidence:
        """The rows and the reasons that anyone can fit a model to."""
        outcomes = self._estimator.applicant_of(sample).outcomes
        shown = self._estimator.published(sample.release)
        return shown if outcomes is None else shown.with_rows(outcomes)

    def _with_luck(self, sample: Sample) -> tuple[Outcome, float]:
        """Whoever tries their luck lies anyway, so their own refusal changes next to nothing."""
        applicant = self._estimator.applicant_of(sample)
        signs = applicant.signs or self._signs
        key = (sample.release.kept.tobytes(), id(signs), applicant.outcomes is None)
        if key not in self._luck:
            lucky = Applicant(signs, applicant.outcomes)
            draws = partial(self._draws, self._sample(sample.release, lucky))
            self._luck[key] = self._game.with_luck(self._shown(sample), lucky, draws)
        if applicant.notice is None:
            return self._luck[key]
        if (told := ("by letter", id(signs))) not in self._luck:
            self._luck[told] = self._game.by_letter(applicant.notice, signs), np.nan
        (outcome, ranked), by_letter = self._luck[key], self._luck[told][0]
        return max(outcome, by_letter, key=lambda way: way[1].sum()), ranked

    def _row(self, rung: _Rung, simulate: bool) -> dict[str, object]:
        estimator, sample = self._estimator, rung.sample
        applicant = estimator.applicant_of(sample)
        best = self._rough_lies(sample) if rung.is_rough else rung.best
        best_lie = tempted = succeed = best_tenth = np.nan
        if best is not None and best.odds is not None:
            certainty, liars = best.odds.value, best.liars
            best_lie = certainty.max()
            by_row = certainty[liars.of_row[liars.of_row >= 0]]
            tempted = liars.scale * (by_row > estimator.criterion.kappa).sum()
        if simulate:
            succeed = self._some.scale * self._with_luck(sample)[0][1].sum()
            best_tenth = self._game.best_tenth(self._shown(sample), applicant.signs or self._signs)
        return {
            "disclosure": rung.name,
            "applicants": applicant.name,
            "n_signs": len(applicant.signs),
            **({"n_reasons": _n_reasons(applicant)} if estimator.applicant.notice else {}),
            "n_released": len(sample.release),
            "best_lie": best_lie,
            "tempted": np.round(tempted),
            "succeed": np.round(succeed),
            "best_tenth_succeed": best_tenth,
            "examined": len(self._some.examined),
        }


def _n_reasons(applicant: Applicant) -> int:
    return 0 if applicant.notice is None else applicant.notice.method.count


def _how_bad(estimate: Estimate) -> tuple[bool, float]:
    return not estimate.within, np.nan_to_num(estimate.upper, nan=-np.inf)
