"""From a study to a result."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from vsexplore._progress import stage
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.match import Match
from vsexplore.recording import facts, game_tables, measured, tables
from vsexplore.recording.access import access_tables
from vsexplore.recording.frontier import frontier
from vsexplore.recording.match import clear_gaps, match_table, shares
from vsexplore.recording.privacy import nearness
from vsexplore.recording.provenance import Inputs, provenance
from vsexplore.recording.public_facts import public_facts
from vsexplore.recording.study import Study
from vsexplore.recording.typical import typical_table
from vsexplore.recording.what_if import what_if_entry, what_if_tables
from vsexplore.report import headline
from vsexplore.report.assumptions import assumptions
from vsexplore.report.certainty_record import Certainties
from vsexplore.report.record import PrivacyFacts, Record, WouldPass
from vsexplore.report.remedies import for_the_analyst
from vsexplore.report.result import Result

_WHY_WITHHELD = {
    "margin": "too near the boundary",
    "targeted": "no room for it within the limit",
    "designed": "not part of the design",
}


def build_result(study: Study, settings: Mapping[str, Any], inputs: Inputs) -> Result:
    """`settings` are the study's keywords. They are recorded, and choose the extra tables."""
    found = {"curve": tables.curve([])}
    if study.measurement:
        own_metric = settings["metric"] if callable(settings["metric"]) else None
        found = measured.measured_tables(study.measurement, study.people, own_metric)
    with stage("Working out who is affected"):
        found |= game_tables.game_tables(study, gaming=settings["gaming"])
        found |= access_tables(study, settings["anchors"], settings["margin_width"])
    near, privacy = nearness(study)
    further = {
        "privacy": near,
        "match": match_table(study),
        "typical": typical_table(study),
        "frontier": frontier(study),
    }
    found |= {name: table for name, table in further.items() if len(table)}
    if study.answers:
        found |= what_if_tables(study.answers)
    noun = "explanations" if study.task == "explore" else "rows"
    certainties = measured.certainties(study.measurement, study.population, noun)
    record = _record(study, settings, found["match"], inputs, privacy, certainties)

    judged = tables.published(study.publication, study.judged)
    why = _WHY_WITHHELD.get(study.choice.strategy, "the strategy left it out")
    why = why if study.was_found else f"the verdict is {study.verdict}"
    curve: pd.DataFrame = found.pop("curve")
    return Result(
        summary=_in_words(record),
        curve=curve,
        judged=judged,
        release=judged.copy() if study.verdict == "safe" else judged.iloc[:0],
        withheld=tables.withheld(study.population, study.candidates.examples[~study.chosen], why),
        tables=found,
        aside=inputs.aside,
        model_files=inputs.sources.model_files,
    )


def _in_words(record: Record) -> Record:
    """With the texts that are stored beside its figures."""
    reason = " ".join(filter(None, [*headline.in_brief(record), for_the_analyst(record)]))
    return {**record, "reason": reason, "assumptions": assumptions(record)}


def _record(
    study: Study,
    settings: Mapping[str, Any],
    match: pd.DataFrame,
    inputs: Inputs,
    privacy: PrivacyFacts,
    certainties: Certainties,
) -> Record:
    population, threat, choice = study.population, study.game.threat, study.choice
    n_judged, shown = int(study.judged.sum()), study.publication.reasons.candidates
    rule_departs = facts.rule_departs(study)
    own, whole = (Match.of(matched, study.judges.favourable) for matched in study.matched)
    return {
        "task": study.task,
        "verdict": study.verdict,
        "reason": "",
        "obstacle": study.obstacle,
        "judge_again": False,
        "leak": game_tables.leak(study),
        "tempted": game_tables.tempted(study),
        "attacker": game_tables.who_gains_most(study),
        "budget": threat.budget,
        "kappa": threat.kappa,
        "radius": threat.radius,
        "applicants": {
            "returning": settings["applicants"].returning,
            "signs": threat.signs.in_words(),
            "notice": facts.about_reasons(threat.notice) if threat.notice else None,
        },
        "signs_to_declare": facts.signs_to_declare(study),
        "reasons": None if shown is None else facts.about_reasons(shown.reasoner),
        "rule_departs": rule_departs,
        "strategy": choice.strategy or None,
        "n_explanations": len(study.judged),
        "n_judged": n_judged,
        "n_released": n_judged if study.verdict == "safe" else 0,
        "n_published_earlier": len(population.published),
        "n_misstated": study.n_misstated,
        "omitted_pct": choice.trial.omitted_pct if study.was_found else None,
        "would_pass": _would_pass(study, certainties),
        "what_if": what_if_entry(study, study.answers) if study.answers else None,
        "match": shares(own),
        "match_of_candidates": shares(whole),
        "match_gaps": clear_gaps(match),
        "shows_both_decisions": len(set(study.candidates.examples.favourable[study.judged])) == 2,
        "anchors_counted": isinstance(study.publication.augmentation, Anchors),
        "assumptions": [],
        "doubts": list(population.doubts),
        "notes": list(facts.notes(study, rule_departs=rule_departs)),
        "game": facts.about_the_game(study),
        "model": facts.about_the_model(population) | inputs.sources.about_model,
        "data": facts.about_the_data(study, settings["margin_width"]),
        "privacy": privacy,
        **certainties,
        "page": public_facts(study, settings),
        "record": provenance(study, inputs),
    }


def _would_pass(study: Study, certainties: Certainties) -> WouldPass | None:
    if distancing := certainties["distancing"]:
        return distancing["advice"]
    if not (smaller := study.choice.smaller_radius):
        return None
    found = smaller.judgement
    return {
        "radius": smaller.radius,
        "n_released": int(found.kept.sum()),
        "value": found.value,
        "lower": found.lower,
        "upper": found.upper,
    }
