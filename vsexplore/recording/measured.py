"""The paper's measurement, as entries for the summary and as tables."""

import math

import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import nearest_distances, rows_among
from vsexplore.applicants.signs import N_QUANTILES
from vsexplore.binding.population import Population
from vsexplore.certainty.pairs import nearest_pair_distance
from vsexplore.core import Sampler, Traits
from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.measuring import Measurement
from vsexplore.explain.augmentation import FullRegion
from vsexplore.privacy.people import People
from vsexplore.recording import tables
from vsexplore.recording.facts import describe_augmentation
from vsexplore.recording.tables import estimate_row
from vsexplore.report.certainty_assumptions import assumptions
from vsexplore.report.certainty_record import Asked, Certainties, Drawn, Findings, Ground, Seen
from vsexplore.report.certainty_words import notes, reason


def certainties(measurement: Measurement | None, population: Population, noun: str) -> Certainties:
    """The summary's entries on the paper's question. `noun` is what the candidates are called."""
    if measurement is None:
        return {
            "within_kappa": None,
            "distancing": None,
            "metric": "max",
            "lie_metric": "max",
            "lies": "any",
            "certainty": [],
            "lie_certainty": [],
            "pairs_shown_for": None,
            "lies_shown_for": None,
            "slice": None,
        }
    search, found = measurement.search, _findings(measurement, population, noun)
    rests_on = search.finding.estimates if search.finding.is_safe or not search.levels else ()
    of_pairs = [estimate_row(each) for each in rests_on if not each.moves.invented]
    of_lies = [estimate_row(each) for each in rests_on if each.moves.invented]
    pairs, lies = (_riskiest(measurement, invented=invented) for invented in (False, True))
    entries: Certainties = {
        "within_kappa": measurement.within_kappa,
        "distancing": {
            "reason": reason(found),
            "assumptions": list(assumptions(found)),
            "notes": list(notes(found)),
            **found,
        },
        "metric": measurement.question.criterion.metric,
        "lie_metric": measurement.lie_criterion.metric,
        "lies": "any" if measurement.question.invent else "table",
        "certainty": of_pairs if len(measurement.pairs) else of_lies,
        "lie_certainty": of_lies,
        "pairs_shown_for": estimate_row(pairs) if pairs else None,
        "lies_shown_for": estimate_row(lies) if lies else None,
        "slice": None,
    }
    if sliced := measurement.slice:
        entries["slice"] = {"labels": sliced.labels, "sampler": Traits.of(sliced.sampler).name}
    if by_margin := search.by_margin:
        entries["n_released_by_margin"] = len(by_margin.release) if by_margin.is_safe else None
    return entries


def measured_tables(
    measurement: Measurement, people: People, own: tables.Metric | None
) -> dict[str, pd.DataFrame]:
    """The curve, and all that goes with it."""
    found = {"curve": tables.curve(measurement.curve, own)}
    found |= tables.estimate_tables(measurement.search, measurement.curve, own)
    if riskiest := _riskiest(measurement, invented=False):
        found["pairs"] = tables.riskiest_pairs(people, riskiest)
    if riskiest := _riskiest(measurement, invented=True):
        found["riskiest_lies"] = tables.riskiest_lies(people, riskiest)
    if measurement.slice:
        found["slice"] = measurement.slice.table
    return found


def _riskiest(measurement: Measurement, *, invented: bool) -> Estimate | None:
    measured = [x for x in measurement.search.on_release(invented=invented) if len(x.worst)]
    return max(measured, key=lambda estimate: estimate.value, default=None)


