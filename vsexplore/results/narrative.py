"""What the report says in plain words. It reads a run's summary and tables alone."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from vsexplore.results import headline, remedies
from vsexplore.results.headline import Summary, points
from vsexplore.results.words import Words

Tables = Mapping[str, pd.DataFrame]

_NAMED_SIZES = 3


def answers(summary: Summary, tables: Tables) -> Iterator[tuple[str, str]]:
    """The first screen, below the decision: a heading and a few sentences each."""
    yield "What to do", remedies.next_step(summary)
    if wrong := _misstated(summary):
        yield "Wrong decisions", wrong
    yield "Against whom", headline.whom(summary)
    yield "What it adds", headline.added(summary) + _more_successes(summary, tables)
    yield "How well it explains", headline.match(summary) or "This run did not measure that."


def facts(summary: Summary, tables: Tables) -> Iterator[tuple[str, str]]:
    """The rest of what a committee signs."""
    yield "Examples", _examples(summary, tables)
    copies = " It must land on another applicant's figures." * (summary["lies"] != "any")
    yield "What counts as a lie", _sizes(summary) + copies
    if summary["data"]["n_could_flip"] is not None:
        yield "Who is in reach", _in_reach(summary)
    if lies := riskiest(summary, tables, 1):
        yield "The best lie", f"{lies[0]} {_which_lies_count(summary)}"
    yield "Who would succeed", _successes(summary, tables)
    if privacy := _privacy(summary):
        yield "Privacy", privacy


def checks(summary: Summary, tables: Tables) -> list[str]:
    """The doubts, which rule out `safe`, come before the notes."""
    lines = list(dict.fromkeys([*summary["doubts"], *summary["notes"]]))
    if unnamed := Words(summary["data"]).unnamed_codes(tables["release"]):
        lines.append(
            f"The public page has no name for a special code of {', '.join(unnamed)}. Name each "
            "under special, as in {-9: 'no record'}."
        )
    return lines


def riskiest(summary: Summary, tables: Tables, count: int) -> list[str]:
    table = tables.get("riskiest_lies", tables.get("pairs"))
    sentences = []
    for lie in [] if table is None else table.head(count).to_dict("records"):
        odds = f"by {points(round(lie['value'], 2))}"
        if "chance_before" in lie:
            odds = f"from {lie['chance_before']:.0%} to {lie['chance_after']:.0%}"
        told = lie.get("sentence") or f"changes {lie['change']}"
        sentences.append(
            f"{_liar(lie, summary)} {told}. Going by the examples, that takes their chance of "
            f"acceptance {odds}."
        )
    return sentences


def played(summary: Summary, tables: Tables) -> pd.DataFrame | None:
    """The gaming table's lines for everyone, scaled to all the refused. None if nobody played, or
    if nobody can say which lies work."""
    if "gaming" not in tables or not headline.is_reach_known(summary):
        return None
    data, rows = (
        summary["data"],
        tables["gaming"].query("attribute == 'all' and group == 'everyone'"),
    )
    scale = data["n_refused"] / rows["simulated"]
    tried, flipped = ((rows[count] * scale).round() for count in ("tried", "flipped"))
    if data["reach"] == "exact":  # by chance, a sample can suggest more than are in reach
        flipped = flipped.clip(upper=data["n_could_flip"])
    return rows.assign(tried=tried, flipped=flipped)


def surprises(summary: Summary, tables: Tables) -> Iterator[tuple[str, str]]:
    """What in this run a reader might take for a mistake."""
    curves = [
        table[(table["metric"] == summary["metric"]) & (table["radius"] == summary["radius"])]
        for table in (tables["curve"], tables.get("lies"))
        if table is not None
    ]
    rises = any((curve["lower"] > curve["upper"].cummin()).any() for curve in curves)
    if rises and summary.get("strategy") != "designed":
        yield (
            "The curve rises in places.",
            (
                "Withholding examples changes where applicants believe the boundary to be. If that "
                "belief moves onto other applicants, their lies look surer. So each level is "
                "measured."
            ),
        )
    taken = tables.get("diagnostics", pd.DataFrame(columns=["sampler", "value"]))
    if ((taken["sampler"] == "retraining") & (taken["value"] < 0.0005)).any():
        yield (
            "A certainty of 0.000 does not mean that nothing leaks.",
            (
                "Retrained models agree with one another. Once their shared boundary has moved off "
                "the real one, none of them rewards a lie that works. Go by the other figures."
            ),
        )
    if summary["verdict"] == "safe" and (tried := _count(summary, tables, "cautious", "tried")[0]):
        why = "The limit is on the lies that work."
        if headline.has_budget(summary):
            why = "The budget also allows some lies that work, and any that tempt anyway."
        elif summary["metric"] != "max":
            why = "The limit is on an average, so single lies may exceed it."
        yield (
            f"{tried:,.0f} cautious applicant(s) lie, although the release is safe.",
            (f"The examples can make a lie look sure that the model would refuse. {why}"),
        )
    with_examples, without = _count(summary, tables, "refitter", "flipped")
    if (without or 0) > (with_examples or 0):
        yield (
            "Fewer get through with the examples than with none.",
            "Those who follow the examples alone can do worse than common sense. Nothing stops "
            "them from using common sense instead, so the examples are no protection.",
        )
    found_no_pair = summary["data"]["n_pairs"] == 0 and not headline.has_budget(summary)
    if summary["lies"] == "any" and found_no_pair and "lies" in tables:
        yield (
            "The table has no boundary pair.",
            (
                "With many columns, hardly any two applicants are nearly alike. Applicants can "
                "still invent values, and the verdict rests on those lies."
            ),
        )


def _misstated(summary: Summary) -> str:
    """What the decision itself does not say already."""
    n_new, n_earlier = (summary["n_misstated"][key] for key in ("release", "published"))
    which = [f"{n_new:,} of the examples"] * bool(n_new and summary["verdict"] != "safe")
    which += [f"{n_earlier:,} of the rows published earlier"] * bool(n_earlier)
    return (
        f"The model does not make the decision that {' and '.join(which)} state. They mislead "
        "applicants, so correct or withdraw them."
    ) * bool(which)


def _examples(summary: Summary, tables: Tables) -> str:
    is_safe, n_withheld = summary["verdict"] == "safe", len(tables["withheld"])
    decisions = Words(summary["data"]).decisions(tables["release" if is_safe else "withheld"])
    counts = [f"{decisions.count(word):,} {word.lower()}" for word in sorted(set(decisions))]
    split = f": {' and '.join(counts)}" * bool(counts)
    if not is_safe:
        which = headline.which_were_judged(summary)
        judged = f" The figures are for the {summary['n_judged']:,} {which}."
        judged *= summary["n_judged"] < n_withheld
        return f"{n_withheld:,} were considered{split}. None is released.{judged}"
    state = "passed" if headline.flaw(summary) else "to publish"
    others = f" Another {n_withheld:,} are withheld." * bool(n_withheld)
    return f"{len(decisions):,} {state}{split}.{others}"


def _sizes(summary: Summary) -> str:
    sizes = summary["data"]["lie_sizes"]
    if sizes is None:
        return f"A change of less than {summary['radius']:g} steps, as listed under Record."
    if not sizes:
        return "No column can be changed within the radius that was set."
    more = len(sizes) - _NAMED_SIZES
    rest = f"; or the like in {more} more column{'s' * (more > 1)}" * (more > 0)
    return (
        "; ".join(sizes[:_NAMED_SIZES])
        + rest
        + "; or less of several at once" * (len(sizes) > 1)
        + "."
    )


def _in_reach(summary: Summary) -> str:
    data = summary["data"]
    if not headline.is_reach_known(summary):
        return "That cannot be known: exported scores do not say how an invented lie is decided."
    about = "About " * (data["n_examined"] < data["n_refused"])
    return (
        f"{'At least ' if data['reach'] == 'at least' else about}{data['n_could_flip']:,} of the "
        f"{data['n_refused']:,} refused applicants could be accepted by such a lie."
        + " With a model like this one, the search can miss some." * (data["reach"] == "at least")
        + _from_a_sample(data["n_examined"], data["n_refused"])
    )


def _liar(lie: Mapping[str, Any], summary: Summary) -> str:
    """A lie can also start from an example that is nobody's row. Older runs do not say which do."""
    row = lie["refused_row"]
    is_blend = row.startswith("profile ") and (summary["privacy"] or {}).get("blend", 1) > 1
    if lie.get("in_table", not is_blend):
        return f"The applicant in row {row}"
    return f"Someone like the {'blended ' * is_blend}example “{row}”"


