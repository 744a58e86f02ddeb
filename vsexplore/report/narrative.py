"""What the report says in plain words. It reads a run's summary and tables alone."""

from collections.abc import Iterator, Mapping

import pandas as pd

from vsexplore.report import headline, remedies, what_if
from vsexplore.report.public import page_warnings
from vsexplore.report.record import Play, Record
from vsexplore.report.words import Words, per_thousand

Tables = Mapping[str, pd.DataFrame]

KINDS = {"reader": "Readers", "informed": "Informed applicants"}
_NAMED_SIZES = 3
_FATES = {
    "leak too high": "leaked more than the budget",
    "bound too high": "had a bound beyond the budget",
    "ranked lower": "came after the chosen one in the search's order, and so went unjudged",
    "compared": "served only for comparison",
}


def answers(summary: Record) -> Iterator[tuple[str, str]]:
    """The first screen, below the decision: a heading and a few sentences each."""
    if gamed := what_if.gamed_already(summary):
        yield "Gamed already", gamed
    yield "What to do", remedies.next_step(summary)
    if headline.lacks_production_check(summary):
        yield headline.NOT_CHECKED
    is_safe = summary["verdict"] == "safe"
    lines = {
        "Wrong decisions": _wrong_earlier(summary),
        "Breaking point": what_if.breaking_point(summary),
        "Checks that would help": "" if is_safe else what_if.checks(summary),
        "Rows to withdraw": what_if.withdrawals(summary),
        "For scale": headline.context(summary),
        "Taken as verified": headline.verified(summary),
        "Privacy": "" if summary["obstacle"] == "real people" else headline.privacy(summary),
        "How well it explains": headline.match(summary) or "This run did not measure that.",
        "Whom it fails": headline.poor_match(summary),
    }
    yield from ((heading, text) for heading, text in lines.items() if text)


def facts(summary: Record, tables: Tables) -> Iterator[tuple[str, str]]:
    """The rest of what a committee signs."""
    yield "Examples", _examples(summary, tables)
    if "typical" in tables:
        yield "Least typical", _least_typical(summary, tables["typical"])
    yield "Against whom", headline.whom(summary)
    yield "What counts as a lie", _sizes(summary)
    yield "Who is in reach", _in_reach(summary)
    if attacker := summary["attacker"]:
        yield "Who gains most", _who_gains(attacker)


def checks(summary: Record, tables: Tables) -> list[str]:
    """The doubts, which rule out `safe`, come before the notes."""
    lines = list(dict.fromkeys([*summary["doubts"], *summary["notes"]]))
    return [*lines, *page_warnings(summary, tables["release"])]


def match_by_group(summary: Record, match: pd.DataFrame) -> pd.DataFrame:
    """The table, with each decision's match as text: its interval, and a mark for a clear gap."""
    label = Words(summary["data"]).label
    gaps = {(label(x["attribute"]), x["group"], x["decision"]) for x in summary["match_gaps"]}

    def text(row: pd.Series, decision: str) -> str:
        share, lower, upper = row[[decision, f"{decision}_lower", f"{decision}_upper"]]
        mark = "▼ " if (row["attribute"], row["group"], decision) in gaps else ""
        return (
            "\N{EN DASH}" if pd.isna(share) else f"{mark}{share:.0%} ({lower:.0%} to {upper:.0%})"
        )

    columns = {x: match.apply(text, axis=1, decision=x) for x in ("refused", "accepted")}
    return match.assign(**columns)


def passed_over(frontier: pd.DataFrame) -> str:
    """Why releases that explain better than the one that was judged were not taken."""
    if "fate" not in frontier:
        return ""
    own = frontier.loc[frontier["fate"] == "judged", "match"].iloc[0]
    counts = frontier.loc[frontier["match"] > own, "fate"].value_counts()
    parts = [f"{counts[fate]:,} {why}" for fate, why in _FATES.items() if fate in counts]
    return f"Of the marks above the one that was judged, {'; '.join(parts)}." if parts else ""


def _wrong_earlier(summary: Record) -> str:
    if not (count := summary["n_misstated"]["published"]):
        return ""
    return (
        f"The model does not make the decision that {count:,} of the rows published earlier state. "
        "They mislead applicants, so correct or withdraw them."
    )


def _least_typical(summary: Record, typical: pd.DataFrame) -> str:
    row = typical.iloc[0]
    label = Words(summary["data"]).label(row["column"])
    return (
        f"{label} is {row['value']} in {row['examples']:,} of the {row['of']:,} {row['decision']} "
        f"examples, and for {row['share_of_people']:.0%} of {row['decision']} applicants."
    )