def _findings(measurement: Measurement, population: Population, noun: str) -> Findings:
    search, judges, advice = measurement.search, measurement.question.judges, measurement.advice
    release, deciding = search.finding.release, search.finding.deciding
    odds = deciding.best.odds if deciding and deciding.best else None
    check = _drawn(measurement, judges.checker, population) if judges.checker else None
    why_no_check = "off" if population.model_class.check else "none exists"
    if judges.checker:
        why_no_check = "not reached"
    needs_cut_off = isinstance(judges.augmentation, FullRegion)
    return {
        "obstacle": measurement.obstacle,
        "leak": _ground(deciding) if deciding else None,
        "leak_without": estimate_row(measurement.without) if measurement.without else None,
        "n_could_flip": int(measurement.in_reach.sum()),
        "n_unsearched": 0 if odds is None else int(odds.unsearched.sum()),
        "grounds": [_ground(each) for each in search.finding.estimates],
        "advice": {**estimate_row(advice), "radius": advice.moves.radius} if advice else None,
        "asked": _asked(measurement, population),
        "sampler": _drawn(measurement, judges.sampler, population),
        "check": check,
        "why_no_check": None if check else why_no_check,
        "has_unchecked_misfits": judges.has_unchecked_misfits,
        "search": {
            "noun": noun,
            "n_candidates": len(release.kept),
            "n_kept": len(release),
            "omitted_pct": release.omitted_pct,
            "by_levels": bool(search.levels),
            "has_higher_levels": bool(search.higher_levels),
            "could_be_targeted": Traits.of(judges.sampler).exact and not needs_cut_off,
        },
        "table": _seen(measurement, population),
    }


def _ground(estimate: Estimate) -> Ground:
    return {
        **estimate_row(estimate),
        "invented": estimate.moves.invented,
        "metric": estimate.criterion.metric,
        "problem": estimate.diagnostics.problem,
    }


def _asked(measurement: Measurement, population: Population) -> Asked:
    question, signs = measurement.question, measurement.question.applicant.signs.in_words()
    labels = {str(name): label for name, label in population.encoding.labels.items()}
    return {
        "kappa": question.criterion.kappa,
        "radius": measurement.pairs.radius,
        "metric": question.criterion.metric,
        "invented": question.invent,
        "returning": question.applicant.is_returning,
        "signs": [[labels.get(name, name), way] for name, way in signs.items()],
        "n_sign_quantiles": N_QUANTILES,
        "model_class": str(population.model_class),
        "class_reason": population.class_reason,
        "augmentation": describe_augmentation(question.judges.augmentation),
    }


def _drawn(measurement: Measurement, sampler: Sampler, population: Population) -> Drawn | None:
    """None if no certainty of this run came from the sampler."""
    judges, traits = measurement.question.judges, Traits.of(sampler)
    own = [x for x in measurement.estimates if x.sample.sampler is sampler and len(x.moves)]
    if not own:
        return None
    is_main = sampler is judges.sampler
    return {
        "sampler": traits.name,
        "prior": sampler.prior(population.model_class),
        "exact": traits.exact,
        "judged_lies": any(each.moves.invented for each in own),
        "sees_augmentation": is_main or judges.check_sees_augmentation,
        "sees_comparisons": is_main or judges.check_sees_comparisons,
    }


def _seen(measurement: Measurement, population: Population) -> Seen:
    pairs, table, proposed = measurement.pairs, population.table, population.proposed
    n_refused, nearest = int((~table.favourable).sum()), math.inf
    if measurement.obstacle == "no lies":
        nearest = nearest_pair_distance(table.points, table.favourable, population.cells)
    edited = proposed[proposed.favourable & ~rows_among(proposed.points, table.points)]
    is_near = nearest_distances(edited.points, table.points[~table.favourable]) < pairs.radius
    counts = zip(pairs.radii, pairs.counts, strict=True)
    return {
        "n_rows": len(table),
        "n_refused": n_refused,
        "n_earlier": len(population.published),
        "n_pairs": len(pairs),
        "radii_without_pairs": [radius for radius, count in counts if count == 0],
        "nearest_pair": None if math.isinf(nearest) else nearest,
        "copyable_rows": listing(edited.rows.index[is_near]),
        "can_ask_model": population.can_be_asked,
    }
