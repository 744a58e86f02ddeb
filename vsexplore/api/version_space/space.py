"""The models that fit some labelled rows, and what they say of other rows."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_flag
from vsexplore.api.version_space.draws import model_of
from vsexplore.api.version_space.setting import Setting
from vsexplore.binding.decisions import margins_of
from vsexplore.certainty.bounds import RISK, share_limits
from vsexplore.certainty.slices import Slice
from vsexplore.certainty.votes import Votes
from vsexplore.core import Diagnostics, Examples
from vsexplore.errors import VsexploreError, VsexploreWarning

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS_AT_ONCE = 2048
_GRID = 81

Bounded = np.ndarray | tuple[np.ndarray, np.ndarray, np.ndarray]


class VersionSpace:
    """A sample of the models that fit some labelled rows. `vs.version_space` makes one.

    Points are in original units: a DataFrame, an array or a tensor, or one row. `len` counts the
    draws, and `V[i]` is one of them as a model, whose `margin` gives its scores. For a network or
    a linear class it is a torch module.
    """

    def __init__(self, setting: Setting, known: Examples) -> None:
        self._setting, self._known = setting, known
        self._points = setting.reader.points
        self._draws = setting.draws(known)
        if self.diagnostics.n_draws == 0:
            raise VsexploreError(self.diagnostics.problem or "No model was found that fits.")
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
        from vsexplore.report.figures.slices import slice_figure

        encoding, plane = self._setting.prior.encoding, self._setting.slice(columns, at, _GRID)
        values = encoding.values(self._known.rows)
        across, up = (values[:, encoding.places[name]] for name in plane.columns)
        rows = pd.DataFrame({"across": across, "up": up, "favourable": self._known.favourable})
        slices = {f"The models that fit {len(rows):,} rows": self._on(plane)}
        return slice_figure(slices, plane.labels, rows)

    def __repr__(self) -> str:
        prior, found = self._setting.prior, self.diagnostics
        return (
            f"VersionSpace: {len(self):,} draws, worth {found.ess:,.0f} independent ones. "
            f"Labelled rows: {len(self._known):,}. "
            f"Class: {prior.model_class} ({self._setting.class_reason}). Prior: "
            f"{prior.sampler.prior(prior.model_class)}. {found.problem}"
        ).strip()

    @cached_property
    def _model_fits(self) -> bool:
        model, known = self._setting.model, self._known
        if model is None or len(known) == 0:
            return model is not None
        return np.array_equal(margins_of(model, known.rows, "rows") >= 0, known.favourable)

    def _on(self, plane: Slice) -> pd.DataFrame:
        return plane.table(self._draws, self._setting.margins_at if self._model_fits else None)


def _parts(values: np.ndarray) -> list[np.ndarray]:
    return np.array_split(values, max(1, -(-len(values) // _POINTS_AT_ONCE)))
