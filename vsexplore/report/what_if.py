"""What would change the answer, in plain words. A text is empty where there is nothing to say."""

from collections.abc import Sequence

from vsexplore.report.record import Record
from vsexplore.report.what_if_record import Replay
from vsexplore.report.words import Words, joined, per_thousand

MAY_BE_REMEMBERED = (
    "What was public may be remembered or copied, so withdrawing a row does not take it back."
)
_NAMED_ROWS = 10


def gamed_already(summary: Record) -> str:
    """For a model that applicants can game with no release at all."""
    counts, answers = summary["tempted"], summary["what_if"]
    if counts is None or not counts["without"] or counts["without"] < 1:
        return ""
    parts = [
        f"Even with no examples, {per_thousand(counts['without'])} of every 1,000 refused "
        "applicants get through by a lie. Publishing nothing does not stop that."
    ]
    if counts["without"] > counts["added"]:
        parts.append("It is more than the examples add, and so the more urgent finding.")
    if answers and (best := answers["best_check"]) and best["without"] < counts["without"] - 0.5:
        label = Words(summary["data"]).label(best["column"])
        parts.append(f"Verifying {label} would cut it to {per_thousand(best['without'])}.")
    return " ".join(parts)


def breaking_point(summary: Record) -> str:
    if (answers := summary["what_if"]) is None or answers["n_open"] == 0:
        return ""
    holds, fails = answers["holds"], answers["fails"]
    parts = []
    if holds:
        parts.append(f"The examples keep to the budget with lies up to {_size(holds, summary)}.")
    if holds and fails:
        parts.append(f"They do not pass at {_size(fails, summary)} ({_adds(fails)}).")
    elif holds:
        parts.append("No larger lies were tried.")
    elif fails:
        parts.append(
            "The examples do not pass even with the smallest lies that were tried, "
            f"{_size(fails, summary)} ({_adds(fails)})."
        )
    if smaller := answers["fails_below"]:
        parts.append(
            f"Smaller lies can leak more, and they do not pass at {_size(smaller, summary)} "
            f"({_adds(smaller)})."
        )
    if bolder := answers["fails_if_bolder"]:
        parts.append(
            f"They would not pass if applicants lied on a chance as low as {bolder['kappa']:.0%} "
            f"({_adds(bolder)})."
        )
    return " ".join(parts)


def _size(at: Replay, summary: Record) -> str:
    share = at["radius"] / summary["radius"]
    size = "the size that was set" if share == 1 else f"{share:.0%} of the size that was set"
    return f"{size}, such as {at['lie']}"


def _adds(at: Replay) -> str:
    return f"they then add {per_thousand(at['added'])}, and at most {per_thousand(at['upper'])}"


def checks(summary: Record) -> str:
    """The fewest checks under which the release passes, and the design that explains best."""
    answers, leak = summary["what_if"], summary["leak"]
    if answers is None or leak is None or answers["n_open"] == 0:
        return ""
    parts = []
    if own := answers["checks"]:
        named = _named(own["columns"], summary)
        parts.append(
            f"These examples would keep to the budget if you verified {named}. They would then add "
            f"{per_thousand(own['added'])}, and at most {per_thousand(own['upper'])}."
        )
    elif not leak["within"]:
        parts.append("No checks were found that show these examples to keep to the budget.")
    if (best := answers["checks_for_best"]) and best["match"] is not None:
        condition = f"if you verified {_named(best['columns'], summary)}"
        if own and set(own["columns"]) <= set(best["columns"]):
            more = [name for name in best["columns"] if name not in own["columns"]]
            condition = f"if you also verified {_named(more, summary)}" if more else "then too"
        parts.append(
            f"The design that explains best, with {best['n_rows']:,} examples and a match of "
            f"{best['match']:.0%}, would pass {condition}."
        )
    return " ".join(parts)


def _named(columns: Sequence[str], summary: Record) -> str:
    labels = [Words(summary["data"]).label(name) for name in columns]
    answers = summary["what_if"]
    if answers and len(labels) == answers["n_open"]:
        return f"all that can be misreported, which is {joined(labels)}"
    return joined(labels) if len(labels) <= 3 else f"{len(labels)} columns: {joined(labels)}"


def withdrawals(summary: Record) -> str:
    if (answers := summary["what_if"]) is None or (found := answers["withdraw"]) is None:
        return ""
    n_left = summary["n_published_earlier"] - len(found["rows"])
    if n_left == 0:
        text = "Withdraw all the earlier rows, as no part of them was found to keep to the budget."
    else:
        text = (
            f"Of the earlier rows, withdraw {_numbers(found['rows'])}. The other {n_left:,} would "
            f"add {per_thousand(found['added'])} on their own, and at most "
            f"{per_thousand(found['upper'])}."
        )
    return f"{text} {MAY_BE_REMEMBERED}"


def _numbers(rows: Sequence[int]) -> str:
    if len(rows) > _NAMED_ROWS:
        return f"the {len(rows):,} that the table of withdrawals marks"
    return f"number{'s' if len(rows) > 1 else ''} {joined([str(row) for row in sorted(rows)])}"
