"""What the report says in plain words. It reads a run's summary and tables alone, and older
runs lack some of both."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from vsexplore.results import headline
from vsexplore.results.headline import Summary, points

Tables = Mapping[str, pd.DataFrame]

_NAMED_SIZES = 3


def facts(summary: Summary, tables: Tables) -> Iterator[tuple[str, str]]:
    """The first screen: a heading and a sentence each."""
    data = summary["data"]
    if advice := summary.get("would_pass"):
        yield "What would pass", _advice(advice, summary["radius"])
    if "applicants" in summary:
        yield "Whom this covers", headline.whom(summary)
    yield "Examples", _examples(summary, tables)
    if "match" in summary and (match := headline.match(summary)):
        which = "" if summary["verdict"] == "safe" else "This is of the release that was judged. "
        yield "How well they explain", which * (summary["task"] == "explore") + match
    if summary.get("strategy") == "designed" and summary["verdict"] == "unsafe":
        yield "Why none passes", summary["reason"]
    yield "What counts as a lie", _sizes(summary)
    if "n_could_flip" in data:
        reach = (
            "have a lie to tell"
            if "all count as accepted" in " ".join(summary["assumptions"])
            else "could be accepted by such a lie"
        )
        yield (
            "Who is in reach",
            f"{data['n_could_flip']:,} of the {data['n_refused']:,} refused applicants {reach}."
            + _from_a_sample(data.get("n_examined", data["n_refused"]), data["n_refused"]),
        )
    if summary.get("tempted"):
        yield "Who is tempted", headline.tempted(summary)
    if lies := riskiest(tables, 1):
        shown_for = summary.get("lies_shown_for") or summary["pairs_shown_for"]
        known = (
            ""
            if summary["verdict"] == "safe"
            else f"With {shown_for['n_released']:,} examples published: "
        )
        yield "The best lie", known + (lies[0][0].lower() + lies[0][1:] if known else lies[0])
    yield "Who would succeed", _successes(summary, tables)
    if (privacy := summary.get("privacy")) is None:
        yield "Privacy", "The examples are real people's rows. Their privacy was not measured."
    elif privacy["blend"] > 1:
        yield (
            "Privacy",
            f"Each example blends at least {privacy['blend']:,} applicants, and "
            f"{privacy['n_unique'] or 'none'} is one person's own row.",
        )
    elif privacy["n_rows"]:
        advice = " They are real people's rows: publish blended profiles instead." * bool(
            privacy["n_real"]
        )
        yield (
            "Privacy",
            f"{privacy['n_unique']:,} of the {privacy['n_rows']:,} examples judged are each "
            f"exactly one applicant.{advice}",
        )


def riskiest(tables: Tables, count: int) -> list[str]:
    table = tables.get("riskiest_lies", tables.get("pairs"))
    sentences = []
    for lie in [] if table is None else table.head(count).to_dict("records"):
        odds = f"by {points(round(lie['value'], 2))}"
        if "chance_before" in lie:
            odds = f"from {lie['chance_before']:.0%} to {lie['chance_after']:.0%}"
        told = lie.get("sentence") or f"changes {lie['change']}"
        sentences.append(
            f"The applicant in row {lie['refused_row']} {told}. Going by the examples, that takes "
            f"their chance of acceptance {odds}."
        )
    return sentences


def surprises(summary: Summary, tables: Tables) -> Iterator[tuple[str, str]]:
    """What in this run a reader might take for a mistake."""
    curves = [
        table[(table["metric"] == summary["metric"]) & (table["radius"] == summary["radius"])]
        for table in (tables["curve"], tables.get("lies"))
        if table is not None
    ]
    if any((curve["lower"] > curve["upper"].cummin()).any() for curve in curves):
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
    played = _played(tables)
    if summary["verdict"] == "safe" and (
        tried := played.get(("with", "cautious"), {}).get("tried")
    ):
        why = "The limit is on the lies that work."
        if headline.has_budget(summary):
            why = "The budget also allows some lies that work, and any that tempt anyway."
        elif summary["metric"] != "max":
            why = "The limit is on an average, so single lies may exceed it."
        yield (
            f"{tried:,} cautious applicant(s) lie, although the release is safe.",
            (f"The examples can make a lie look sure that the model would refuse. {why}"),
        )
    found_no_pair = summary["data"]["n_pairs"] == 0 and not headline.has_budget(summary)
    if summary.get("lies") == "any" and found_no_pair and "lies" in tables:
        yield (
            "The table has no boundary pair.",
            (
                "With many columns, hardly any two applicants are nearly alike. Applicants can "
                "still invent values, and the verdict rests on those lies."
            ),
        )


def _advice(advice: Mapping[str, Any], radius: float) -> str:
    n_rows, share = advice["n_released"], advice["radius"] / radius
    if share < 1:
        way = f"{n_rows:,} examples, if your checks held lies to {share:.0%} of the size below"
    else:
        way = f"Withholding {advice['omitted_pct']:g}% of the examples, which leaves {n_rows:,}"
    return f"{way}. Confirm that in a new run."


def _examples(summary: Summary, tables: Tables) -> str:
    safe, column = summary["verdict"] == "safe", tables["release"].columns[-1]
    rows = tables["release" if safe else "withheld"]
    counts = (
        " and ".join(f"{n:,} {word}" for word, n in rows[column].value_counts().items()) or "none"
    )
    if not safe:
        return f"{len(rows):,} were considered, by decision {counts}. None is released."
    withheld = len(tables["withheld"])
    return (
        f"{len(rows):,} to publish, by decision {counts}."
        + f" Another {withheld:,} are withheld." * bool(withheld)
    )


def _sizes(summary: Summary) -> str:
    sizes = summary["data"].get("lie_sizes")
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


def _played(tables: Tables) -> dict[tuple[str, str], dict[str, Any]]:
    """Everyone's counts, by "with" or "without" the release and by kind of applicant."""
    if "gaming" not in tables:
        return {}
    everyone = tables["gaming"].query("attribute == 'all' and group == 'everyone'")
    releases = list(everyone["release"].unique())
    sides = {releases[-2]: "with", releases[-1]: "without"}
    return {
        (sides[row["release"]], row["applicant"]): row
        for row in everyone.to_dict("records")
        if row["release"] in sides
    }


def _successes(summary: Summary, tables: Tables) -> str:
    if not (played := _played(tables)):
        return "This was not simulated."
    first, n_refused = played["with", "refitter"], summary["data"]["n_refused"]

    def count(side: str, kind: str) -> str:
        return f"{played[side, kind]['flipped'] * n_refused / first['simulated']:,.0f}"

    published = "all the examples" if first["release"] == "all explanations" else "this release"
    sentence = (
        f"If all {n_refused:,} refused applicants tried their luck, {count('with', 'refitter')} "
        f"would get through with {published} and {count('without', 'refitter')} with none"
    )
    if ("without", "guesser") in played:
        sentence += (
            ", if common sense tells them which way the main columns count "
            f"({count('without', 'guesser')} if they only guess)"
        )
    sentence += "."
    if ("with", "cautious") in played and ("without", "cautious") in played:
        sentence += (
            f" If they lied only on odds above the limit, it would be {count('with', 'cautious')} "
            f"and {count('without', 'cautious')}."
        )
    return sentence + _from_a_sample(first["simulated"], n_refused)


def _from_a_sample(n_examined: int, n_refused: int) -> str:
    return f" That is scaled up from a random {n_examined:,} of them." * (n_examined < n_refused)
