"""Lies in the table's own units, as a reader would say them."""

import math

import numpy as np
import pandas as pd

from vsexplore.applicants.rules import Rules
from vsexplore.data.encoding import Encoding, Numeric

_NAMED_CHANGES = 3


def shown(value: object) -> str:
    if pd.isna(value) is True:
        return "missing"
    if not isinstance(value, float | int | np.number) or isinstance(value, bool):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 1e4 else f"{value:,.5g}"


def changes(
    encoding: Encoding, before: pd.DataFrame, after: pd.DataFrame
) -> list[list[tuple[str, str, str]]]:
    """For each lie, each column that it changes with the true and the claimed value, the largest
    change first."""
    shifts = encoding.points(after) - encoding.points(before)
    sizes = np.array(
        [np.linalg.norm(shifts[:, block], axis=1) for block in encoding.blocks.values()]
    )
    return [
        [
            (
                str(encoding.columns[place]),
                shown(before.iloc[row, place]),
                shown(after.iloc[row, place]),
            )
            for place in np.argsort(-own, kind="stable")[: np.count_nonzero(own)]
        ]
        for row, own in enumerate(sizes.T)
    ]


def lie_sentence(change: list[tuple[str, str, str]]) -> str:
    parts = [
        f"{name} as {claimed} instead of {true}" for name, true, claimed in change[:_NAMED_CHANGES]
    ]
    named = " and ".join([", ".join(parts[:-1]), parts[-1]]) if parts[1:] else parts[0]
    more = len(change) - _NAMED_CHANGES
    return f"reports {named}" + f", with {more} smaller change{'s' * (more > 1)}" * (more > 0)


def lie_sizes(rules: Rules, first: list[str]) -> list[str]:
    """The largest lie in each column that allows one. The columns in `first` lead."""
    sizes = {}
    for place, feature in enumerate(rules.encoding.features):
        name = str(feature.name)
        if place in rules.places and isinstance(feature, Numeric):
            most = min(
                rules.radius * feature.step, feature.limits[1] - feature.limits[0] + feature.whole
            )
            most = math.ceil(most * (1 - 1e-9)) - 1 if feature.whole else float(f"{most:.3g}")
            verb = {1: "overstated", -1: "understated", 0: "over- or understated"}[
                feature.direction
            ]
            if most > 0:
                sizes[name] = f"{name} {verb} by up to {shown(most)}"
        if place in rules.switches:
            other = f"{sizes[name]}, or" if name in sizes else name
            kind = "code" if isinstance(feature, Numeric) else "category"
            sizes[name] = f"{other} changed to another {kind}"
    return [sizes[name] for name in dict.fromkeys([*first, *sizes]) if name in sizes]
