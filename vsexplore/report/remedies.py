"""What to do next: in plain words for a committee, and by the settings' names for the analyst."""

from vsexplore.report.record import Record

# For each obstacle, the committee's request and the analyst's way to meet it.
_REMEDIES: dict[str | None, tuple[str, str]] = {
    "wrong decisions": (
        "correct or remove those examples, and judge the list again",
        "Correct or remove those rows.",
    ),
    "real people": (
        "replace the examples with blends of ten people, and judge those",
        "",
    ),
    "nobody refused": (
        "check the model's cut-off",
        "Check the favourable label and the cut-off, or use a table with both decisions.",
    ),
    "scores": (
        "run it again with the model itself",
        "Pass the model itself, or export unrounded scores with all the columns that it reads.",
    ),
    "doubt": ("settle that, as “Check before you sign” says, and run it again", ""),
    "known already": (
        "review the rows published earlier, which use up the budget on their own",
        "The rows published earlier use up the budget on their own. Verify more columns, or "
        "withdraw some of those rows.",
    ),
}
_BLEND = (
    "To publish nobody, explore with profiles=vs.Profiles(), or profiles.blend=10 on the command "
    "line; the table privacy names the rows. For public data, or with consent, say "
    "allow_real_rows=True."
)


def next_step(summary: Record) -> str:
    if summary["verdict"] == "safe":
        if not summary["shows_both_decisions"]:
            return (
                "Ask your analyst for a release that shows both decisions, as this explains little."
            )
        return "Read the facts below, and sign. The page release.html can then be published."
    leak = summary["leak"]
    if summary["obstacle"] == "real people" and not (leak and leak["within"]):
        return (
            "Publish nothing yet. Ask your analyst to design a release, of blends of ten people "
            "that keep to the budget."
        )
    if remedy := _REMEDIES.get(summary["obstacle"]):
        return f"Publish nothing yet. Ask your analyst to {remedy[0]}."
    if summary["strategy"] != "designed":
        return (
            "Publish nothing yet. Ask your analyst to design a release, of a few examples chosen "
            "to explain well and leak little."
        )
    text = "Publish nothing yet: no design passes. Ask which more columns could be verified."
    if advice := summary["would_pass"]:
        share = advice["radius"] / summary["radius"]
        text += f" Some design would pass if your checks held lies to {share:.0%} of the size set."
    return text


def for_the_analyst(summary: Record) -> str:
    obstacle, is_designed = summary["obstacle"], summary["strategy"] == "designed"
    parts = [_REMEDIES[obstacle][1]] if obstacle in _REMEDIES else []
    if obstacle == "undecided":
        n_players = summary["data"]["n_examined"]
        parts.append(f"The bound rests on {n_players:,} refused rows, and more may narrow it.")
    # Where nobody in the table has a lie that works, no other release or rule would do better.
    ceiling = summary["tempted"]["ceiling"] if summary["tempted"] else 0
    could_leak_less = obstacle in ("leak", "undecided") and ceiling > 0
    if summary["what_if"] and summary["what_if"]["checks"]:
        parts.append(
            "To confirm the checks, take those columns off mutable, or make them immutable."
        )
    if is_designed and (could_leak_less or obstacle == "known already"):
        parts.append(_no_design(summary))
    elif could_leak_less:
        parts.append("List what can be misreported under mutable, and use strategy=designed.")
    if summary["privacy"]["n_exposed"] and not summary["privacy"]["allow_real_rows"]:
        parts.append(_BLEND)
    if is_designed or could_leak_less:
        parts.append(_declaration(summary))
    return " ".join(filter(None, [*parts, *summary["doubts"]]))


def _no_design(summary: Record) -> str:
    if advice := summary["would_pass"]:
        return (
            f"No design passes at radius {summary['radius']:g}. The largest radius found at which "
            f"one does is {advice['radius']:g}; use it only if your checks catch larger lies."
        )
    return "No design passes, at this radius or a smaller one. Verify more columns."


def _declaration(summary: Record) -> str:
    if not (signs := summary["signs_to_declare"]):
        return ""
    return (
        "No signs are declared, so all that common sense would tell applicants counts against the "
        "examples. Strike from this what is not common knowledge, and pass the rest (on the "
        f"command line, as applicants.signs): applicants=vs.Applicants(signs={signs!r})."
    )
