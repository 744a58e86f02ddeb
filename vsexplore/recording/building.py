"""From a study to a result."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from vsexplore._progress import stage
from vsexplore.explain.anchors import Anchors
from vsexplore.recording import assumptions, facts, measured, tables
from vsexplore.recording.access import access_tables
from vsexplore.recording.explaining import explaining
from vsexplore.recording.game_tables import game_entries, game_tables
from vsexplore.recording.privacy import nearness
from vsexplore.recording.provenance import provenance
from vsexplore.recording.public_facts import public_facts
from vsexplore.recording.slices import slice_tables
from vsexplore.recording.study import Study
from vsexplore.report import headline
from vsexplore.report.remedies import for_the_analyst
from vsexplore.report.result import Result

_WHY_WITHHELD = {
    "margin": "too near the boundary",
    "targeted": "no room for it within the limit",
    "designed": "not part of the design",
}


def build_result(study: Study, settings: Mapping[str, Any]) -> Result:
    """`settings` are the study's keywords. They are recorded, and choose the extra tables."""
    population, examples = study.population, study.candidates.examples
    found = {"curve": tables.curve([])}
    if study.measurement:
        own_metric = settings["metric"] if callable(settings["metric"]) else None
        found = measured.measured_tables(study.measurement, study.people, own_metric)
    with stage("Working out who is affected"):
        found |= game_tables(study, gaming=settings["gaming"])
        found |= access_tables(study, settings["anchors"], settings["margin_width"])
    near, privacy = nearness(study)
    found |= {"privacy": near} if len(near) else {}
    explained, more = explaining(study)
    axes, sliced = slice_tables(study.measurement)
    summary = _summary(study, settings) | explained | {"privacy": privacy, "slice": axes}
    summary["reason"] = " ".join(
        filter(None, [*headline.in_brief(summary), for_the_analyst(summary)])
    )

    judged = tables.published(study.publication, study.judged)
    why = _WHY_WITHHELD.get(study.choice.strategy, "the strategy left it out")
    why = why if study.was_found else f"the verdict is {study.verdict}"
    curve: pd.DataFrame = found.pop("curve")
    return Result(
        summary=summary
        | {"page": public_facts(study, settings), "record": provenance(study, settings)},
        curve=curve,
        judged=judged,
        release=judged.copy() if study.verdict == "safe" else judged.iloc[:0],
        withheld=tables.withheld(population, examples[~study.chosen], why),
        tables=found | more | sliced,
    )


def _summary(study: Study, settings: Mapping[str, Any]) -> dict[str, Any]:
    population, threat, choice = study.population, study.game.threat, study.choice
    n_judged, noun = int(study.judged.sum()), "explanations" if study.task == "explore" else "rows"
    metric = study.measurement.estimator.criterion.metric if study.measurement else "max"
    summary = {
        "task": study.task,
        "verdict": study.verdict,
        "reason": "",
        "obstacle": study.obstacle,
        "within_kappa": study.within_kappa,
        **game_entries(study),
        "budget": threat.budget,
        "kappa": threat.kappa,
        "radius": threat.radius,
        "metric": metric,
        "lie_metric": metric,
        "lies": settings["lies"],
        "applicants": {
            "returning": settings["applicants"].returning,
            "signs": threat.signs.in_words(),
            "notice": threat.notice and threat.notice.method.describe(),
        },
        "signs_to_declare": facts.signs_to_declare(study),
        "reasons": settings["reasons"] and settings["reasons"].describe(),
        "rule_departs": assumptions.rule_departs(study),
        **({"strategy": choice.strategy} if choice.strategy else {}),
        "n_explanations": len(study.judged),
        "n_judged": n_judged,
        "n_released": n_judged if study.verdict == "safe" else 0,
        "n_published_earlier": len(population.published),
        "n_misstated": study.n_misstated,
        "omitted_pct": choice.trial.omitted_pct if study.was_found else None,
        **measured.NOT_MEASURED,
        "anchors_counted": isinstance(study.publication.augmentation, Anchors),
        "assumptions": list(assumptions.of_the_game(study)),
        "doubts": list(population.doubts),
        "notes": [*population.notes, *study.candidates.notes, *study.notes],
        "model": {
            "description": str(population.model),
            "assumed_class": str(population.model_class),
            "decisions_checked": population.checked_against is not None,
        },
        "data": facts.about_the_data(study, settings["margin_width"]),
    }
    summary["notes"] += assumptions.release_notes(study)
    if smaller := choice.smaller_radius:
        found = smaller.judgement
        summary["would_pass"] = {"radius": smaller.radius, "n_released": int(found.kept.sum())} | {
            key: getattr(found, key) for key in ("value", "lower", "upper")
        }
    if study.measurement is None:
        return summary
    summary |= measured.measured_entries(study.measurement, noun)
    details = study.measurement.finding.details
    return summary | {key: value for key, value in details.items() if key not in summary}
