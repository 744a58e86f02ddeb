"""A committee's questions: publish or not, against whom, what it adds, how well it explains.

The console and the pages both take their words from here.
"""

from vsexplore.report import what_if
from vsexplore.report.record import ReasonFacts, Record
from vsexplore.report.words import Words, per_thousand

HEADINGS = {
    "safe": "Yes: safe to publish",
    "unsafe": "No: unsafe to publish",
    "inconclusive": "Not yet: the result is inconclusive",
}
KAPPA_ANSWERS = {True: "Within kappa", False: "Not within kappa", None: "Kappa unsettled"}
JUDGE_AGAIN = (
    "An earlier version of vsexplore made this run, by a test that readers of the examples can "
    "beat. Its rows must be judged again before they are published or stay public: by vs.audit, "
    "or by task=audit on the command line."
)
NOT_CHECKED = (
    "Not checked against production",
    "All this holds only if the model here decides as the one in use does. Ask your analyst to "
    "check it against recorded decisions.",
)
_NAMED_COLUMNS = 8
_LOW_MATCH = 0.7


def in_brief(summary: Record) -> list[str]:
    """The verdict's reason, as a few sentences each."""
    is_of_interest = summary["verdict"] == "safe" or summary["task"] == "audit"
    return [
        finding(summary),
        context(summary),
        privacy(summary) if summary["obstacle"] != "real people" else "",
        f"Taken as verified: {verified(summary)}",
        match(summary) if is_of_interest else "",
        poor_match(summary) if is_of_interest else "",
        what_if.breaking_point(summary),
        what_if.checks(summary),
        what_if.withdrawals(summary),
    ]


def finding(summary: Record) -> str:
    """What decided the verdict."""
    obstacle = summary["obstacle"]
    if obstacle == "real people":
        return f"{privacy(summary)} {_against_the_budget(summary)}"
    if obstacle == "wrong decisions":
        n_wrong = summary["n_misstated"]["release"]
        wrong = f"The model does not make the decision that {n_wrong:,} of the examples state."
        return f"{wrong} {_against_the_budget(summary)}"
    if obstacle == "doubt":
        # A doubt's first sentence names its cause, and the rest is for the analyst.
        causes = (doubt.partition(". ")[0].removesuffix(".") for doubt in summary["doubts"])
        return f"{_against_the_budget(summary)} But this could hide a leak: {'. '.join(causes)}."
    if obstacle == "undecided":
        return f"{_against_the_budget(summary)} That range is too wide to tell."
    return _against_the_budget(summary)


def privacy(summary: Record) -> str:
    found = summary["privacy"]
    if found["n_exposed"] == 0:
        blends = f" Each blends {found['blend']} people or more." if found["blend"] > 1 else ""
        return f"No example is a real person.{blends}"
    ways = {
        "can be matched to a real person": found["n_real"],
        "show a category or code that fewer than ten people have": found["n_rare"],
    }
    counts = ", and ".join(f"{count:,} {way}" for way, count in ways.items() if count)
    text = f"Of the {found['n_rows']:,} examples, {counts}."
    if found["allow_real_rows"]:
        return f"{text} The analyst declared that these rows are public, or used with consent."
    return text


def _against_the_budget(summary: Record) -> str:
    count, leak = summary["n_judged"], summary["leak"]
    if leak is None:
        return "The model refuses no row of the table, so there is nobody to play the game."
    if summary["data"]["reach"] == "unknown":
        return (
            "Exported scores cannot say which lies work, and no model was found that imitates them "
            "faithfully near the cut-off. So every lie counts against the examples."
        )
    examples = "This example" if count == 1 else f"These {count:,} examples"
    if summary["task"] == "explore" and summary["verdict"] != "safe":
        which = (
            "that are within kappa" if summary["within_kappa"] else "that came nearest to passing"
        )
        examples = f"The {count:,} example{'s' if count != 1 else ''} {which}"
    if n_earlier := summary["n_published_earlier"]:
        examples += f", with the {n_earlier:,} published earlier,"
    added, lower, upper = map(per_thousand, (leak["value"], leak["lower"], leak["upper"]))
    bound = f"at most {upper}" if leak["within"] else f"between {lower} and {upper}"
    return (
        f"{examples} would let {added} more of every 1,000 refused applicants get through by a lie "
        f"({bound}). The budget is {summary['budget']:,g}."
    )


