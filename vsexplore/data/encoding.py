"""A feature space fitted to a table: rows to points, in which distance is Euclidean, and back."""

from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.amounts import among
from vsexplore.data.derived import Derivation, with_inputs
from vsexplore.data.dummies import Dummies
from vsexplore.data.features import Categorical, Ignored, Numeric, category_key, differs, numbers_of
from vsexplore.data.formulas import Columns, Formula
from vsexplore.errors import VsexploreError

__all__ = ["Categorical", "Encoding", "Ignored", "Numeric", "category_key", "numbers_of"]

# A derived column's coordinates are shrunk by this, so they add nothing to any distance. As it is
# a power of two, `stretch` gives them back exactly to whoever needs to see the column.
_FAINT = 2.0**-40


@dataclass(frozen=True)
class Encoding:
    features: tuple[Numeric | Categorical, ...]
    immutable: tuple[Hashable, ...] = ()
    restricted: tuple[Hashable, ...] = ()
    """The columns that a rule speaks of. Without any, `obeys` allows every change."""
    stepped: tuple[Hashable, ...] = ()
    """The columns whose step the user gave."""
    derived: tuple[Derivation, ...] = ()
    """Each after those that it depends on."""
    valid: Formula | None = None
    dummies: tuple[Dummies, ...] = ()
    unread: tuple[Hashable, ...] = ()
    """The columns that only a formula reads. They have distance, but no part in any prior."""
    labels: Mapping[Hashable, str] = field(default_factory=dict)
    is_prior: bool = False

    @property
    def columns(self) -> list[Hashable]:
        return [feature.name for feature in self.features]

    @property
    def dims(self) -> int:
        return sum(feature.width for feature in self.features)

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {feature.name: place for place, feature in enumerate(self.features)}

    @cached_property
    def formulas(self) -> dict[Hashable, Formula]:
        """The formulas of the derived columns that are not ignored."""
        kept = {f.name for f in self.features if f.width}
        return {each.name: each.formula for each in self.derived if each.name in kept}

    @cached_property
    def is_derived(self) -> np.ndarray:
        """(dims,) bool."""
        return self.covering(self.formulas)

    def covering(self, names: Container[Hashable]) -> np.ndarray:
        """(dims,) bool: the coordinates of these columns."""
        widths = [feature.width for feature in self.features]
        return np.repeat([name in names for name in self.columns], widths)

    def label(self, name: Hashable) -> str:
        """What readers call a column. Those that share a label are told apart by their names."""
        label = self.labels.get(name, str(name))
        return f"{label} ({name})" if list(self.labels.values()).count(label) > 1 else label

    @cached_property
    def blocks(self) -> dict[Hashable, slice]:
        """Each column's coordinates."""
        ends = np.cumsum([feature.width for feature in self.features]).tolist()
        return {
            f.name: slice(end - f.width, end) for f, end in zip(self.features, ends, strict=True)
        }

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, features) float64: numbers as they are, and each category's position. It is stored
        by column, as most work on a table goes."""
        return np.array([feature.values(rows[feature.name]) for feature in self.features]).T

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Values as points: (rows, dims) float64."""
        places, axes, offsets, steps = self.plain
        if len(places) == len(self.features):
            points = np.subtract(values, offsets, order="C")
            points /= steps
        else:
            points = np.empty((len(values), self.dims))
            points[:, axes] = (values[:, places] - offsets) / steps
            for place in set(range(len(self.features))).difference(places.tolist()):
                feature = self.features[place]
                points[:, self.blocks[feature.name]] = feature.encode(values[:, place])
        if self.derived or self.unread:
            points *= self._weights
        return points

    @cached_property
    def _weights(self) -> np.ndarray:
        """(dims,): distance does not count a derived column, nor does a prior an unread one."""
        if self.is_prior:
            return np.where(self.covering(self.unread), 0.0, 1.0)
        return np.where(self.is_derived, _FAINT, 1.0)

    @cached_property
    def plain(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The places, axes, offsets and steps of the amounts without codes, to treat together."""
        found = [
            (place, self.blocks[f.name].start, f.offset, f.step)
            for place, f in enumerate(self.features)
            if isinstance(f, Numeric) and not f.codes
        ]
        places, axes, offsets, steps = np.reshape(found, (-1, 4)).T
        return places.astype(np.intp), axes.astype(np.intp), offsets.copy(), steps.copy()

    def rows(self, values: np.ndarray) -> pd.DataFrame:
        columns = zip(self.features, values.T, strict=True)
        return pd.DataFrame({feature.name: feature.column(column) for feature, column in columns})

    def points(self, rows: pd.DataFrame) -> np.ndarray:
        return self.encode(self.values(rows))

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points as rows in original units."""
        points = points / np.where(self._weights > 0, self._weights, 1)
        values = [f.decode(points[:, self.blocks[f.name]]) for f in self.features]
        return self.rows(np.column_stack(values))

    @cached_property
    def prior(self) -> "Encoding":
        """The coordinates of applicants' priors. A step says how far one can lie, which has
        nothing to do with how much one expects the column to matter."""
        features = tuple(replace(f, step=f.unit) for f in self.features)
        return replace(self, features=features, is_prior=True)

    @cached_property
    def stretch(self) -> np.ndarray:
        """(dims,): a point times this is the point in `prior`."""
        return self._steps_in_units * self.prior._weights / self._weights

    @cached_property
    def _steps_in_units(self) -> np.ndarray:
        """(dims,): each coordinate's step, in units of the scale. A code's flag has none."""
        steps = np.ones(self.dims)
        for feature in self.features:
            n_stepped = 1 if isinstance(feature, Numeric) else feature.width
            steps[self.blocks[feature.name]][:n_stepped] = feature.step / feature.unit
        return steps

    def ignoring(self, constants: pd.DataFrame) -> "Encoding":
        """Without coordinates for these columns, whose one row stands for any. Those that a
        formula needs keep their distance."""
        if constants.empty:
            return self
        read = [name for name in self.columns if name not in constants]
        needed = with_inputs([*read, *(self.valid.inputs if self.valid else ())], self.formulas)
        features = tuple(
            f if f.name in needed else Ignored(f.name, constants[f.name], 1.0, original=f)
            for f in self.features
        )
        immutable = tuple(name for name in self.immutable if name in needed)
        unread = tuple(name for name in constants if name in needed)
        return replace(self, features=features, immutable=immutable, unread=unread)

    @cached_property
    def visible(self) -> "Encoding":
        """The encoding of all that the model asks for, the ignored columns included."""
        return replace(self, features=tuple(getattr(f, "original", f) for f in self.features))

    @cached_property
    def published(self) -> list[Hashable]:
        """The columns that the model reads, and those from which they are derived."""
        read = [f.name for f in self.features if f.width and f.name not in self.unread]
        needed = with_inputs(read, self.formulas)
        return [name for name in self.columns if name in needed]

    @cached_property
    def likeness(self) -> np.ndarray:
        """(dims,): a point times this gives the distance by which readers find their nearest
        example. It goes by the scale alone, over the published columns that applicants type."""
        return self._steps_in_units * self.covering(self.published)

    def named(self, values: np.ndarray, names: Iterable[Hashable]) -> Columns:
        """Some columns of `values`, as formulas read them."""
        at = {name: self.places[name] for name in names}
        return {name: np.asarray(self.features[i].column(values[:, i])) for name, i in at.items()}

    def follow(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """`end`, with each derived column worked out again where its inputs differ from those of
        `start`. A change for which there is no such value is not made."""
        if not self.formulas:
            return end
        end = end.copy()
        for each in (each for each in self.derived if each.name in self.formulas):
            place, inputs = self.places[each.name], each.formula.inputs
            at = [self.places[name] for name in inputs]
            moved = differs(start[:, at], end[:, at]).any(axis=1)
            if each.has_own_gaps:
                moved &= ~each.own_gaps(self.named(start, (*inputs, each.name)))
            end[:, place] = start[:, place]
            if moved.any():
                end[moved, place] = each(self.named(end[moved], inputs))
            undefined = np.isinf(end[:, place])
            end[undefined] = start[undefined]
        return end

    def worked_out(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows with all their derived columns worked out, and whether each has such values."""
        values, is_defined = values.copy(), np.ones(len(values), dtype=bool)
        for each in (each for each in self.derived if each.name in self.formulas):
            found = each(self.named(values, each.formula.inputs))
            is_defined &= ~np.isinf(found)
            values[is_defined, self.places[each.name]] = found[is_defined]
        return values, is_defined

    def is_valid(self, values: np.ndarray) -> np.ndarray:
        if self.valid is None:
            return np.ones(len(values), dtype=bool)
        columns = self.named(values, self.valid.inputs)
        amounts = dict(columns)
        for name, column in columns.items():
            if isinstance(feature := self.features[self.places[name]], Numeric):
                amounts[name] = np.where(among(column, feature.codes), np.nan, column)
        return self.valid.truth(columns, amounts) >= 0  # A gap rules nothing out.

    def obeys(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change of values keeps to the stated rules."""
        obeys = self.is_valid(end)
        for each in self.derived:
            if each.has_own_gaps and each.name in self.formulas:
                names = (*each.formula.inputs, each.name)
                obeys &= np.equal(*(each.own_gaps(self.named(x, names)) for x in (start, end)))
        for place, feature in enumerate(self.features):
            if isinstance(feature, Numeric) and feature.name in self.restricted:
                obeys &= feature.obeys(start[:, place], end[:, place])
        return obeys

    def check_nothing_follows(self) -> None:
        if self.formulas:
            raise VsexploreError(
                "An anchor is a ball in which each column moves on its own, which the derived "
                f"{listing(self.formulas)} cannot. Leave out either the anchors or derived."
            )

    def free(self, points: np.ndarray) -> np.ndarray:
        """(rows, dims) bool: the coordinates along which each point can move smoothly."""
        free, held = np.zeros(points.shape, dtype=bool), {*self.immutable, *self.formulas}
        for feature in self.features:
            if isinstance(feature, Numeric) and feature.name not in held:
                block = self.blocks[feature.name]
                free[:, block.start] = (points[:, block][:, 1:] < 0.5).all(axis=1)
        return free

    def cells(self, rows: pd.DataFrame) -> np.ndarray | None:
        """An id for each row, equal where rows agree on every immutable column."""
        if not self.immutable:
            return None
        cells = np.zeros(len(rows), dtype=np.int64)
        for name in self.immutable:
            codes, values = pd.factorize(rows[name], use_na_sentinel=False)
            cells = pd.factorize(cells * len(values) + codes)[0]
        return cells

    def describe(self) -> dict[str, str]:
        """Each column's part in distance, in words."""
        parts = {feature.name: str(feature) for feature in self.features}
        for group in self.dummies:
            for name in group.names:
                parts[name] += f"; one of {len(group.names)} dummy columns that move as one"
        parts |= dict.fromkeys(self.immutable, "immutable: nobody can misreport it")
        for name, formula in self.formulas.items():
            of_inputs = f"a function of {', '.join(map(str, formula.inputs))}"
            parts[name] = f"derived: {formula.source if formula.tree else of_inputs}"
        return {str(name): part for name, part in parts.items()}
