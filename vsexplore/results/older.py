"""The summary of a run that an older release saved, with the entries that today's pages read."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

_UNMEASURED = (
    *("budget", "tempted", "returning", "leak_without", "would_pass", "lies_shown_for"),
    *("match", "match_of_candidates", "privacy"),
)


def upgraded(summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """What an older release did not measure is None."""
    stated = _stated_decisions(tables["release"], summary)
    judged = summary.get("lies_shown_for") or summary["pairs_shown_for"] or summary
    figures = [*summary["certainty"], *summary.get("lie_certainty", [])]
    defaults: dict[str, Any] = dict.fromkeys(_UNMEASURED) | {
        "lies": "table",
        "lie_metric": summary["metric"],
        "applicants": {"returning": False, "signs": {}},
        "n_judged": judged["n_released"],
        "leak": max(figures, key=lambda row: row["upper"] or 0, default=None),
        "obstacle": {"safe": None, "unsafe": "leak"}.get(summary["verdict"], "unrecorded"),
        "doubts": [],
        "rule_departs": False,
        "n_misstated": {"release": 0, "published": 0},
        "shows_both_decisions": len(stated) == 2,
    }
    data: dict[str, Any] = {
        "n_could_flip": None,
        "n_examined": summary["data"]["n_refused"],
        "reach": _reach(summary),
        "lie_sizes": None,
        "labels": {},
        "codes": {},
        "spreads": None,
        "decisions": _decision_words(stated),
    }
    return defaults | dict(summary) | {"data": data | summary["data"]}


def _reach(summary: Mapping[str, Any]) -> str:
    if any("all count as accepted" in line for line in summary["assumptions"]):
        return "unknown"
    return "at least" if summary.get("lies") == "any" else "exact"


def _stated_decisions(release: pd.DataFrame, summary: Mapping[str, Any]) -> list[str]:
    return list(release.iloc[:, len(summary["data"]["features"])].unique())


def _decision_words(stated: list[str]) -> list[str | None]:
    """For refused and accepted. A release lists its accepted rows first."""
    if len(stated) == 2:
        return [stated[1], stated[0]]
    return [word if word in stated else None for word in ("refused", "accepted")]
