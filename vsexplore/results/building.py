"""From a finding to a result."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._progress import stage
from vsexplore.applicants.gaming import Scenario, play_out
from vsexplore.applicants.table_pairs import pair_notes
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.candidates import Candidates
from vsexplore.release.estimates import Estimate, Release
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.verifier import Finding, Verifier
from vsexplore.results import tables, wording
from vsexplore.results.access import access_tables
from vsexplore.results.result import Result

_PACKAGES = ("vsexplore", "torch", "numpy", "scipy", "pandas", "scikit-learn")


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a result calls its task, its candidates, all of them as a release, and a safe one."""

    name: str
    noun: str
    whole: str
    safe: str


EXPLORE = Task(
    name="explore", noun="explanations", whole="all explanations", safe="recommended release"
)
AUDIT = Task(name="audit", noun="rows", whole="audited release", safe="audited release")


@dataclass(frozen=True, eq=False)
class ResultBuilder:
    task: Task
    candidates: Candidates
    estimator: LeakEstimator
    verifier: Verifier
    finding: Finding

    def build(self, settings: Mapping[str, Any]) -> Result:
        """`settings` are the study's keywords. They are recorded, and choose the extra tables."""
        anchors, margin_width = settings["anchors"], settings["margin_width"]
        estimator, finding, examples = self.estimator, self.finding, self.candidates.examples
        population, chosen = estimator.population, self._chosen
        extras = tables.estimate_tables(finding, self.verifier.record)
        if riskiest := self._riskiest:
            extras["pairs"] = tables.riskiest_pairs(population, riskiest)
        with stage("Working out who is affected"):
            extras |= access_tables(
                estimator, chosen, self.candidates.positions, anchors, margin_width
            )
            if settings["gaming"] and len(estimator.moves):
                extras["gaming"] = self._gaming()
        why = wording.why_withheld(finding)
        return Result(
            summary=self._summary(margin_width) | {"record": self._record(settings)},
            curve=tables.curve(finding.curve),
            release=tables.published(population.decisions, examples[chosen.kept]),
            withheld=tables.withheld(population.decisions, examples[~chosen.kept], why),
            tables=extras,
        )

    @property
    def _chosen(self) -> Release:
        release = self.finding.release
        return release if self.finding.is_safe else Release.of(np.zeros_like(release.kept))

    @property
    def _riskiest(self) -> Estimate | None:
        measured = [estimate for estimate in self.finding.estimates if len(estimate.worst)]
        return max(measured, key=lambda estimate: estimate.value, default=None)

    def _gaming(self) -> pd.DataFrame:
        estimator, last = self.estimator, self.finding.estimates[-1]
        everything = np.ones_like(last.release.kept)
        whole = last if last.release.kept.all() else self.verifier.pilot(Release.of(everything))
        estimates = {
            self.task.whole: whole,
            **({self.task.safe: last} if self.finding.is_safe else {}),
            "no release": self.verifier.pilot(Release.of(~everything)),
        }
        scenarios = {
            name: Scenario(
                estimator.scene.pool[estimator.shown(each.release)],
                None if np.isnan(each.value) else partial(estimator.rho, each.sample),
            )
            for name, each in estimates.items()
        }
        kappa, seed = estimator.criterion.kappa, estimator.runtime.seed
        return play_out(estimator.population, estimator.moves, scenarios, kappa, seed)

    def _summary(self, margin_width: float | None) -> dict[str, Any]:
        estimator, finding, examples = self.estimator, self.finding, self.candidates.examples
        population, moves, chosen = estimator.population, estimator.moves, self._chosen
        rests_on_one = len(moves) and (self.finding.is_safe or not finding.levels)
        return {
            "task": self.task.name,
            "verdict": finding.verdict,
            "reason": wording.reason(finding, estimator, self.task.noun),
            "kappa": estimator.criterion.kappa,
            "metric": estimator.criterion.metric,
            "radius": moves.radius,
            "n_explanations": len(examples),
            "n_released": len(chosen),
            "n_published_earlier": len(population.published),
            "omitted_pct": chosen.omitted_pct if self.finding.is_safe else None,
            "certainty": [tables.estimate_row(each) for each in finding.estimates if rests_on_one],
            "pairs_shown_for": self._riskiest and tables.estimate_row(self._riskiest),
            "anchors_counted": isinstance(estimator.augmentation, Anchors),
            **finding.details,
            "assumptions": wording.assumptions(estimator, self.verifier.checker),
            "notes": [
                *population.notes,
                *self.candidates.notes,
                *pair_notes(population, moves),
                *(wording.release_notes(examples[chosen.kept]) if self.finding.is_safe else []),
            ],
            "model": {
                "description": str(population.model),
                "assumed_class": str(population.model_class),
            },
            "data": {
                "n_rows": len(population.table),
                "n_refused": int((~population.table.favourable).sum()),
                "n_pairs": len(moves),
                "features": population.encoding.describe(),
                "margin_region": wording.margin_region(moves.radius, margin_width),
            },
        }

    def _record(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """What a reader needs to repeat the run."""
        runtime, checker = self.estimator.runtime, self.verifier.checker
        used = {
            "sampler": self.estimator.sampler,
            "check": checker or False,
            "device": str(runtime.device),
        }
        return {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "data_sha256": self.estimator.population.digest(),
            "seed": runtime.seed,
            "settings": {k: _as_json(x) for k, x in {**settings, **used}.items() if k != "cache"},
            "versions": {
                "python": platform.python_version(),
                **{name: version(name) for name in _PACKAGES},
            },
        }


def _as_json(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)