def _which_lies_count(summary: Summary) -> str:
    if not headline.is_reach_known(summary):
        return "Whether it would work cannot be known."
    allowed = ""
    if summary["verdict"] == "safe" and headline.has_budget(summary):
        allowed = " A budget allows some lies above the limit."
    elif summary["verdict"] == "safe" and summary["lie_metric"] != "max":
        allowed = " The limit is on an average, so one lie may exceed it."
    return f"Only lies that work are counted: others may look surer, and fail.{allowed}"


def _count(summary: Summary, tables: Tables, kind: str, column: str) -> list[float | None]:
    """For one kind of applicant: with the last release that was played, and with none."""
    if (rows := played(summary, tables)) is None:
        return [None, None]
    counts = rows[rows["applicant"] == kind].set_index("release")[column]
    return [counts.get(release) for release in rows["release"].unique()[-2:]]


def _more_successes(summary: Summary, tables: Tables) -> str:
    """A verdict limits what applicants believe. What they could do belongs beside it."""
    with_examples, without = _count(summary, tables, "refitter", "flipped")
    if with_examples is None or without is None or not _was_played(summary):
        return ""
    more = with_examples - without
    return (
        f" If all {summary['data']['n_refused']:,} lied regardless, about {more:,.0f} more would "
        "get through than without these examples."
    ) * int(more > 0)