def context(summary: Record) -> str:
    """The wins with no release, what the new rows add, and the ceiling."""
    if (counts := summary["tempted"]) is None or counts["without"] is None:
        return ""
    without, ceiling = per_thousand(counts["without"]), per_thousand(counts["ceiling"])
    text = f"With no examples at all, {without} in 1,000 get through."
    if (attacker := summary["attacker"]) and attacker["wins_without"] < counts["without"] - 0.5:
        theirs = per_thousand(attacker["wins_without"])
        text += f" For those who gain most by the examples, that figure is {theirs}."
    if summary["n_published_earlier"]:
        earlier, new = per_thousand(counts["earlier"] or 0), per_thousand(counts["new"] or 0)
        text += f" The earlier rows alone add {earlier}, and the new ones another {new}."
    text += f" The ceiling is {ceiling} in 1,000: all in this table who have a lie that works"
    text += "." if summary["data"]["reach"] == "exact" else ", as far as a search can find."
    if summary["verdict"] == "safe" and summary["budget"] >= counts["ceiling"]:
        text += " The budget is not below that, so nothing could have failed."
    return text


def verified(summary: Record) -> str:
    """The columns that nobody can misreport."""
    names, sizes = summary["data"]["verified"], summary["data"]["lie_sizes"]
    if not names:
        return "No column, as applicants can misreport every one."
    if not sizes:
        return "Every column, since the rules and steps that were set allow no lie."
    return f"{', '.join(names)}."


def lacks_production_check(summary: Record) -> bool:
    """Whether the user's own model went unchecked. One that was trained here is in no use."""
    return not (summary["model"]["decisions_checked"] or "auc" in summary["model"])


def whom(summary: Record) -> str:
    """Whom the verdict is about, and what they know."""
    applicants, labels = summary["applicants"], summary["data"]["labels"]
    chance = f"{summary['kappa']:.0%}"
    parts = [f"Refused applicants who lie on a chance above {chance}, and the more cautious."]
    if signs := [labels.get(name, name) for name in applicants["signs"]]:
        named = ", ".join(signs) if len(signs) <= _NAMED_COLUMNS else f"{len(signs)} columns"
        parts.append(f"They know which way these count: {named}.")
    if notice := applicants["notice"]:
        parts.append(f"Each has a notice with {_reasons(notice)} for their own refusal.")
    if reasons := summary["reasons"]:
        parts.append(f"They can also read {_reasons(reasons)} on each refused example.")
    return " ".join(parts)


def match(summary: Record) -> str:
    """Empty where it was not measured."""
    own, whole = summary["match"], summary["match_of_candidates"]
    if own["mean"] is None:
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


def poor_match(summary: Record) -> str:
    """Empty unless the match is low for a decision, or clearly lower for some group."""
    parts, own = [], summary["match"]
    for decision, share in (("refused", own["refused"]), ("accepted", own["accepted"])):
        if summary["n_judged"] and share is not None and share < _LOW_MATCH:
            parts.append(
                f"The match is low: {1 - share:.0%} of {decision} applicants would find that the "
                "example most like them has the other decision."
            )
    if gaps := summary["match_gaps"]:
        gap, label = gaps[0], Words(summary["data"]).label(gaps[0]["attribute"])
        parts.append(
            f"Among {gap['decision']} applicants whose {label} is "
            f"“{gap['group']}”, the match is {gap['match']:.0%}, against {gap['others']:.0%} for "
            "the others."
        )
    if len(gaps) > 1:
        parts.append(f"The table of the match marks {len(gaps):,} such gaps.")
    return " ".join(parts)


def paragraphs(summary: Record) -> list[str]:
    """The verdict, and then the answer to the paper's question if that was asked."""
    verdict = f"{summary['verdict'].upper()}: {summary['reason']}"
    if summary["judge_again"]:
        return [f"JUDGE AGAIN: {JUDGE_AGAIN} It had found {verdict}"]
    found = [verdict]
    if measured := summary["distancing"]:
        found.append(f"{KAPPA_ANSWERS[summary['within_kappa']].upper()}: {measured['reason']}")
    return found


def _reasons(reasons: ReasonFacts) -> str:
    if reasons["count"] == 1:
        return "the main reason"
    order = "in order" if reasons["ordered"] else "in no order"
    return f"up to {reasons['count']} main reasons ({order})"
