"""A committee's questions: publish or not, against whom, what it adds, how well it explains."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Summary = Mapping[str, Any]

UNKNOWN_RULE = (
    "Your own rule gives other reasons than the model's largest shortfalls, so applicants who know "
    "that rule were not covered, and may gain more."
)
_LIES = {
    "max": "the best lie{}",
    "top5": "the best twentieth of lies{}, on average,",
    "mean": "the average lie{}",
}
_NO_FIGURE = {
    "no lies": "No lie of the size that was set gets anyone accepted, so there was nothing to "
    "measure. That is not the same as safe.",
    "draws": "The simulation failed its own checks, so its figures cannot be trusted.",
    "doubt": "The figures are within the limit, but this run found something that could hide a "
    "leak from them.",
    "unconfirmed": "A first look was within the limit, but that was never confirmed.",
    "bisection": "Every release that was tried gives too much away, but the search skipped some.",
    "unrecorded": "This run could not show that the examples are safe, nor that they are unsafe.",
}


class Answer(NamedTuple):
    heading: str
    text: str
    tone: str
    """Only a yes without conditions is "safe"."""


def decision(summary: Summary) -> Answer:
    if summary["verdict"] == "unsafe":
        return Answer("No: unsafe to publish", _what_fails(summary), "unsafe")
    if summary["verdict"] == "inconclusive":
        text = _NO_FIGURE.get(summary["obstacle"]) or _what_fails(summary)
        return Answer("Not yet: the result is inconclusive", text, "warning")
    finding = _against_the_limit(summary, "at most {upper}")
    if found := flaw(summary):
        return Answer(found[0], f"It passes, but {found[1]}. {finding}", "warning")
    if summary["lies"] != "any":
        others = "Applicants who invent their numbers were not considered, and may gain far more."
        heading = "Safe only against lies that copy another applicant"
        return Answer(heading, f"{finding} {others}", "warning")
    if summary["returning"] and not summary["returning"]["within"]:
        others = "That does not cover applicants who have been refused, and know it."
        return Answer("Safe for first-time applicants only", f"{finding} {others}", "warning")
    if summary["rule_departs"]:
        return Answer("Safe only while your rule for reasons stays unknown", finding, "warning")
    return Answer("Yes: safe to publish", finding, "safe")


def flaw(summary: Summary) -> tuple[str, str] | None:
    """A heading and a reason, for a release that is safe and yet should not be published."""
    if n_wrong := summary["n_misstated"]["release"]:
        return "Not fit to publish", (
            f"the model does not make the decision that {n_wrong:,} of the examples state"
        )
    if summary["n_released"] == 0:
        return "Not worth publishing", "the release is empty, and explains nothing"
    if not summary["shows_both_decisions"]:
        return "Not worth publishing", "the release shows one decision only, which explains nothing"
    return None


def has_public_files(summary: Summary) -> bool:
    """A list that states wrong decisions gets none, however little it leaks."""
    return summary["verdict"] == "safe" and not summary.get("n_misstated", {}).get("release")


def whom(summary: Summary) -> str:
    """Whom the verdict is about, and what they know."""
    applicants, labels = summary["applicants"], summary["data"]["labels"]
    parts = [
        "Returning applicants, who have been refused and know it."
        if is_returning(summary)
        else "First-time applicants, who have not been refused yet."
    ]
    if signs := [labels.get(name, name) for name in applicants["signs"]]:
        parts.append(f"They know which way these count: {', '.join(signs)}.")
    if notice := applicants.get("notice"):
        parts.append(f"Each has a notice with {_reasons(notice)} for their own refusal.")
    if reasons := summary.get("reasons"):
        parts.append(f"They also read {_reasons(reasons)} on each refused example.")
    if summary["rule_departs"]:
        parts.append(UNKNOWN_RULE)
    if n_earlier := summary["n_published_earlier"]:
        parts.append(f"They have seen the {n_earlier:,} rows published earlier.")
    if summary["verdict"] != "safe" and summary["lies"] != "any":  # else the answer says so
        parts.append("They lie only by copying another applicant's figures.")
    if summary["verdict"] == "safe" and summary["returning"]:
        parts.append(_what_returning_gain(summary))
    return " ".join(parts)


def added(summary: Summary) -> str:
    if not (found := summary["tempted"]) or summary["obstacle"] == "draws":
        return "This run did not count the applicants whom the examples tempt to lie."
    new, most, before = (_per_thousand(found[key]) for key in ("added", "upper", "without"))
    worth = f"seems worth more than {points(summary['kappa'])}"
    doubt = " The first point to check below may make these too low." * bool(summary["doubts"])
    if not is_reach_known(summary):
        return (
            f"With the examples, {new} of every 1,000 {_refused(summary)} (at most {most}) have a "
            f"lie that {worth}. Without them {before} do. Exported scores cannot say which lies "
            f"work, so all are counted.{doubt}"
        )
    anyway = "anyway, given their notice" if summary["applicants"].get("notice") else "anyway"
    return (
        f"Of every 1,000 {_refused(summary)}, the examples newly tempt {new} (at most {most}), "
        f"and {before} are tempted {anyway}. To be tempted is to have a lie that works, and "
        f"{worth}.{doubt}"
    )


def match(summary: Summary) -> str:
    """Empty where it was not measured."""
    own, whole = summary["match"], summary["match_of_candidates"]
    if own is None or own["mean"] is None:
        return ""
    found = (
        f"The nearest example has their own decision for {own['refused']:.0%} of refused "
        f"applicants, and {own['accepted']:.0%} of accepted ones."
    )
    if summary["n_judged"] == summary["n_explanations"]:
        return found
    return (
        f"{found} With all {summary['n_explanations']:,} candidates it would be "
        f"{whole['refused']:.0%} and {whole['accepted']:.0%}."
    )


def which_were_judged(summary: Summary) -> str:
    """By a search that found no safe release."""
    is_designed = summary.get("strategy") == "designed"
    return "of the smallest design" if is_designed else "that came nearest to passing"


def points(certainty: float) -> str:
    return f"{_in_points(certainty)} percentage points"


def has_budget(summary: Summary) -> bool:
    return summary["budget"] is not None


def is_returning(summary: Summary) -> bool:
    return bool(summary["applicants"]["returning"])


def is_reach_known(summary: Summary) -> bool:
    return bool(summary["data"]["reach"] != "unknown")


def _what_fails(summary: Summary) -> str:
    if summary["leak"] is None:
        return "The examples would teach refused applicants too much about which lies work."
    n_earlier, without = summary["n_published_earlier"], summary["leak_without"]
    known = f"the {n_earlier:,} rows published earlier" if n_earlier else "what they know anyway"
    if summary["obstacle"] == "known already":
        return (
            f"The limit of {points(summary['kappa'])} is exceeded before any new example is "
            f"published. From {known} alone, applicants can expect {_lie(summary)} to raise their "
            f"chance of acceptance by about {_in_points(without['value'])} points."
        )
    if summary["obstacle"] == "undecided":
        too_close = "That range is too wide to tell."
        return f"{_against_the_limit(summary, 'between {lower} and {upper}')} {too_close}"
    found = _against_the_limit(summary, "at least {lower}")
    if without is None:
        return found
    return f"{found} From {known} alone they could expect {_in_points(without['value'])} points."


def _against_the_limit(summary: Summary, bounds: str) -> str:
    """The verdict's figure, by these of its bounds."""
    count = summary["n_judged"]
    examples = f"these {count:,} examples" if count != 1 else "this example"
    if summary["task"] == "explore" and summary["verdict"] != "safe":
        examples = f"the {count:,} example{'s' * (count != 1)} {which_were_judged(summary)}"
    spell = _per_thousand if has_budget(summary) else _in_points
    figure = bounds.format(**{key: spell(summary["leak"][key]) for key in ("lower", "upper")})
    if has_budget(summary):
        return (
            f"Publishing {examples} would newly tempt {figure} of every 1,000 {_refused(summary)} "
            f"to lie. The budget that was set is {summary['budget']:g}."
        )
    return (
        f"An applicant who studies {examples} can expect {_lie(summary)} to raise their chance of "
        f"acceptance by {figure} percentage points. The limit that was set is "
        f"{_in_points(summary['kappa'])}."
    )


