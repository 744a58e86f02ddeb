"""Lies in the table's own units, as a reader would say them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from vsexplore.applicants.rules import Rules
from vsexplore.data.derived import with_inputs
from vsexplore.data.encoding import Encoding, Numeric

_NAMED_CHANGES = 3


def shown(value: object) -> str:
    if pd.isna(value) is True:
        return "missing"
    if not isinstance(value, float | int | np.number) or isinstance(value, bool):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 1e4 else f"{value:,.5g}"


class Change(NamedTuple):
    label: str
    true: str
    claimed: str
    follows: bool
    """The column is derived, so the applicant does not type it."""


def changes(encoding: Encoding, before: pd.DataFrame, after: pd.DataFrame) -> list[list[Change]]:
    """For each lie, each column that it changes: the largest change first, derived ones last."""

    def change(row: int, place: int) -> Change:
        feature = encoding.features[place]
        names = getattr(feature, "special", None) or {}
        true, claimed = (
            f"“{names[x]}”" if names.get(x) else shown(x)
            for x in (before.iloc[row, place], after.iloc[row, place])
        )
        return Change(
            encoding.label(feature.name), true, claimed, feature.name in encoding.formulas
        )

    shifts = encoding.points(after) - encoding.points(before)
    sizes = np.array(
        [np.linalg.norm(shifts[:, block], axis=1) for block in encoding.blocks.values()]
    )
    return [
        [change(row, place) for place in np.argsort(-own, kind="stable")[: np.count_nonzero(own)]]
        for row, own in enumerate(sizes.T)
    ]


def lie_sentence(lie: list[Change]) -> str:
    """What the applicant types, and what follows from it."""
    typed = [f"{x.label} as {x.claimed} instead of {x.true}" for x in lie if not x.follows]
    followed = [f"{x.label} from {x.true} to {x.claimed}" for x in lie if x.follows]
    more = len(typed) - _NAMED_CHANGES
    return (
        f"reports {_joined(typed[:_NAMED_CHANGES]) or 'the same figures'}"
        + f", with {more} smaller change{'s' * (more > 1)}" * (more > 0)
        + f", which takes {_joined(followed)}" * bool(followed)
    )


def _joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if parts[1:] else parts)


def lie_sizes(rules: Rules, first: list[str]) -> list[str]:
    """The largest lie in each column that allows one. The columns labelled in `first` lead."""
    sizes, encoding = {}, rules.encoding
    for place, feature in enumerate(encoding.features):
        name = encoding.label(feature.name)
        if place in rules.places and isinstance(feature, Numeric):
            verb = {1: "overstated", -1: "understated", 0: "over- or understated"}[
                feature.direction
            ]
            if (most := _largest_shift(feature, rules.radius)) > 0:
                sizes[name] = f"{name} {verb} by up to {shown(most)}"
        if place in rules.switches:
            other = f"{sizes[name]}, or" if name in sizes else name
            kind = "code" if isinstance(feature, Numeric) and feature.codes else "category"
            sizes[name] = f"{other} changed to another {kind}"
        followers = [
            encoding.label(each)
            for each in encoding.formulas
            if feature.name in with_inputs([each], encoding.formulas)
        ]
        if followers and name in sizes:
            sizes[name] += f" (which moves {_joined(followers)})"
    return [sizes[name] for name in dict.fromkeys([*first, *sizes]) if name in sizes]


def _largest_shift(feature: Numeric, radius: float) -> float:
    most = min(radius * feature.step, feature.limits[1] - feature.limits[0] + feature.whole)
    if feature.allowed:
        allowed = np.array(feature.allowed)
        furthest = np.searchsorted(allowed, allowed + radius * feature.step) - 1
        return float((allowed[furthest] - allowed).max())
    return math.ceil(most * (1 - 1e-9)) - 1 if feature.whole else float(f"{most:.3g}")
