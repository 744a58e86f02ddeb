"""All that a version space keeps when it is given more rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsexplore._checks import listing
from vsexplore._runtime import child_seed
from vsexplore.api.version_space.inputs import RowReader, favourable_among
from vsexplore.binding.decisions import Decisions, margins_of
from vsexplore.certainty.sampling import Prior
from vsexplore.certainty.slices import Margins, Slice, borderline_profile, can_vary, telling_columns
from vsexplore.core import Draws, Examples, signed
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation, Scene
from vsexplore.tables.frames import as_frame, find_column, has_names, require_columns

_PROBES = 256


@dataclass(frozen=True, eq=False, kw_only=True)
class Setting:
    prior: Prior
    model: Any
    """None if there is none, or it cannot be asked about new rows."""
    margins_at: Margins | None
    class_reason: str
    table: Examples
    reader: RowReader
    decisions: Decisions
    augmentation: Augmentation
    seed: int

    def labelled(self, given: Any, decisions: Any) -> Examples:
        """By `decisions`, or else by the rows' own column of them, or else by the model."""
        rows = self.reader.rows(given, "rows")
        if decisions is None and has_names(given):
            frame = as_frame(given, "rows")
            column = find_column(frame, self.decisions.column)
            decisions = None if column is None else frame[column]
        if decisions is None and self.model is None and len(rows):
            raise VsexploreError("There is no model to ask about these rows. Give their decisions.")
        margins = np.ones(len(rows))
        if self.model is not None and len(rows):
            margins = margins_of(self.model, rows, "rows")
        if decisions is not None:
            margins = signed(margins, favourable_among(decisions, len(rows), self.decisions))
        return Examples(rows, self.prior.encoding.points(rows), margins)

    def draws(self, known: Examples) -> Draws:
        prior, seed = self.prior, child_seed(self.seed, "version space", len(known))
        scene = Scene(known, self.table, self.model, prior.encoding, prior.device)
        infer = self.augmentation.prepare(scene, child_seed(self.seed, "augmentation"))
        evidence = infer(np.ones(len(known), dtype=bool), None)
        return prior.given(evidence, seed, probes=self._probes(known, seed))

    @property
    def has_a_slice(self) -> bool:
        return len(can_vary(self.prior.encoding, self._values)) >= 2

    def slice(self, columns: Sequence[Hashable] | None, at: Any, size: int) -> Slice:
        encoding = self.prior.encoding
        if at is None:
            profile = borderline_profile(encoding, self.table)
        elif len(given := self.reader.rows(at, "at")) == 1:
            profile = encoding.values(given)[0]
        else:
            raise VsexploreError(f"at must be one row, not {len(given):,}.")
        if columns is None:
            names = telling_columns(encoding, self._values, profile, self.margins_at)
        else:
            names = require_columns(self.table.rows, column_names(columns), "columns")
        allowed = can_vary(encoding, self._values)
        if len(names) != 2 or len(set(names) & set(allowed)) != 2:
            raise VsexploreError(
                f"A slice needs two columns of amounts that vary and that the model reads, not "
                f"{listing(names) or 'none'}. Choose among {listing(allowed, 30) or 'others'}."
            )
        return Slice.of(encoding, self._values, names, profile, size)

    @cached_property
    def _values(self) -> np.ndarray:
        return self.prior.encoding.values(self.table.rows)

    def _probes(self, known: Examples, seed: int) -> np.ndarray:
        """Pairs on which to watch the chains. Half way between two opposite decisions, models
        differ even where the table holds only the labelled rows."""
        rng, points = np.random.default_rng(seed), self.table.points
        sides = [known.points[known.favourable == side] for side in (False, True)]
        ends = [rng.choice(side if len(side) else points, _PROBES) for side in sides]
        return np.stack([rng.choice(points, _PROBES), np.mean(ends, axis=0)], axis=1)
