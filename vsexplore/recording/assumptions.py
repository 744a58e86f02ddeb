"""What a verdict assumes, in plain words."""

from collections.abc import Iterator

from vsexplore.adapters.base import knock_outs_of
from vsexplore.adapters.points import PointsTable
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.core import Traits
from vsexplore.recording.study import Study

_LETTERS_CHECKED = 200
_REFERENCES = {
    "all": "the average of all applicants",
    "passing": "the average of those who just pass",
    "given": "the row that you gave",
}


def of_the_game(study: Study) -> Iterator[str]:
    population, game, threat = study.population, study.game, study.game.threat
    encoding, n_refused = population.encoding, int((~population.table.favourable).sum())
    yield (
        "The leak is the most that our attackers gained, and a cleverer one may gain more. Nobody "
        "can win more often than the ceiling."
    )
    players = f"the table's {n_refused:,} refused rows"
    if len(game.players) < n_refused:
        players = f"a random {len(game.players):,} of {players}"
    yield (
        f"Future applicants are like {players}, who played. The bound holds for them with 95% "
        "confidence, and pays for every release that the search tried."
    )
    yield (
        "Applicants know that they were refused, and try once. They lie only if their chance is "
        f"above {threat.kappa:g}, or above one of the tenths beyond that. "
        "Readers go by what is published. The informed also know the population's figures and "
        "approval rate, and from hearsay how many should try."
    )
    further = ", with derived columns worked out again" if encoding.formulas else ""
    if encoding.valid is not None:
        further += f", and only where {encoding.valid.source if encoding.valid.tree else 'valid'}"
    yield (
        f"A lie covers a distance of less than {threat.radius:g}, or is the smallest change of one "
        "column that was given no step. It keeps to the feature space's rules: its mutable "
        f"columns, directions, limits, whole numbers and special codes{further}."
    )
    if signs := threat.signs.in_words():
        labels = {str(name): label for name, label in encoding.labels.items()}
        known = ", ".join(f"{labels.get(name, name)} ({way})" for name, way in signs.items())
        yield f"With or without a release, they know which way these columns help: {known}."
    else:
        yield "No sign is declared, so with nothing published they do not know which way to lie."
    if knock_outs_of(population.model):
        yield (
            "Whoever reads any example, or a notice that names a knock-out, knows which columns "
            "that rule reads and which way they help, but not its limit."
        )
    if threat.sampler is not None:
        yield (
            f"One attacker believes that the model is one of the {population.model_class} "
            f"({population.class_reason}), and draws those by the {Traits.of(threat.sampler).name} "
            "sampler, wherever some fit what it reads. "
            f"Its prior: {threat.sampler.prior(population.model_class)}."
        )
    if getattr(study.publication.augmentation, "gives", None):
        yield describe_augmentation(study.publication.augmentation)
    yield from _about_reasons(study)
    if imitation := game.imitation:
        yield (
            f"Exported scores cannot judge a lie, so {imitation.name} that imitates them does. "
            f"Near the cut-off it decides {imitation.agreement:.1%} of held-out rows as they do."
        )
    accepts_edges = isinstance(card := population.model, PointsTable) and card.edges == "rounded"
    yield (
        "The model's decisions were not checked against production's recorded ones. To check "
        "them, name their column with decisions=."
        if population.checked_against is None
        else f"The model's decisions equal production's, recorded in "
        f"{population.checked_against!r}, on every row of the table"
        + (", but for any at rounded edges that a note names." if accepts_edges else ".")
    )


def describe_augmentation(augmentation: object) -> str:
    has_own_words = type(augmentation).__str__ is not object.__str__
    return str(augmentation) if has_own_words else f"Augmentation: {augmentation!r}."


def release_notes(study: Study) -> Iterator[str]:
    """What a release lacks that leaks nothing."""
    decisions = set(study.publication.candidates.favourable[study.judged])
    if study.was_found and not decisions:
        yield "The release is empty, and explains nothing."
    elif study.was_found and len(decisions) == 1:
        yield (
            f"Every row of the release is {'accepted' if decisions.pop() else 'refused'}, so it "
            "explains only that decision. More explanations, or a higher min_shown, may show both."
        )
    if rule_departs(study):
        yield (
            "Your own rule gives other reasons than the model's largest shortfalls. Attackers read "
            "them as shortfalls, so keep the rule itself private."
        )


def rule_departs(study: Study) -> bool:
    """Whether the lender's own rule gives reasons that are not the shortfalls."""
    shown, notice, given = study.publication.reasons.candidates, study.game.threat.notice, []
    if shown is not None and shown.reasoner.method.rule is not None:
        given.append(shown[study.judged])
    if notice is not None and notice.method.rule is not None:
        given.append(notice.explain(study.population.table[study.game.players[:_LETTERS_CHECKED]]))
    return any(reasons.are_untrue.any() for reasons in given)


def _about_reasons(study: Study) -> Iterator[str]:
    reasons, notice = study.publication.reasons, study.game.threat.notice
    if reasons.candidates is not None:
        yield f"Each refused example shows {_how_made(reasons.candidates.reasoner)}"
    if reasons.earlier is not None:
        yield "The reasons on the rows published earlier are taken as they were written."
    if notice is not None:
        yield f"Each refused applicant alone sees their notice, which has {_how_made(notice)}"


def _how_made(reasoner: Reasoner) -> str:
    method, population = reasoner.method, reasoner.population
    text = (
        f"up to {method.count} reason{'s' if method.count > 1 else ''}, "
        f"{'the most important first' if method.ordered else 'in no order of importance'}. "
        "Applicants take them for the columns that fall furthest short of "
        f"{_REFERENCES[method.describe()['reference']]}, and know that reference."
    )
    if not population.can_be_asked:
        return f"{text} Exported scores cannot confirm that the reasons were made so."
    if method.rule is not None:
        return f"{text} Whoever knows your rule itself may learn more."
    return text
