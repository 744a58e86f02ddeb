"""The explanations from which a release is chosen."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, positions_among, rows_among
from vsexplore._runtime import Runtime, child_seed
from vsexplore._warnings import silenced
from vsexplore.binding.population import Population
from vsexplore.core import Examples, Explainer
from vsexplore.errors import VsexploreError, VsexploreWarning


@dataclass(frozen=True, eq=False)
class Candidates:
    examples: Examples
    positions: np.ndarray
    """Their rows in the table, or their prototypes'; else -1."""
    notes: tuple[str, ...] = ()
    inferred: bool = False
    """Their decisions are not the model's own, so some may be wrong."""
    blend: int = 1
    """The fewest people in each."""


def given_candidates(population: Population) -> Candidates:
    rows = population.proposed
    return Candidates(rows, positions_among(rows.points, population.table.points))


def pick_candidates(population: Population, explainer: Explainer, runtime: Runtime) -> Candidates:
    points, seed = population.table.points, child_seed(runtime.seed, "explainer") % 2**32
    parameters = inspect.signature(explainer.select).parameters
    # Other explainers never see the decisions, so studies of different models share their choice.
    per_class = "favourable" in parameters and getattr(explainer, "per_class", False)
    decisions: dict[str, Any] = {"favourable": population.table.favourable} if per_class else {}

    def select() -> Arrays:
        device = {"device": runtime.device} if "device" in parameters else {}
        with silenced() as notes:
            chosen = explainer.select(points.copy(), seed, **device, **decisions)
        return {"positions": np.asarray(chosen), "notes": np.array(notes, dtype=str)}

    with stage("Choosing explanations"):
        key = (explainer, points, seed, runtime.device.type, decisions)
        selection = runtime.cache.arrays("explanations", key, select)
    positions, notes = selection["positions"], selection["notes"].tolist()
    for note in notes:
        warnings.warn(note, VsexploreWarning, stacklevel=3)

    is_list = positions.ndim == 1 and positions.dtype.kind in "iu"
    if not (is_list and ((positions >= 0) & (positions < len(points))).all()):
        raise VsexploreError("An explainer's select must return a list of row positions in X.")
    positions = positions[distinct_rows(points[positions])[0]]
    public = rows_among(points[positions], population.published.points)
    if public.any():
        notes.append(
            f"{public.sum():,} of the explanations chosen were published earlier, and are left out."
        )
    return Candidates(population.table[positions[~public]], positions[~public], tuple(notes))
