"""Whether a release is within kappa, and why, in plain words. They come from the record alone."""

import math
from collections.abc import Iterator, Sequence

from vsexplore._checks import listing
from vsexplore.report.certainty_record import Findings, Ground

_FEW_PAIRS = 20
_SUBJECTS = {
    "max": "the worst {}'s certainty",
    "top5": "the mean certainty of the worst 5% of {}s",
    "mean": "the mean certainty of the {}s",
}
_UNCHECKED_MISFITS = (
    "The sampler keeps models that miss a label, which are no version space, so alone it cannot "
    "show that a release is within kappa. Turn keep_misfits off, or turn on a check that sees all "
    "the evidence."
)


def reason(found: Findings) -> str:
    """The answer to the paper's question, with its figures and what could change it."""
    if found["leak"] is None:
        return _why_no_lies(found)
    asked = found["asked"]
    first, *rest = _answer(found, found["leak"])
    if not asked["invented"]:
        first += (
            f", counting only the {found['n_could_flip']:,} of {found['table']['n_refused']:,} "
            "refused applicants who can copy another row (lies=table)"
        )
    if found["has_unchecked_misfits"]:
        rest.append(_UNCHECKED_MISFITS)
    if asked["returning"] or asked["signs"]:
        n_signs, kind = len(asked["signs"]), "returning" if asked["returning"] else "first-time"
        known = f" who know {n_signs} sign{'s' if n_signs > 1 else ''}" if n_signs else ""
        rest.append(f"This is about {kind} applicants{known}.")
    return " ".join([f"{first}.", *filter(None, rest)])


def notes(found: Findings) -> Iterator[str]:
    """What the table leaves unseen."""
    table, n_could_flip = found["table"], found["n_could_flip"]
    if table["n_pairs"] and (empty := table["radii_without_pairs"]):
        yield f"There is no boundary pair at radius {listing(empty)}, so no curve either."
    if n_could_flip > 0 and max(table["n_pairs"], n_could_flip) < _FEW_PAIRS:
        yield (
            f"The table has only {table['n_pairs']} boundary pair(s) and {n_could_flip} refused "
            "applicant(s) in reach, so it shows little of the boundary. More rows, or a larger "
            "radius, would make the certainties firmer."
        )
    if table["copyable_rows"]:
        yield (
            f"The accepted rows {table['copyable_rows']} are not in the table, but each is within "
            f"{found['asked']['radius']:g} of a refused applicant, who could copy it. Where the "
            "rules allow that, it counts among the lies."
        )


def _answer(found: Findings, leak: Ground) -> list[str]:
    """Sentences, of which the first lacks its full stop."""
    limit, search, n_rows = _limit(found), found["search"], leak["n_released"]
    match found["obstacle"]:
        case None:
            return [
                f"{search['n_kept']:,} of {search['n_candidates']:,} {search['noun']} are kept",
                f"With them, {_figures(found, found['grounds'], 'upper')}, within {limit}.",
            ]
        case "doubt":
            return [f"The figures are within {limit}, but may hide a leak"]
        case "unconfirmed":
            return [
                f"No release was confirmed within {limit}",
                "Take more draws, or add higher levels.",
            ]
        case "draws":
            return [
                f"With {n_rows:,} rows, the {leak['sampler']} sampler's draws cannot be trusted",
                leak["problem"],
            ]
        case "known already":
            return [
                f"{limit} is exceeded before any new row is published",
                f"With {n_rows:,} new rows, {_figures(found, [leak], 'both')}.",
                _cause(found),
                _advice(found) if found["advice"] else "",
            ]
        case "undecided":
            return _undecided(found, leak)
    return _leaks(found, leak)


def _undecided(found: Findings, leak: Ground) -> list[str]:
    """It does not advise withholding more, which can raise the leak as well as lower it."""
    sentences = [
        f"With {leak['n_released']:,} rows published, {_figures(found, [leak], 'both')}",
        f"That does not settle whether it is within {_limit(found)}.",
    ]
    if count := found["n_unsearched"]:
        sentences.append(
            f"Hardly any draw refuses {count:,} of the applicants, who count as certain."
        )
    return [*sentences, "Take more draws (the sampler's n_samples or n_models)."]


