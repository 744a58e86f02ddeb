"""Lies in the table's own units, as a reader would say them."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vsexplore.applicants.one_column import OneColumnLie
from vsexplore.applicants.rules import Rules
from vsexplore.data.derived import with_inputs
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.report.words import joined, shown

_NAMED_CHANGES = 3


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
        f"reports {joined(typed[:_NAMED_CHANGES]) or 'the same figures'}"
        + (f", with {more} smaller change{'s' if more > 1 else ''}" if more > 0 else "")
        + (f", which takes {joined(followed)}" if followed else "")
    )


def lie_sizes(rules: Rules, options: Sequence[OneColumnLie]) -> dict[Hashable, str]:
    """In words, the largest lie in each column that some player can misreport."""
    sizes, encoding = {}, rules.encoding
    moved = {place for option in options for place in option.changed.tolist()}
    for place, feature in enumerate(encoding.features):
        if place not in moved or feature.name in encoding.formulas:
            continue
        own, ways = [option for option in options if place in option.changed], []
        if isinstance(feature, Numeric) and (
            shifts := [x.steps for x in own if x.steps is not None]
        ):
            verb = {1: "overstated", -1: "understated", 0: "over- or understated"}[
                feature.direction
            ]
            most = feature.step * max(np.abs(steps).max() for steps in shifts)
            ways.append(
                f"{verb} by up to {shown(round(most) if feature.whole else float(f'{most:.3g}'))}"
            )
        if any(option.steps is None for option in own):
            has_codes = isinstance(feature, Numeric) and feature.codes
            ways.append(
                "given in place of a gap or code" if has_codes else "changed to another category"
            )
        text = f"{encoding.label(feature.name)} {', or '.join(ways)}"
        followers = [
            x for x in encoding.formulas if feature.name in with_inputs([x], encoding.formulas)
        ]
        if followers:
            text += f" (which moves {joined([encoding.label(x) for x in followers])})"
        sizes[feature.name] = text
    return sizes
