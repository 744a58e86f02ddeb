"""What a committee should do next. The verdict's `reason` names the settings, for the analyst."""

import math

from vsexplore.results import headline
from vsexplore.results.headline import Summary

_MORE_DRAWS = "run it again with more simulations"
# None of these withholds more, which can raise a leak as well as lower it.
_REQUESTS = {
    "no lies": "check the model's cut-off, and the size that was set for a lie",
    "draws": _MORE_DRAWS,
    "unconfirmed": _MORE_DRAWS,
    "undecided": f"{_MORE_DRAWS}, which narrows the range",
    "doubt": "settle the first point under “Check before you sign”, and run it again",
    "bisection": "run the full search",
    "unrecorded": "read the start of the appendix, and run it again",
    "known already": "judge the examples under a budget, which limits only what they add",
}


def next_step(summary: Summary) -> str:
    if summary["verdict"] == "safe":
        return _after_a_pass(summary)
    request = _REQUESTS.get(summary["obstacle"]) or _smaller_leak(summary)
    first = "Publish nothing yet."
    if summary["obstacle"] == "known already":
        first = "Publish nothing yet. Withholding examples cannot take back what is known."
    return f"{first} Ask your analyst to {request}.{_what_would_pass(summary)}"


def _after_a_pass(summary: Summary) -> str:
    if summary["n_misstated"]["release"]:
        return "Correct or remove those examples, and ask your analyst to audit the list again."
    if headline.flaw(summary):
        return "Ask your analyst for a release that shows both decisions."
    if summary["lies"] != "any":
        return "Before you publish, ask your analyst for a verdict on invented lies."
    if summary["returning"] and not summary["returning"]["within"]:
        return (
            "Publish only if refused applicants cannot apply again. Otherwise, ask your analyst "
            "for a verdict on returning applicants."
        )
    if summary["rule_departs"]:
        return (
            "Publish only if applicants cannot learn how your reasons are made. Otherwise, ask "
            "your analyst for a verdict with the reference profile that your rule really uses."
        )
    return "Read the facts below, and sign. The page release.html can then be published."


def _smaller_leak(summary: Summary) -> str:
    advice = summary["would_pass"]
    if advice and advice["radius"] == summary["radius"]:
        return (
            f"confirm a smaller release: withholding {advice['omitted_pct']:g}% of the examples, "
            f"which leaves {advice['n_released']:,}, passed a first check"
        )
    if summary.get("strategy") == "designed":
        return "review the limit with you, since no design was found that meets it"
    return "design a smaller release, of a few examples chosen to explain well and leak little"


def _what_would_pass(summary: Summary) -> str:
    advice = summary["would_pass"]
    if advice and advice["radius"] < summary["radius"]:
        return (
            f" These {advice['n_released']:,} would pass if your checks held lies to "
            f"{advice['radius'] / summary['radius']:.0%} of the size that was set"
            f"{', but only against lies that copy another applicant' * (summary['lies'] != 'any')}."
        )
    if headline.has_budget(summary) and summary["obstacle"] == "leak":
        return (
            f" The {summary['n_judged']:,} that were judged would need a budget of about "
            f"{math.ceil(summary['leak']['upper']):,}."
        )
    return ""
