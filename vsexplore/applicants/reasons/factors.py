"""What a reason can be: a knock-out, a column, or columns that readers cannot tell apart."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from vsexplore._checks import listing
from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError
from vsexplore.tables.spelling import loose


def column_sets(encoding: Encoding) -> list[tuple[Hashable, ...]]:
    """The columns that the model reads, each alone, but for dummies that spell one category."""
    read = [f.name for f in encoding.features if f.width and f.name not in encoding.unread]
    group_of = {name: group.names for group in encoding.dummies for name in group.names}
    sets = (tuple(x for x in group_of.get(name, [name]) if x in read) for name in read)
    return list(dict.fromkeys(sets))


@dataclass(frozen=True, eq=False)
class Factors:
    """The knock-outs come first. They stand for no column, and so never fall short."""

    labels: tuple[str, ...]
    n_rules: int
    members: np.ndarray
    """(factors, features) bool: the columns that each stands for."""
    axes: np.ndarray
    """(factors + 1, dims) bool: the coordinates of each, and last of none."""
    by_text: dict[Hashable, int]
    """The factor that each label and each column's name means, whatever its spelling."""
    merged: frozenset[Hashable]
    """The names that say more than their factor's label does."""

    @classmethod
    def of(cls, encoding: Encoding, rules: Sequence[str]) -> "Factors":
        def label(name: Hashable) -> str:
            return encoding.labels.get(name, str(name))

        sets: dict[str, list[tuple[Hashable, ...]]] = {}
        first_spelling: dict[Hashable, str] = {}  # to a reader, Income and income are one reason
        for names in column_sets(encoding):
            text = " / ".join(dict.fromkeys(map(label, names)))
            sets.setdefault(first_spelling.setdefault(loose(text), text), []).append(names)
        taken = {loose(x) for x in (*sets, *encoding.columns, *encoding.labels.values())}
        if shared := [rule for rule in rules if loose(rule) in taken]:
            raise VsexploreError(
                f"The knock-out {listing(shared)} is called what a column is, so readers could not "
                "tell those two reasons apart. Rename it."
            )
        sets = {**{rule: [] for rule in rules}, **sets}
        members = np.zeros((len(sets), len(encoding.features)), dtype=bool)
        by_text: dict[Hashable, int] = {}
        merged: set[Hashable] = set()
        for factor, own in enumerate(sets.values()):
            for name in (name for names in own for name in names):
                members[factor, encoding.places[name]] = True
                by_text |= dict.fromkeys([loose(name), loose(label(name))], factor)
                merged |= {loose(name)} if len(own) > 1 else set()
        by_label = {loose(text): factor for factor, text in enumerate(sets)}
        axes = np.pad(members, [(0, 1), (0, 0)]).repeat([f.width for f in encoding.features], 1)
        merged -= set(by_label)
        return cls(tuple(sets), len(rules), members, axes, by_text | by_label, frozenset(merged))

    def __len__(self) -> int:
        return len(self.labels)

    def altered(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """(rows, factors + 1, features): each factor in turn at its reference, and then none.
        One argument is a single profile, and the other has one for each row."""
        members = np.vstack([self.members, np.zeros_like(self.members[:1])])
        return np.where(members, reference[..., None, :], values[..., None, :])
