"""What a reason can be: a column, or several that readers cannot tell apart."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from vsexplore.data.encoding import Encoding
from vsexplore.tables.spelling import loose


def column_sets(encoding: Encoding) -> list[tuple[Hashable, ...]]:
    """The columns that the model reads, each alone, but for dummies that spell one category."""
    read = [f.name for f in encoding.features if f.width and f.name not in encoding.unread]
    group_of = {name: group.names for group in encoding.dummies for name in group.names}
    sets = (tuple(x for x in group_of.get(name, [name]) if x in read) for name in read)
    return list(dict.fromkeys(sets))


@dataclass(frozen=True, eq=False)
class Factors:
    labels: tuple[str, ...]
    members: np.ndarray
    """(factors, features) bool: the columns that each stands for."""
    by_text: dict[Hashable, int]
    """The factor that each label and each column's name means, whatever its spelling."""
    merged: frozenset[Hashable]
    """The names that say more than their factor's label does."""

    @classmethod
    def of(cls, encoding: Encoding) -> "Factors":
        def label(name: Hashable) -> str:
            return encoding.labels.get(name, str(name))

        sets: dict[str, list[tuple[Hashable, ...]]] = {}
        first_spelling: dict[Hashable, str] = {}  # to a reader, Income and income are one reason
        for names in column_sets(encoding):
            text = " / ".join(dict.fromkeys(map(label, names)))
            sets.setdefault(first_spelling.setdefault(loose(text), text), []).append(names)
        members = np.zeros((len(sets), len(encoding.features)), dtype=bool)
        by_text: dict[Hashable, int] = {}
        merged: set[Hashable] = set()
        for factor, own in enumerate(sets.values()):
            for name in (name for names in own for name in names):
                members[factor, encoding.places[name]] = True
                by_text |= dict.fromkeys([loose(name), loose(label(name))], factor)
                merged |= {loose(name)} if len(own) > 1 else set()
        by_label = {loose(text): factor for factor, text in enumerate(sets)}
        return cls(tuple(sets), members, by_text | by_label, frozenset(merged - set(by_label)))

    def __len__(self) -> int:
        return len(self.labels)

    def altered(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """(rows, factors + 1, features): each factor in turn at its reference, and then none."""
        members = np.vstack([self.members, np.zeros_like(self.members[:1])])
        return np.where(members, reference, values[:, None])
