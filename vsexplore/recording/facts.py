"""The facts about a study's model, table and applicants, as the record has them."""

from collections.abc import Iterator
from typing import Literal

from vsexplore.adapters.base import knock_outs_of
from vsexplore.adapters.points import PointsTable
from vsexplore.applicants.one_column import one_column_lies
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.binding.population import Population
from vsexplore.core import Traits
from vsexplore.game.attackers import bayesian
from vsexplore.recording.sentences import lie_sizes
from vsexplore.recording.study import Study
from vsexplore.report.record import Bayesian, DataFacts, GameFacts, ModelFacts, ReasonFacts
from vsexplore.tables.frames import thinned

_LETTERS_CHECKED = 200


def about_the_model(population: Population) -> ModelFacts:
    model, recorded = population.model, population.checked_against
    return {
        "description": str(model),
        "assumed_class": str(population.model_class),
        "class_reason": population.class_reason,
        "can_be_asked": population.can_be_asked,
        "has_knock_outs": bool(knock_outs_of(model)),
        "has_rounded_edges": isinstance(model, PointsTable) and model.edges == "rounded",
        "decisions_checked": recorded is not None,
        "checked_against": None if recorded is None else str(recorded),
    }


def about_the_game(study: Study) -> GameFacts:
    imitation, augmentation = study.game.imitation, study.publication.augmentation
    reasons, notice = study.publication.reasons, study.game.threat.notice
    shown = reasons.candidates
    is_augmented = getattr(augmentation, "gives", None)
    return {
        "was_played": study.choice.judgement.outcome is not None,
        "bayesian": _bayesian(study),
        "augmentation": describe_augmentation(augmentation) if is_augmented else None,
        "imitation": {"name": imitation.name, "agreement": imitation.agreement}
        if imitation
        else None,
        "has_earlier_reasons": reasons.earlier is not None,
        "reasons_by_own_rule": shown is not None and shown.reasoner.method.rule is not None,
        "notice_by_own_rule": notice is not None and notice.method.rule is not None,
    }


def _bayesian(study: Study) -> Bayesian | None:
    outcome, sampler = study.choice.judgement.outcome, study.game.threat.sampler
    if outcome is None or sampler is None:
        return None
    if not any(bayesian.NAME in way.name for way in outcome.contest.played):
        return None
    prior = sampler.prior(study.population.model_class)
    return {"sampler": Traits.of(sampler).name, "prior": prior}


def describe_augmentation(augmentation: object) -> str:
    has_own_words = type(augmentation).__str__ is not object.__str__
    return str(augmentation) if has_own_words else f"Augmentation: {augmentation!r}."


def about_reasons(reasoner: Reasoner) -> ReasonFacts:
    method = reasoner.method
    return {
        "count": method.count,
        "reference": method.reference if isinstance(method.reference, str) else "given",
        "ordered": method.ordered,
    }


def rule_departs(study: Study) -> bool:
    """Whether the lender's own rule gives reasons that are not the shortfalls."""
    shown, notice, given = study.publication.reasons.candidates, study.game.threat.notice, []
    if shown is not None and shown.reasoner.method.rule is not None:
        given.append(shown[study.judged])
    if notice is not None and notice.method.rule is not None:
        given.append(notice.explain(study.population.table[study.game.players[:_LETTERS_CHECKED]]))
    return any(reasons.are_untrue.any() for reasons in given)


def notes(study: Study, *, rule_departs: bool) -> Iterator[str]:
    """All that a user should check. The last are what a release lacks that leaks nothing."""
    yield from (*study.population.notes, *study.candidates.notes, *study.notes)
    decisions = set(study.publication.candidates.favourable[study.judged])
    if study.was_found and not decisions:
        yield "The release is empty, and explains nothing."
    elif study.was_found and len(decisions) == 1:
        yield (
            f"Every row of the release is {'accepted' if decisions.pop() else 'refused'}, so it "
            "explains only that decision. More explanations, or a higher min_shown, may show both."
        )
    if rule_departs:
        yield (
            "Your own rule gives other reasons than the model's largest shortfalls. Attackers read "
            "them as shortfalls, so keep the rule itself private."
        )


def about_the_data(study: Study, margin_width: float | None) -> DataFacts:
    population, game = study.population, study.game
    encoding, n_refused = population.encoding, int((~population.table.favourable).sum())
    codes = {
        str(feature.name): [[*each] for each in special.items()]
        for feature in encoding.visible.features
        if (special := getattr(feature, "special", None))
    }
    if len(game.players):
        options = game.background.reach.options
    else:  # The accepted then show which columns could move.
        options = list(
            one_column_lies(game.rules, encoding.values(thinned(population.table.rows, 1000)))
        )
    sizes, valid = lie_sizes(game.rules, options), encoding.valid
    typed = [f.name for f in encoding.features if f.width and f.name not in encoding.formulas]
    return {
        "n_rows": len(population.table),
        "n_refused": n_refused,
        "n_examined": len(game.players),
        "n_pairs": len(study.measurement.pairs) if study.measurement else 0,
        "n_could_flip": _n_in_reach(study, n_refused),
        "reach": _reach(study),
        "lie_sizes": list(sizes.values()),
        "verified": [encoding.label(name) for name in typed if name not in sizes],
        "features": encoding.describe(),
        "has_derived": bool(encoding.formulas),
        "valid": None if valid is None else str(valid.source if valid.tree else "valid"),
        "unpublished": [str(name) for name in encoding.columns if name not in encoding.published],
        "labels": {str(name): encoding.label(name) for name in encoding.labels},
        "codes": codes,
        "decisions": list(population.decisions.words),
        "margin_region": _margin_region(study, margin_width),
    }


def signs_to_declare(study: Study) -> dict[str, str] | None:
    """The model's main signs, if the user declared none."""
    game = study.game
    if game.threat.signs or not game.can_be_played:
        return None
    return game.background.likely_signs.in_words() or None


def _n_in_reach(study: Study, n_refused: int) -> int | None:
    if n_refused == 0:
        return 0
    return round(n_refused * study.in_reach.mean()) if study.game.can_be_played else None


def _reach(study: Study) -> Literal["exact", "at least", "unknown"]:
    """How far the count of applicants in reach can be trusted. Unless the model is linear in what
    they type, a search can miss someone's only working lie."""
    if not study.game.can_be_played:
        return "unknown"
    is_straight = study.game.background.is_linear and not study.population.encoding.formulas
    return "exact" if is_straight else "at least"


def _margin_region(study: Study, width: float | None) -> str:
    if width is not None:
        return f"people whose margin score is within {width:g} of the cut-off"
    if study.measurement is None:
        return "refused people who are in reach of a lie"
    return f"people within {study.game.threat.radius:g} of someone with the other decision"