def riskiest(tables: Tables, count: int) -> list[str]:
    table = tables.get("riskiest_lies", tables.get("pairs"))
    return [
        f"An applicant {lie['sentence']}. Going by the examples, that takes their chance of "
        f"acceptance from {lie['chance_before']:.0%} to {lie['chance_after']:.0%}."
        for lie in ([] if table is None else table.head(count).to_dict("records"))
    ]


def surprises(summary: Record, tables: Tables) -> Iterator[tuple[str, str]]:
    """What a reader might take for a mistake in this run's certainties."""
    if summary["within_kappa"] and summary["obstacle"] == "leak":
        yield (
            "The release is within kappa, and yet unsafe.",
            "The certainty is that of an applicant with one vague prior, who is far too modest. "
            "Others read the same rows more boldly, and the game counts what they win.",
        )
    curves = [
        table[(table["metric"] == summary["metric"]) & (table["radius"] == summary["radius"])]
        for table in (tables["curve"], tables.get("lies"))
        if table is not None
    ]
    if any((curve["lower"] > curve["upper"].cummin()).any() for curve in curves):
        yield (
            "The curve rises in places.",
            "Withholding examples changes where applicants believe the boundary to be. If that "
            "belief moves onto other applicants, their lies look surer. So each level is measured.",
        )
    taken = tables.get("diagnostics", pd.DataFrame(columns=["sampler", "value"]))
    if ((taken["sampler"] == "retraining") & (taken["value"] < 0.0005)).any():
        yield (
            "A certainty of 0.000 does not mean that nothing leaks.",
            "Retrained models agree with one another. Once their shared boundary has moved off "
            "the real one, none of them rewards a lie that works. Go by the other figures.",
        )
    if summary["lies"] == "any" and summary["data"]["n_pairs"] == 0 and "lies" in tables:
        yield (
            "The table has no boundary pair.",
            "With many columns, hardly any two applicants are nearly alike. Applicants can still "
            "invent values, and the certainty is that of those lies.",
        )


def _examples(summary: Record, tables: Tables) -> str:
    decisions = Words(summary["data"]).decisions(tables["judged"])
    counts = [f"{decisions.count(word):,} {word.lower()}" for word in sorted(set(decisions))]
    split = f": {' and '.join(counts)}" if counts else ""
    n_others = summary["n_explanations"] - summary["n_judged"]
    others = f" Another {n_others:,} were considered." if n_others else ""
    if summary["verdict"] == "safe":
        return f"{len(decisions):,} to publish{split}.{others}"
    return f"{len(decisions):,} were judged{split}.{others} None is released."


def _sizes(summary: Record) -> str:
    if not (sizes := summary["data"]["lie_sizes"]):
        return "No column can be changed within the radius that was set."
    parts, more = sizes[:_NAMED_SIZES], len(sizes) - _NAMED_SIZES
    if more > 0:
        parts.append(f"or the like in {more} more column{'s' if more > 1 else ''}")
    if len(sizes) > 1:
        parts.append("or less of several amounts at once")
    return f"{'; '.join(parts)}."


def _in_reach(summary: Record) -> str:
    data = summary["data"]
    if data["n_refused"] == 0:
        return "Nobody is refused."
    if data["reach"] == "unknown":
        return "That cannot be known: exported scores do not say how an invented lie is decided."
    count, is_sample = f"{data['n_could_flip']:,}", data["n_examined"] < data["n_refused"]
    if data["reach"] == "at least":
        count = f"At least {count}"
    elif is_sample:
        count = f"About {count}"
    parts = [
        f"{count} of the {data['n_refused']:,} refused applicants could be accepted by such a lie."
    ]
    if data["reach"] == "at least":
        parts.append("With a model like this one, the search can miss some.")
    if is_sample:
        parts.append(f"That is scaled up from a random {data['n_examined']:,} of them.")
    return " ".join(parts)


def _who_gains(attacker: Play) -> str:
    tries, wins, without = (per_thousand(attacker[x]) for x in ("tries", "wins", "wins_without"))
    return (
        f"{KINDS[attacker['kind']]} who lie on a chance above {attacker['kappa']:.0%}. Having read "
        f"{attacker['read']}, {tries} in 1,000 try and {wins} get through, against {without} with "
        "no examples."
    )
