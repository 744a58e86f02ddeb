"""Finding ready-made dummy columns: those of 0 and 1 that together spell one category."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

_LEAST_OVERLAP = 10  # rows that independent columns would share, before sharing none is telling


@dataclass(frozen=True)
class Dummies:
    names: tuple[Hashable, ...]
    """No row has a 1 in two of these."""
    is_complete: bool
    """Whether every row has a 1 in one. If not, one category has no column."""


def find_dummies(flags: Mapping[Hashable, np.ndarray]) -> tuple[Dummies, ...]:
    """`flags` are the table's columns of 0 and 1, as bool."""
    left, groups = sorted(flags, key=lambda name: -flags[name].sum()), []
    while left:
        names = [left.pop(0)]
        covered, overlap = flags[names[0]].copy(), 0.0
        for name in sorted(left, key=lambda name: _stem(name) != _stem(names[0])):
            expected = covered.mean() * flags[name].sum()
            belongs = expected >= _LEAST_OVERLAP or _stem(name) == _stem(names[0])
            if belongs and not (covered & flags[name]).any():
                names.append(name)
                covered, overlap = covered | flags[name], overlap + expected
        if overlap >= _LEAST_OVERLAP or covered.all():
            groups.append(Dummies(tuple(x for x in flags if x in names), bool(covered.all())))
            left = [name for name in left if name not in names]
    return tuple(groups)


def _stem(name: Hashable) -> str:
    return re.split(r"[_=.\[ ]", str(name))[0]
