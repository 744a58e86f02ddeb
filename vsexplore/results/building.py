"""From a finding to a result."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from vsexplore._progress import stage
from vsexplore._version import VERSION
from vsexplore.applicants.liars import Liars, could_flip
from vsexplore.applicants.table_pairs import pair_notes
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.candidates import Candidates
from vsexplore.release.disclosures import Disclosures
from vsexplore.release.estimates import Estimate, Release
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.grounds import Grounds
from vsexplore.release.verifier import Finding, Verifier
from vsexplore.results import facts, tables, wording
from vsexplore.results.access import access_tables
from vsexplore.results.explaining import explaining
from vsexplore.results.privacy import nearness, privacy_notes
from vsexplore.results.reason_wording import reason_assumptions, rule_departs
from vsexplore.results.result import Result
from vsexplore.results.sentences import changes, lie_sizes

_PACKAGES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")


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
    advice: Estimate | None
    beside: Disclosures

    def build(self, settings: Mapping[str, Any]) -> Result:
        """`settings` are the study's keywords. They are recorded, and choose the extra tables."""
        anchors, margin_width = settings["anchors"], settings["margin_width"]
        estimator, finding, examples = self.estimator, self.finding, self.candidates.examples
        population, chosen = estimator.population, self._chosen
        curve = (
            finding.levels
            or self._on_release(invented=False)[:1]
            or [estimator.measure(self.verifier.pilot(finding.release))]
        )
        extras = tables.estimate_tables(finding, curve, self.verifier.record)
        if riskiest := self._riskiest(invented=False):
            extras["pairs"] = tables.riskiest_pairs(population, riskiest)
        if riskiest := self._riskiest(invented=True):
            extras["riskiest_lies"] = tables.riskiest_lies(riskiest)
        with stage("Working out who is affected"):
            extras |= access_tables(
                estimator, chosen, self.candidates.positions, anchors, margin_width
            )
        extras |= self.beside.tables
        why = wording.why_withheld(finding)
        near, privacy = nearness(population, examples[finding.release.kept].rows)
        extras |= {"privacy": near} if len(near) else {}
        blend = settings["profiles"].blend if settings.get("profiles") else 1
        explained, more = explaining(self.verifier, finding)
        summary, extras = self._summary(settings) | explained, extras | more
        summary |= {key: x for key, x in finding.details.items() if key not in summary}
        summary = wording.completed(summary)
        if "disclosures" in extras:
            extras["disclosures"] = facts.within_reach(extras["disclosures"], summary["data"])
        summary["privacy"] = privacy | {"blend": blend}
        summary["notes"] += (
            privacy_notes(privacy)
            if blend == 1 and (privacy["n_real"] or "profiles" in settings)
            else []
        )
        return Result(
            summary=summary | {"record": self._record(settings)},
            curve=tables.curve(curve),
            release=tables.published(estimator, chosen.kept),
            withheld=tables.withheld(population.decisions, examples[~chosen.kept], why),
            tables=extras,
        )

    @property
    def _chosen(self) -> Release:
        release = self.finding.release
        return release if self.finding.is_safe else Release.of(np.zeros_like(release.kept))

    def _on_release(self, *, invented: bool) -> list[Estimate]:
        """The estimates of one kind that the finding rests on; else the latest of its release."""
        finding = self.finding
        taken = [*finding.levels, *(estimate for _, estimate in self.verifier.record)]
        others = [each for each in taken if each.release is finding.release and len(each.moves)]
        own, others = (
            [x for x in group if x.moves.invented == invented]
            for group in (finding.estimates, others)
        )
        return own or others[-1:]

    def _riskiest(self, *, invented: bool) -> Estimate | None:
        measured = [each for each in self._on_release(invented=invented) if len(each.worst)]
        return max(measured, key=lambda estimate: estimate.value, default=None)

    def _summary(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        estimator, finding, examples = self.estimator, self.finding, self.candidates.examples
        population, moves, chosen = estimator.population, estimator.moves, self._chosen
        liars, rests_on_one = estimator.liars, finding.is_safe or not finding.levels
        figures = [
            (each.moves.invented, tables.estimate_row(each))
            for each in finding.estimates
            if rests_on_one
        ]
        n_could_flip = round(liars.scale * could_flip(liars, moves).sum())
        returning, tempted = self.beside.returning, self.beside.tempted
        pairs, lies = (self._riskiest(invented=invented) for invented in (False, True))
        advice = self.advice and tables.estimate_row(self.advice) | {
            "radius": self.advice.moves.radius
        }
        grounds = Grounds(estimator, finding)
        return {
            "task": self.task.name,
            "verdict": finding.verdict,
            "reason": wording.reason(grounds, self.task.noun, self.advice)
            + wording.coverage(finding, returning),
            **facts.about_the_verdict(grounds),
            "kappa": estimator.criterion.kappa,
            "metric": estimator.criterion.metric,
            "lie_metric": estimator.criterion_for(invented=True).metric,
            "budget": settings["budget"],
            "applicants": {
                "returning": estimator.applicant.is_returning,
                "signs": estimator.applicant.signs.in_words(),
                "notice": (notice := settings["applicants"].notice) and notice.describe(),
            },
            "reasons": settings["reasons"] and settings["reasons"].describe(),
            "rule_departs": rule_departs(estimator, finding),
            "radius": moves.radius,
            "lies": "any" if liars.invent else "table",
            "n_explanations": len(examples),
            "n_released": len(chosen),
            "n_published_earlier": len(population.published),
            "omitted_pct": chosen.omitted_pct if self.finding.is_safe else None,
            "certainty": [row for invented, row in figures if not (invented and len(moves))],
            "lie_certainty": [row for invented, row in figures if invented],
            "tempted": tempted and tempted._asdict(),
            "returning": returning and tables.figure_row(returning),
            "pairs_shown_for": pairs and tables.estimate_row(pairs),
            "lies_shown_for": lies and tables.estimate_row(lies),
            "would_pass": advice,
            "anchors_counted": isinstance(estimator.augmentation, Anchors),
            "assumptions": [
                *wording.assumptions(estimator),
                *reason_assumptions(estimator, finding),
            ],
            "notes": [
                *population.notes,
                *self.candidates.notes,
                *pair_notes(population, moves, n_could_flip, sought=settings["budget"] is None),
                *(wording.release_notes(examples[chosen.kept]) if self.finding.is_safe else []),
            ],
            "model": {
                "description": str(population.model),
                "assumed_class": str(population.model_class),
                "decisions_checked": population.checked_against is not None,
            },
            "data": {
                "n_rows": len(population.table),
                "n_refused": int((~population.table.favourable).sum()),
                "n_examined": len(liars.examined),
                "n_pairs": len(moves),
                "n_could_flip": n_could_flip,
                "lie_sizes": lie_sizes(liars.rules, _columns_used(lies, liars)),
                "features": population.encoding.describe(),
                **facts.about_the_data(estimator),
                "margin_region": wording.margin_region(estimator, settings["margin_width"]),
            },
        }

    def _record(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """What a reader needs to repeat the run."""
        runtime, checker = self.estimator.runtime, self.estimator.checker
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
                "vsexplore": VERSION,
                **{name: version(name) for name in _PACKAGES},
            },
        }


def _columns_used(lies: Estimate | None, liars: Liars) -> list[str]:
    """By the most certain lie, the largest change first."""
    if lies is None:
        return []
    encoding = liars.rules.encoding
    before, after = (encoding.decode(end[None]) for end in lies.moves.ends(lies.worst[:1])[0])
    return [change.label for change in changes(encoding, before, after)[0]]


def _as_json(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)