def _was_played(summary: Summary) -> bool:
    """Where a search finds no safe release, gaming is played out against all the candidates."""
    return summary["task"] == "audit" or summary["verdict"] == "safe"


def _successes(summary: Summary, tables: Tables) -> str:
    if not headline.is_reach_known(summary):
        return "That cannot be known either, without the model itself."
    if (rows := played(summary, tables)) is None:
        return "This was not simulated."
    n_refused, n_simulated = summary["data"]["n_refused"], rows["simulated"].iloc[0]
    lucky, guessing, cautious = (
        _count(summary, tables, kind, "flipped") for kind in ("refitter", "guesser", "cautious")
    )
    n_candidates = summary["n_explanations"]
    shown = "these examples" if _was_played(summary) else f"all {n_candidates:,} candidates"
    n_earlier = summary["n_published_earlier"]
    none = f"only the {n_earlier:,} published earlier" if n_earlier else "none"
    text = (
        f"If all {n_refused:,} refused applicants tried their luck, "
        f"{'about ' * int(n_simulated < n_refused)}{lucky[0]:,.0f} would get through with {shown} "
        f"and {lucky[1]:,.0f} with {none}"
    )
    if guessing[1] is not None:
        plain = "without it" if n_earlier else "if they only guess"
        text += f", going by common sense ({guessing[1]:,.0f} {plain})"
    if None not in cautious:
        text += (
            f". If they lied only on odds above the limit, {cautious[0]:,.0f} would with the "
            f"examples and {cautious[1]:,.0f} without"
        )
    return f"{text}.{_from_a_sample(n_simulated, n_refused)}"


def _privacy(summary: Summary) -> str:
    if (privacy := summary["privacy"]) is None:
        return "The examples are real people's rows. Their privacy was not measured."
    if privacy["blend"] > 1:
        return (
            f"Each example blends at least {privacy['blend']:,} applicants, and "
            f"{privacy['n_unique'] or 'none'} is one person's own row."
        )
    caution = (
        " They are real people's rows, and the verdict says nothing of their privacy. Your analyst "
        "can blend each from several people instead."
    )
    return (
        f"{privacy['n_unique']:,} of the {privacy['n_rows']:,} examples judged are each exactly "
        f"one applicant.{caution * bool(privacy['n_real'])}"
    ) * bool(privacy["n_rows"])


def _from_a_sample(n_examined: int, n_refused: int) -> str:
    return f" That is scaled up from a random {n_examined:,} of them." * int(n_examined < n_refused)
