"""What the page for applicants may know beyond the rows."""

from collections.abc import Mapping
from typing import Any

from vsexplore.data.encoding import Numeric
from vsexplore.privacy.coarsening import public_spread
from vsexplore.recording.study import Study
from vsexplore.report.public_record import PublicFacts


def public_facts(study: Study, settings: Mapping[str, Any]) -> PublicFacts:
    return {
        "publisher": settings.get("publisher"),
        "subject": settings.get("subject"),
        "spreads": _spreads(study, settings["space"].scale),
    }


def _spreads(study: Study, scale: str) -> dict[str, float | None]:
    encoding = study.population.encoding
    return {
        str(each.name): public_spread(each, column, scale) if isinstance(each, Numeric) else None
        for each, column in zip(encoding.features, study.people.values.T, strict=True)
        if each.name in encoding.published and each.name not in encoding.formulas
    }
