"""Naming the evidence that leaves no model."""

from collections.abc import Hashable, Iterable, Sequence

from vsexplore._checks import listing
from vsexplore.core import Comparisons, Evidence, ReasonsOf
from vsexplore.errors import EmptyVersionSpaceError


def conflict(
    evidence: Evidence,
    models: str,
    remedy: str,
    *,
    rows: Iterable[int],
    compared: Iterable[int] = (),
    augmented: bool = False,
) -> EmptyVersionSpaceError:
    """`rows` and `compared` are positions among the released rows and the comparisons. `remedy` is
    the richer class to assume."""
    names: Sequence[Hashable] = list(evidence.names) or range(len(evidence.points))
    labels = [names[position] for position in rows if position < len(names)]
    culprits = [f"rows {listing(labels)}"] if labels else []
    first = "Check those labels"
    if augmented:
        culprits.append("the points that augmentation adds")
        first = "Use less augmentation"
    fitted = [f"the labels of {' and '.join(culprits)}"] if culprits else []
    if evidence.comparisons is not None and (at_fault := list(compared)):
        words, explained = sources_of(evidence.comparisons, at_fault)
        fitted.append(words)
        labels += [row for row in explained if row not in labels]
        first = "Correct what applicants are said to know (a sign of None is unknown to them)"
        if explained:
            first = "Check those reasons, their reference and order, and any signs"
    return EmptyVersionSpaceError(
        f"The version space is empty or flat: no {models} fit {' together with '.join(fitted)} "
        f"with room to spare. {first}, or assume {remedy}.",
        labels,
    )


def sources_of(comparisons: Comparisons, which: Iterable[int]) -> tuple[str, list[Hashable]]:
    """Where these comparisons come from, in words; and the rows whose reasons are among them."""
    names = dict.fromkeys(comparisons.names[position] for position in which)
    rows = [name.row for name in names if isinstance(name, ReasonsOf)]
    words = [name for name in names if isinstance(name, str)]
    if rows:
        words.append(f"the reasons of rows {listing(rows)}")
    return " and ".join(words), rows
