"""The steps that `explore` and `audit` share, from a case to a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._runtime import child_seed
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import Examples
from vsexplore.samplers.base import Sampler
from vsexplore.study import tables, wording
from vsexplore.study.case import Case, find_boundary
from vsexplore.study.gaming import MAX_APPLICANTS, play_out, possible_moves
from vsexplore.study.gauge import Gauge, Reading, Release
from vsexplore.study.judge import Judge
from vsexplore.study.options import Options, Plan
from vsexplore.study.progress import stage
from vsexplore.study.record import record_of
from vsexplore.study.result import Result


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str
    curve: Sequence[Reading] = ()
    proof: Sequence[Reading] = ()
    """The readings that the verdict rests on, if it rests on one release."""
    baseline: Sequence[Reading] = ()
    details: dict[str, Any] = field(default_factory=dict)


class Inquiry:
    def __init__(
        self,
        case: Case,
        candidates: Examples,
        sampler: Sampler,
        options: Options,
        plan: Plan | None,
    ) -> None:
        self.case, self.options, self.plan = case, options, plan
        checker = options.checker_for(case.model_class, sampler)
        self.boundary = find_boundary(case, options)
        n_applicants = MAX_APPLICANTS if options.gaming and len(self.boundary) else 0
        seed = child_seed(options.seed, "applicants")
        self._moves = possible_moves(case, options.radius[-1], seed, n_applicants)
        watched = case.table.points[self._moves.rows]
        self.gauge = Gauge(case, candidates, self.boundary, watched, options)
        self.judge = Judge(self.gauge, sampler, checker, plan.repeats if plan else 1)

    def result(
        self, finding: Finding, releases: Sequence[Release], positions: np.ndarray
    ) -> Result:
        """`releases` are the levels; `positions` the candidates' rows in the table, or -1."""
        gauge, case = self.gauge, self.case
        nothing = Release.of(np.zeros(len(gauge.candidates), dtype=bool))
        chosen = finding.proof[0].release if finding.verdict == "safe" else nothing
        # The riskiest pairs are those of the release judged, or else of the one that came closest.
        measured = [reading for reading in finding.proof or finding.curve if len(reading.worst)]
        pick = max if finding.proof else min
        riskiest = pick(measured, key=lambda reading: reading.value, default=None)

        extras = tables.curve_tables(
            gauge, finding.curve, finding.baseline, self.judge.record, self.plan
        )
        if riskiest is not None:
            extras["pairs"] = tables.riskiest_pairs(gauge, riskiest)
        with stage("Working out who is affected"):
            extras |= tables.access_tables(gauge, chosen, positions)
            if len(self._moves.applicants):
                extras["gaming"] = self._gaming(finding, nothing)
        measured_curve = tables.curve(gauge, finding.curve)
        why = wording.why_withheld(finding.verdict, self.plan, finding.details)
        return Result(
            summary=self._summary(finding, chosen, riskiest),
            curve=measured_curve if finding.curve else tables.blank_curve(gauge, releases),
            release=tables.published(case, gauge.candidates[chosen.kept]),
            withheld=tables.withheld(gauge, chosen, why),
            tables=extras,
        )

    def _gaming(self, finding: Finding, nothing: Release) -> pd.DataFrame:
        if self.plan is None:
            scenarios = {"audited release": finding.proof[-1]}
        else:
            scenarios = {"all explanations": self.judge.pilot(Release.of(~nothing.kept))}
            if finding.verdict == "safe":
                scenarios["recommended release"] = finding.proof[-1]
        return play_out(
            self.gauge, self._moves, scenarios | {"no release": self.judge.pilot(nothing)}
        )

    def _summary(
        self, finding: Finding, chosen: Release, riskiest: Reading | None
    ) -> dict[str, Any]:
        case, options, candidates = self.case, self.options, self.gauge.candidates
        safe = finding.verdict == "safe"
        return {
            "task": "audit" if self.plan is None else "explore",
            "verdict": finding.verdict,
            "reason": finding.reason,
            "kappa": options.kappa,
            "metric": options.metric,
            "radius": options.radius[-1],
            "n_explanations": len(candidates),
            "n_released": len(chosen),
            "n_published_earlier": len(case.earlier),
            "omitted_pct": chosen.omitted_pct if safe else None,
            "certainty": [tables.reading_row(reading) for reading in finding.proof],
            "pairs_shown_for": riskiest and tables.reading_row(riskiest),
            "anchors_counted": isinstance(options.augmentation, Anchors),
            **finding.details,
            "assumptions": wording.assumptions(self.judge, self.plan),
            "notes": [
                *case.notes,
                *wording.release_notes(candidates[chosen.kept] if safe else None),
            ],
            "model": {"description": str(case.model), "assumed_class": str(case.model_class)},
            "data": {
                "n_rows": len(case.table),
                "n_refused": int((~case.table.favourable).sum()),
                "n_pairs": len(self.boundary),
                "features": case.encoding.describe(),
                "margin_region": wording.margin_region(options),
            },
            "record": record_of(case, options, self.plan, self.judge),
        }
