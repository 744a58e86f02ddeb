"""What the page for applicants may know beyond the rows."""

from collections.abc import Hashable, Mapping
from itertools import compress
from typing import Any

from vsexplore._runtime import over_columns
from vsexplore.adapters.base import knock_outs_of
from vsexplore.data.encoding import Numeric
from vsexplore.data.space import FeatureSpace
from vsexplore.privacy.coarsening import public_spread
from vsexplore.recording.study import Study
from vsexplore.report.public import value_key
from vsexplore.report.public_record import PublicFacts
from vsexplore.tables.frames import find_column


def public_facts(study: Study, settings: Mapping[str, Any]) -> PublicFacts:
    encoding = study.population.encoding
    labels = list(encoding.labels.values())
    return {
        "publisher": settings.get("publisher"),
        "subject": settings.get("subject"),
        "spreads": _spreads(study, settings["space"].scale),
        "value_names": _value_names(study, settings["space"]),
        "share_a_label": [str(name) for name, x in encoding.labels.items() if labels.count(x) > 1],
        "dummies": [str(name) for group in encoding.dummies for name in group.names],
        "reason_columns": _reason_columns(study),
    }


def _value_names(study: Study, space: FeatureSpace) -> dict[str, dict[str, str]]:
    """Under the table's own spelling of each column."""
    return {
        str(column): {value_key(value): text for value, text in names.items()}
        for name, names in (space.value_names or {}).items()
        if (column := find_column(study.population.table.rows, name)) is not None
    }


def _reason_columns(study: Study) -> dict[str, list[str]]:
    """The columns behind each reason that can be given. The game takes it that readers know which
    columns a knock-out reads, so naming them tells nothing that the verdict left out."""
    if (reasons := study.publication.reasons.candidates) is None:
        return {}
    population, factors = study.population, reasons.reasoner.factors
    columns = population.encoding.columns
    rules = knock_outs_of(population.model).formulas(population.table.rows)
    behind = [
        *(rule.inputs for rule in rules),
        *(list(compress(columns, members)) for members in factors.members[factors.n_rules :]),
    ]
    return {
        label: [str(name) for name in population.encoding.published if name in own]
        for label, own in zip(factors.labels, behind, strict=True)
    }


def _spreads(study: Study, scale: str) -> dict[str, float | None]:
    encoding = study.population.encoding
    values = study.people.values

    def spread(name: Hashable) -> float | None:
        feature = encoding.features[place := encoding.places[name]]
        if isinstance(feature, Numeric):
            return public_spread(feature, values[:, place], scale)
        return None

    names = [name for name in encoding.published if name not in encoding.formulas]
    return dict(zip(map(str, names), over_columns(spread, names, len(values)), strict=True))
