"""The paper's measurement, as entries for the summary and as tables."""

from typing import Any

import pandas as pd

from vsexplore.applicants.liars import could_flip
from vsexplore.applicants.table_pairs import pair_notes
from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.grounds import Grounds
from vsexplore.distancing.measuring import Measurement
from vsexplore.privacy.people import People
from vsexplore.recording import certainty_wording, tables

NOT_MEASURED: dict[str, Any] = {
    "distancing": None,
    "certainty": [],
    "lie_certainty": [],
    "pairs_shown_for": None,
    "lies_shown_for": None,
}


def measured_entries(measurement: Measurement, noun: str) -> dict[str, Any]:
    """`noun` is what the candidates are called."""
    estimator, finding, advice = measurement.estimator, measurement.finding, measurement.advice
    grounds, moves = Grounds(estimator, finding), estimator.moves
    rests_on_one = finding.is_safe or not finding.levels
    figures = [
        (x.moves.invented, tables.estimate_row(x)) for x in finding.estimates if rests_on_one
    ]
    pairs, lies = (_riskiest(measurement, invented=invented) for invented in (False, True))
    n_could_flip = int(could_flip(estimator.liars, moves).sum())
    return {
        "distancing": {
            "reason": certainty_wording.reason(grounds, noun, advice),
            "obstacle": grounds.obstacle,
            "leak": grounds.deciding and tables.estimate_row(grounds.deciding),
            "leak_without": grounds.without and tables.estimate_row(grounds.without),
            "n_could_flip": n_could_flip,
            "assumptions": certainty_wording.assumptions(estimator),
            "notes": pair_notes(estimator.population, moves, n_could_flip),
        },
        "lie_metric": estimator.criterion_for(invented=True).metric,
        "certainty": [row for invented, row in figures if not (invented and len(moves))],
        "lie_certainty": [row for invented, row in figures if invented],
        "pairs_shown_for": pairs and tables.estimate_row(pairs),
        "lies_shown_for": lies and tables.estimate_row(lies),
        "would_pass": advice and tables.estimate_row(advice) | {"radius": advice.moves.radius},
    }


def measured_tables(
    measurement: Measurement, people: People, own: tables.Metric | None
) -> dict[str, pd.DataFrame]:
    """The curve, and all that goes with it."""
    estimator, verifier, finding = measurement.estimator, measurement.verifier, measurement.finding
    curve = (
        finding.levels
        or _on_release(measurement, invented=False)[:1]
        or [estimator.measure(verifier.pilot(finding.release))]
    )
    found = {"curve": tables.curve(curve, own)}
    found |= tables.estimate_tables(finding, curve, verifier.record, own)
    if riskiest := _riskiest(measurement, invented=False):
        found["pairs"] = tables.riskiest_pairs(people, riskiest)
    if riskiest := _riskiest(measurement, invented=True):
        found["riskiest_lies"] = tables.riskiest_lies(people, riskiest)
    return found


def _on_release(measurement: Measurement, *, invented: bool) -> list[Estimate]:
    """The estimates of one kind that the finding rests on; else the latest of its release."""
    finding = measurement.finding
    taken = [*finding.levels, *(estimate for _, estimate in measurement.verifier.record)]
    others = [each for each in taken if each.release is finding.release and len(each.moves)]
    own, others = (
        [x for x in group if x.moves.invented == invented] for group in (finding.estimates, others)
    )
    return own or others[-1:]


def _riskiest(measurement: Measurement, *, invented: bool) -> Estimate | None:
    measured = [each for each in _on_release(measurement, invented=invented) if len(each.worst)]
    return max(measured, key=lambda estimate: estimate.value, default=None)
