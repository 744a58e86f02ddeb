"""Runs that were saved before the game gave the verdict, as today's code reads them."""

from typing import Any, cast

from vsexplore.report.record import Record


def upgraded(stored: dict[str, Any]) -> Record:
    """The stored summary, with the entries that a sweep and the page of such a run need. Nothing
    that it holds is changed."""
    if "judge_again" in stored:
        return cast(Record, stored)
    lacking = {
        "judge_again": True,
        "n_judged": stored["n_released"],
        "lie_metric": stored["metric"],
        "match": dict.fromkeys(["refused", "accepted", "mean"]),
        **_answer_to_the_papers_question(stored),
    }
    return cast(Record, lacking | stored | {"data": {"labels": {}} | stored["data"]})


def _answer_to_the_papers_question(stored: dict[str, Any]) -> dict[str, Any]:
    """Unless it had a budget, that is what such a run called its verdict."""
    if stored.get("budget") is not None:
        return {"within_kappa": None, "distancing": None}
    figures = [*stored["certainty"], *stored.get("lie_certainty", [])]
    worst = stored.get("leak") or max(figures, key=lambda x: x["upper"] or 0, default=None)
    return {
        "within_kappa": {"safe": True, "unsafe": False}.get(stored["verdict"]),
        "distancing": {"reason": stored["reason"], "leak": worst},
    }
