"""What a verdict assumes, in plain words."""

from collections.abc import Iterator

from vsexplore.report.record import ModelFacts, ReasonFacts, Record

_REFERENCES = {
    "all": "the average of all applicants",
    "passing": "the average of those who just pass",
    "given": "the row that you gave",
}


def assumptions(record: Record) -> list[str]:
    return [
        *(_about_the_players(record) if record["game"]["was_played"] else ()),
        _about_lies(record),
        *_about_what_they_know(record),
        *_about_reasons(record),
        *_about_the_model(record),
    ]


def _about_the_players(record: Record) -> Iterator[str]:
    data = record["data"]
    yield (
        "The leak is the most that our attackers gained, and a cleverer one may gain more. Nobody "
        "can win more often than the ceiling."
    )
    players = f"the table's {data['n_refused']:,} refused rows"
    if data["n_examined"] < data["n_refused"]:
        players = f"a random {data['n_examined']:,} of {players}"
    yield (
        f"Future applicants are like {players}, who played. The bound holds for them with 95% "
        "confidence, and pays for every release that the search tried."
    )
    yield (
        "Applicants know that they were refused, and try once. They lie only if their chance is "
        f"above {record['kappa']:g}, or above one of the tenths beyond that. "
        "Readers go by what is published. The informed also know the population's figures and "
        "approval rate, and from hearsay how many should try."
    )


def _about_lies(record: Record) -> str:
    further = ", with derived columns worked out again" if record["data"]["has_derived"] else ""
    if valid := record["data"]["valid"]:
        further += f", and only where {valid}"
    return (
        f"A lie covers a distance of less than {record['radius']:g}, or is the smallest change of "
        "one column that was given no step. It keeps to the feature space's rules: its mutable "
        f"columns, directions, limits, whole numbers and special codes{further}."
    )


def _about_what_they_know(record: Record) -> Iterator[str]:
    labels, model, game = record["data"]["labels"], record["model"], record["game"]
    if signs := record["applicants"]["signs"]:
        known = ", ".join(f"{labels.get(name, name)} ({way})" for name, way in signs.items())
        yield f"With or without a release, they know which way these columns help: {known}."
    else:
        yield "No sign is declared, so with nothing published they do not know which way to lie."
    if model["has_knock_outs"]:
        yield (
            "Whoever reads any example, or a notice that names a knock-out, knows which columns "
            "that rule reads and which way they help, but not its limit."
        )
    if bayesian := game["bayesian"]:
        yield (
            f"One attacker believes that the model is one of the {model['assumed_class']} "
            f"({model['class_reason']}), and draws those by the {bayesian['sampler']} sampler, "
            f"wherever some fit what it reads. Its prior: {bayesian['prior']}."
        )
    if game["augmentation"]:
        yield game["augmentation"]


def _about_reasons(record: Record) -> Iterator[str]:
    game, model = record["game"], record["model"]
    if reasons := record["reasons"]:
        how = _how_made(reasons, model, by_own_rule=game["reasons_by_own_rule"])
        yield f"Each refused example shows {how}"
    if game["has_earlier_reasons"]:
        yield "The reasons on the rows published earlier are taken as they were written."
    if notice := record["applicants"]["notice"]:
        how = _how_made(notice, model, by_own_rule=game["notice_by_own_rule"])
        yield f"Each refused applicant alone sees their notice, which has {how}"


def _how_made(reasons: ReasonFacts, model: ModelFacts, *, by_own_rule: bool) -> str:
    text = (
        f"up to {reasons['count']} reason{'s' if reasons['count'] > 1 else ''}, "
        f"{'the most important first' if reasons['ordered'] else 'in no order of importance'}. "
        "Applicants take them for the columns that fall furthest short of "
        f"{_REFERENCES[reasons['reference']]}, and know that reference."
    )
    if not model["can_be_asked"]:
        return f"{text} Exported scores cannot confirm that the reasons were made so."
    if by_own_rule:
        return f"{text} Whoever knows your rule itself may learn more."
    return text


def _about_the_model(record: Record) -> Iterator[str]:
    model = record["model"]
    if imitation := record["game"]["imitation"]:
        yield (
            f"Exported scores cannot judge a lie, so {imitation['name']} that imitates them does. "
            f"Near the cut-off it decides {imitation['agreement']:.1%} of held-out rows as they do."
        )
    if not model["decisions_checked"]:
        yield (
            "The model's decisions were not checked against production's recorded ones. To check "
            "them, name their column with decisions=."
        )
        return
    but = ", but for any at rounded edges that a note names" if model["has_rounded_edges"] else ""
    yield (
        f"The model's decisions equal production's, recorded in {model['checked_against']!r}, on "
        f"every row of the table{but}."
    )
