"""The summary of a run that an older release saved, with the entries that its page reads."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def upgraded(summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """The first releases recorded neither words for readers nor a measure of invented lies."""
    stated = list(tables["release"].iloc[:, len(summary["data"]["features"])].unique())
    data: dict[str, Any] = {"labels": {}, "codes": {}, "decisions": _decision_words(stated)}
    defaults = {"lies": "table", "lie_metric": summary["metric"], "budget": None}
    return defaults | dict(summary) | {"data": data | summary["data"]}


def _decision_words(stated: list[str]) -> list[str | None]:
    """For refused and accepted. A release lists its accepted rows first."""
    if len(stated) == 2:
        return [stated[1], stated[0]]
    return [word if word in stated else None for word in ("refused", "accepted")]