def _what_returning_gain(summary: Summary) -> str:
    value, upper = summary["returning"]["value"], summary["returning"]["upper"]
    if value is None:
        return "What returning applicants gain could not be measured."
    side = "also within" if summary["returning"]["within"] else "not shown to be within"
    if summary["returning"]["lower"] > summary["budget" if has_budget(summary) else "kappa"]:
        side = "above"
    if has_budget(summary):
        return (
            f"Of 1,000 returning applicants, who know of their refusal, it newly tempts "
            f"{_per_thousand(value)} (at most {_per_thousand(upper)}): {side} the budget."
        )
    return (
        f"Returning applicants, who know of their refusal, can expect {_in_points(value)} points "
        f"(at most {_in_points(upper)}): {side} the limit."
    )


def _refused(summary: Summary) -> str:
    """A reader takes "refused applicants" for those who know it."""
    if is_returning(summary):
        return "refused applicants"
    return "first-time applicants who would be refused"


def _lie(summary: Summary) -> str:
    metric = summary["lie_metric"]
    works = " that work" if metric == "top5" else " that works"
    return _LIES[metric].format(works * is_reach_known(summary))


def _reasons(reasons: Mapping[str, Any]) -> str:
    if reasons["count"] == 1:
        return "the main reason"
    order = "in order" if reasons["ordered"] else "in no order"
    return f"up to {reasons['count']} main reasons ({order})"


def _in_points(certainty: float) -> str:
    return f"{round(100 * certainty, 1) + 0.0:g}"


def _per_thousand(count: float) -> str:
    return f"{round(count, 1):,g}"
