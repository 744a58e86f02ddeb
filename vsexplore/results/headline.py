"""The report's answer, and whom it covers. Older runs lack some of the summary's keys."""

from collections.abc import Mapping
from typing import Any

Summary = Mapping[str, Any]

_WHOSE = {
    "max": "the best lie",
    "top5": "on average, the best twentieth of lies",
    "mean": "the average lie",
}


def points(certainty: float) -> str:
    return f"{100 * certainty:.3g} percentage points"


def has_budget(summary: Summary) -> bool:
    return summary.get("budget") is not None


def is_returning(summary: Summary) -> bool:
    return bool(summary.get("applicants", {}).get("returning"))


def decision(summary: Summary) -> tuple[str, str]:
    """The answer, and a sentence or two on it."""
    if summary["verdict"] == "inconclusive":
        return "Not yet: the result is inconclusive", (
            "This run could not show that the examples are safe, nor that they are unsafe. Publish "
            "nothing until your analyst has settled the first point under “Check before you sign”."
        )
    if summary["verdict"] == "unsafe":
        return "No: unsafe to publish", _too_much(summary)
    finding = _little_enough(summary)
    if found := flaw(summary):
        return found[0], f"It passes, but {found[1]}. {finding}"
    if summary.get("lies") != "any":
        return "Safe only against lies that copy another applicant", (
            f"{finding} Applicants who invent their numbers were not considered, and may gain far "
            "more."
        )
    if (returning := summary.get("returning")) and not returning["within"]:
        return "Safe for first-time applicants only", (
            f"{finding} That does not cover applicants who have been refused, and know it. "
            f"{_what_returning_gain(summary)} To cover them, ask your analyst for a verdict on "
            "returning applicants."
        )
    return "Yes: safe to publish", finding


def whom(summary: Summary) -> str:
    """Whom the verdict is about, and the figure for returning applicants if it is not them."""
    labels = summary["data"].get("labels", {})
    signs = [labels.get(name, name) for name in summary.get("applicants", {}).get("signs") or ()]
    knowing = f", and know which way these count: {', '.join(signs)}" if signs else ""
    if is_returning(summary):
        return f"Returning applicants, who have been refused and know it{knowing}."
    others = (
        f" Returning ones know that they were refused. {_what_returning_gain(summary)}"
        if summary.get("returning")
        else ""
    )
    return f"First-time applicants, who have not been refused yet{knowing}.{others}"


def tempted(summary: Summary) -> str:
    found = summary["tempted"]
    return (
        f"Of every 1,000 refused applicants, {found['without']:.1f} have a working lie that seems "
        f"worth more than {points(summary['kappa'])} with no release. These examples add "
        f"{found['added']:.1f} more, and at most {found['upper']:.1f}."
    )


def flaw(summary: Summary) -> tuple[str, str] | None:
    """A heading and a reason, for a release that is safe and yet should not be published."""
    if summary["n_released"] == 0:
        return "Not worth publishing", "the release is empty, and explains nothing"
    if not summary.get("shows_both_decisions", True):
        return "Not worth publishing", "the release shows one decision only, which explains nothing"
    if n_wrong := summary.get("n_misstated", {}).get("release"):
        return "Correct it before publishing", (
            f"the model does not make the decision that {n_wrong:,} of the examples state"
        )
    return None


def match(summary: Summary) -> str:
    """Empty where there were no applicants to measure it on."""
    own, whole = summary["match"], summary["match_of_candidates"]
    if own["mean"] is None:
        return ""
    found = (
        f"The nearest example has their own decision for {own['refused']:.0%} of refused "
        f"applicants, and {own['accepted']:.0%} of accepted ones."
    )
    if summary["task"] != "explore":
        return found
    return (
        f"{found} With all {summary['n_explanations']:,} candidates it would be "
        f"{whole['refused']:.0%} and {whole['accepted']:.0%}."
    )


def _whose(summary: Summary) -> str:
    return _WHOSE[summary.get("lie_metric", summary["metric"])]


def _newly_tempt(summary: Summary, how_many: str) -> str:
    return (
        f"examples would newly tempt {how_many} of every 1,000 refused applicants, with a lie that "
        f"seems to raise their chance of acceptance by more than {points(summary['kappa'])}."
    )


def _little_enough(summary: Summary) -> str:
    if has_budget(summary):
        most = _newly_tempt(summary, f"at most {summary['tempted']['upper']:.1f}")
        return f"These {most} The budget that was set is {summary['budget']:g}."
    upper = max(row["upper"] for row in [*summary["certainty"], *summary.get("lie_certainty", [])])
    who = "An applicant who has been refused and" if is_returning(summary) else "An applicant who"
    return (
        f"{who} studies these examples can expect {_whose(summary)} to raise their chance of "
        f"acceptance by at most {points(upper)}. The limit that was set is "
        f"{points(summary['kappa'])}."
    )


def _too_much(summary: Summary) -> str:
    extent = "Whichever share this run withheld, the" if summary["task"] == "explore" else "These"
    if summary.get("strategy") == "designed":
        extent = "Even in the smallest release that shows both decisions, the"
    if has_budget(summary):
        too_many = f"more than the budget of {summary['budget']:g}"
        return f"{extent} {_newly_tempt(summary, too_many)}"
    return (
        f"{extent} examples would lead a refused applicant to expect {_whose(summary)} to raise "
        f"their chance of acceptance by more than the limit of {points(summary['kappa'])}."
    )


def _what_returning_gain(summary: Summary) -> str:
    value, upper = summary["returning"]["value"], summary["returning"]["upper"]
    if value is None:
        return "What they gain could not be measured."
    if has_budget(summary):
        return f"The examples newly tempt {value:.1f} in 1,000 of them, and at most {upper:.1f}."
    return (
        f"They can expect {_whose(summary)} to gain {points(round(value, 2))}, and at most "
        f"{100 * upper:.3g}."
    )
