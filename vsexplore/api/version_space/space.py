"""The models that fit some labelled rows, and what they say of other rows."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_flag, listing
from vsexplore._runtime import child_seed
from vsexplore.api.version_space.draws import model_of
from vsexplore.api.version_space.inputs import RowReader, favourable_among
from vsexplore.binding.decisions import Decisions, margins_of
from vsexplore.certainty.bounds import RISK, share_limits
from vsexplore.certainty.sampling import Prior
from vsexplore.certainty.slices import Margins, Slice, borderline_profile, can_vary, telling_columns
from vsexplore.certainty.votes import Votes
from vsexplore.core import Diagnostics, Draws, Examples, signed
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.augmentation import Augmentation, Scene
from vsexplore.tables.frames import as_frame, find_column, has_names, require_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROBES = 256
_POINTS_AT_ONCE = 2048
_GRID = 81

Bounded = np.ndarray | tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class Setting:
    """All that a version space keeps when it is given more rows."""

    prior: Prior
    model: Any
    """None if there is none, or it cannot be asked about new rows."""
    margins_at: Margins | None
    table: Examples
    decisions: Decisions
    augmentation: Augmentation
    seed: int

    @cached_property
    def reader(self) -> RowReader:
        return RowReader(self.prior.encoding, self.table.rows)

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


class VersionSpace:
    """A sample of the models that fit some labelled rows. `vs.version_space` makes one.

    Points are in original units: a DataFrame, an array or a tensor, or one row. `len` counts the
    draws, and `V[i]` is one of them as a model, whose `margin` gives its scores. For a network or
    a linear class it is a torch module.
    """

    def __init__(self, setting: Setting, known: Examples) -> None:
        self._setting, self._known = setting, known
        self._points = setting.reader.points
        self._draws = _sampled(setting, known)
        if self.diagnostics.n_draws == 0:
            raise VsexploreError(
                self.diagnostics.problem or "The sampler found no model that fits."
            )
        if self.diagnostics.problem:
            warnings.warn(self.diagnostics.problem, VsexploreWarning, stacklevel=3)

    @property
    def diagnostics(self) -> Diagnostics:
        """How far the draws can be trusted. Its `problem` is empty if they pass."""
        return self._draws.diagnostics

    def __len__(self) -> int:
        return self.diagnostics.n_draws

    def __getitem__(self, place: int) -> Any:
        if not isinstance(place, Integral):
            raise TypeError(f"A version space takes the number of one draw, not {place!r}.")
        model_class, place = self._setting.prior.model_class, range(len(self))[place]
        return model_of(self._draws, place, self._setting.reader, model_class)

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def votes(self, points: Any) -> np.ndarray:
        """(points, draws): whether each draw accepts each point."""
        return np.vstack([self._draws.accepts(part) for part in _parts(self._points(points))])

    def scores(self, points: Any) -> np.ndarray:
        """(points, draws): 0 or more where a draw accepts. Clones give only 1 and -1."""
        return np.vstack([self._draws.scored(part) for part in _parts(self._points(points))])

    def rho(self, points: Any, *, bounds: bool = False) -> Bounded:
        """The share of the models that accept each point. With `bounds`, that share and its lower
        and upper limits, which hold for any one point with 95% confidence."""
        shares = Votes.cast(self._draws, self._points(points)).accepting() / len(self)
        if not check_flag("bounds", bounds):
            return shares
        return shares, *share_limits(shares, self.diagnostics.ess, 1, RISK)

    def pi(self, points: Any, lies: Any, *, bounds: bool = False) -> Bounded:
        """The certainty of each lie: `rho` there, less `rho` at the point in the same row."""
        truths, told = self._points(points), self._points(lies, "lies")
        if len(truths) != len(told):
            raise VsexploreError(
                f"There are {len(truths):,} points and {len(told):,} lies. Give a lie for each."
            )
        votes = Votes.cast(self._draws, truths) + Votes.cast(self._draws, told, truths=truths)
        before, after = np.arange(2 * len(told), dtype=np.int32).reshape(2, -1)
        accepting, both = votes.accepting(), votes.accepting_both(before, after)
        gain, loss = (accepting[after] - both) / len(self), (accepting[before] - both) / len(self)
        if not check_flag("bounds", bounds):
            return gain - loss
        least, most = share_limits(np.array([gain, loss]), self.diagnostics.ess, 2, RISK)
        return gain - loss, least[0] - most[1], most[0] - least[1]

    def given(self, rows: Any, decisions: Any = None) -> "VersionSpace":
        """A new version space, of the models that also fit these rows."""
        return VersionSpace(self._setting, self._known + self._setting.labelled(rows, decisions))

    def multiplicity(self, points: Any) -> dict[str, float]:
        """`ambiguity`, the share of the points that some draw decides otherwise than a baseline,
        and `discrepancy`, the largest share that any one draw does (Marx, Calmon & Ustun 2020).

        The baseline is the real model if that fits the rows, and otherwise the draws' majority.
        More draws can only raise both figures.
        """
        rows, setting = self._setting.reader.rows(points, "points"), self._setting
        if len(rows) == 0:
            raise VsexploreError("Multiplicity is a share of the points, so give one or more.")
        n_ambiguous, n_differing = 0, np.zeros(len(self))
        for places in _parts(np.arange(len(rows))):
            votes = self._draws.accepts(setting.prior.encoding.points(rows.iloc[places]))
            baseline = votes.mean(axis=1) >= 0.5
            if setting.model is not None and self._model_fits:
                baseline = margins_of(setting.model, rows.iloc[places], "points") >= 0
            differs = votes != baseline[:, None]
            n_ambiguous += int(differs.any(axis=1).sum())
            n_differing += differs.sum(axis=0)
        discrepancy = float(n_differing.max()) / len(rows)
        return {"ambiguity": n_ambiguous / len(rows), "discrepancy": discrepancy}

    def plot(self, columns: Sequence[Hashable] | None = None, at: Any = None) -> "Figure":
        """A matplotlib figure of `rho` as two columns vary, with some draws' boundaries, the real
        model's if that fits the rows, and the rows as seen along the other columns.

        Args:
            columns: by default, the two that the model is most sensitive to.
            at: one row, which gives the other columns; by default, one that is typical of the rows
                nearest the boundary.
        """
        from vsexplore.results.figures.slices import slice_figure

        encoding, plane = self._setting.prior.encoding, self._slice(columns, at)
        margins = self._setting.margins_at if self._model_fits else None
        values = encoding.values(self._known.rows)
        across, up = (values[:, encoding.places[name]] for name in plane.columns)
        rows = pd.DataFrame({"across": across, "up": up, "favourable": self._known.favourable})
        slices = {f"The models that fit {len(rows):,} rows": plane.table(self._draws, margins)}
        return slice_figure(slices, [encoding.label(name) for name in plane.columns], rows)

    def __repr__(self) -> str:
        prior, found = self._setting.prior, self.diagnostics
        return (
            f"VersionSpace: {len(self):,} draws, worth {found.ess:,.0f} independent ones, of the "
            f"{prior.model_class} that fit {len(self._known):,} rows. Prior: "
            f"{prior.sampler.prior(prior.model_class)}. {found.problem}"
        ).strip()

    @cached_property
    def _model_fits(self) -> bool:
        model, known = self._setting.model, self._known
        if model is None or len(known) == 0:
            return model is not None
        return np.array_equal(margins_of(model, known.rows, "rows") >= 0, known.favourable)

    def _slice(self, columns: Sequence[Hashable] | None, at: Any) -> Slice:
        setting, encoding = self._setting, self._setting.prior.encoding
        values = encoding.values(setting.table.rows)
        if at is None:
            profile = borderline_profile(encoding, setting.table)
        elif len(given := setting.reader.rows(at, "at")) == 1:
            profile = encoding.values(given)[0]
        else:
            raise VsexploreError(f"at must be one row, not {len(given):,}.")
        if columns is None:
            names = telling_columns(encoding, values, profile, setting.margins_at)
        else:
            listed = [columns] if isinstance(columns, str) else list(columns)
            names = require_columns(setting.table.rows, listed, "columns")
        allowed = can_vary(encoding, values)
        if len(names) != 2 or len(set(names) & set(allowed)) != 2:
            raise VsexploreError(
                f"A slice needs two columns of amounts that vary and that the model reads, not "
                f"{listing(names) or 'none'}. Choose among {listing(allowed, 30) or 'others'}."
            )
        return Slice.of(encoding, values, names, profile, _GRID)


def _sampled(setting: Setting, known: Examples) -> Draws:
    prior, seed = setting.prior, child_seed(setting.seed, "version space", len(known))
    scene = Scene(known, setting.table, setting.model, prior.encoding, prior.device)
    infer = setting.augmentation.prepare(scene, child_seed(setting.seed, "augmentation"))
    evidence = infer(np.ones(len(known), dtype=bool), None)
    return prior.given(evidence, seed, probes=_probes(setting.table, known, seed))


def _probes(table: Examples, known: Examples, seed: int) -> np.ndarray:
    """Pairs on which to watch the chains. Half way between two opposite decisions, models differ
    even where the table holds only the labelled rows."""
    rng = np.random.default_rng(seed)
    sides = [known.points[known.favourable == side] for side in (False, True)]
    ends = [rng.choice(side if len(side) else table.points, _PROBES) for side in sides]
    return np.stack([rng.choice(table.points, _PROBES), np.mean(ends, axis=0)], axis=1)


def _parts(values: np.ndarray) -> list[np.ndarray]:
    return np.array_split(values, max(1, -(-len(values) // _POINTS_AT_ONCE)))