def _leaks(found: Findings, leak: Ground) -> list[str]:
    limit, search, figures = _limit(found), found["search"], _figures(found, [leak], "lower")
    if not search["by_levels"]:
        return [
            "These rows teach applicants too much",
            f"With them, {figures}, above {limit}.",
            _cause(found),
            _advice(found),
            "Withhold rows near the boundary, or let explore choose a release.",
        ]
    if found["obstacle"] == "bisection":
        return [
            f"{limit} cannot be reached at any level that bisection visited",
            f"At the best one, {figures}.",
            "The curve need not be monotone, so use search=scan to be sure.",
        ]
    targeted = " or strategy=targeted" if search["could_be_targeted"] else ""
    return [
        f"{limit} cannot be reached at any level",
        f"At the best one, with {search['omitted_pct']:.3g}% withheld, {figures}.",
        _cause(found),
        _advice(found),
        f"Fewer explanations{targeted} may help.",
    ]


def _cause(found: Findings) -> str:
    """How much of a leak is there without the release, if that was measured."""
    if (without := found["leak_without"]) is None:
        return ""
    n_earlier, value = found["table"]["n_earlier"], f"{without['value']:.3f}"
    known = f"the {n_earlier:,} rows published earlier" if n_earlier else "what they know anyway"
    if found["obstacle"] == "known already":
        return f"The cause is {known}: with no new row the figure is already {value}."
    return f"With only {known} the figure is {value}, and the new rows add the rest."


def _advice(found: Findings) -> str:
    if (advice := found["advice"]) is None:
        levels = "higher level or " if found["search"]["has_higher_levels"] else ""
        return f"No {levels}smaller radius was found to pass."
    figure, n_rows = f"{advice['value']:.3f}, at most {advice['upper']:.3f}", advice["n_released"]
    if advice["omitted_pct"] == found["search"]["omitted_pct"]:
        return (
            f"The largest radius found at which these {n_rows:,} rows pass is "
            f"{advice['radius']:g} ({figure}); use it only if your checks catch larger lies."
        )
    level = advice["omitted_pct"]
    return (
        f"Withholding {level:g}% would pass, with {n_rows:,} rows ({figure}): confirm it with "
        f"levels=[{level:g}]."
    )


def _limit(found: Findings) -> str:
    return f"kappa = {found['asked']['kappa']:g}"


def _figure(ground: Ground, bound: str) -> str:
    lower, upper = f"{ground['lower']:.3f}", f"{ground['upper']:.3f}"
    limits = {
        "upper": f"at most {upper}",
        "lower": f"at least {lower}",
        "both": f"between {lower} and {upper}",
    }
    return f"{ground['value']:.3f} ({limits[bound]}) by the {ground['sampler']} sampler"


def _figures(found: Findings, grounds: Sequence[Ground], bound: str) -> str:
    parts = []
    for invented, kind in ((True, "lie"), (False, "boundary pair")):
        if own := [each for each in grounds if each["invented"] == invented]:
            figures = " and ".join(_figure(each, bound) for each in own)
            parts.append(f"{_SUBJECTS[own[0]['metric']].format(kind)} is {figures}")
    return f"at radius {found['asked']['radius']:g}, {', and '.join(parts)}"


def _why_no_lies(found: Findings) -> str:
    table, radius = found["table"], found["asked"]["radius"]
    if table["n_refused"] in (0, table["n_rows"]):
        return (
            f"The model {'refuses' if table['n_refused'] else 'accepts'} every row, so the table "
            "shows no boundary to protect. Check the favourable label and the cut-off, or use a "
            "table with both decisions."
        )
    none = ""
    if found["asked"]["invented"]:
        none = f"No lie within {radius:g} gets a refused applicant accepted. "
    if (nearest := table["nearest_pair"]) is None:
        return none + (
            "No refused row agrees with an accepted one on all the immutable columns, so no radius "
            "gives a boundary pair. Make fewer columns immutable, or use more rows."
        )
    if nearest < radius:
        return none + "No boundary pair keeps to the stated directions and limits. Check those."
    step = 10.0 ** (math.floor(math.log10(nearest)) - 2)
    return none + (
        f"No refused row is within {radius:g} of an accepted one, so there is nothing to measure, "
        f"which is not the same as safe. A radius of {(math.floor(nearest / step) + 1) * step:.3g} "
        "or more would give pairs. Check the scale too, and that every column is a feature."
    )
