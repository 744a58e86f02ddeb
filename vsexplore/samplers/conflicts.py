"""Naming the evidence that leaves no model."""

from collections.abc import Hashable, Iterable, Sequence

from vsexplore._checks import listing
from vsexplore.core import Evidence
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
    culprits, first = [f"rows {listing(labels)}"] * bool(labels), "Check those labels"
    if augmented:
        culprits.append("the points that augmentation adds")
        first = "Use less augmentation"
    fitted = [f"the labels of {' and '.join(culprits)}"] * bool(culprits)
    if evidence.comparisons is not None and (at_fault := list(compared)):
        fitted.append(" and ".join(dict.fromkeys(evidence.comparisons.names[i] for i in at_fault)))
        first = "Correct what applicants are said to know (a sign of None is unknown to them)"
    return EmptyVersionSpaceError(
        f"The version space is empty or flat: no {models} fit {' together with '.join(fitted)} "
        f"with room to spare. {first}, or assume {remedy}.",
        labels,
    )
