"""Pointwise coverage of a table's rows, and of classifiers as a whole."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import check_count, listing
from vsexplore._progress import stage
from vsexplore._runtime import child_seed, resolve_device
from vsexplore.binding.schema import read_schema
from vsexplore.coverage.bounds import Goal
from vsexplore.coverage.engine import certify
from vsexplore.coverage.oracle import LabelOracle, check_classifier
from vsexplore.coverage.summary import CoverageComparison, plane_of, summarise
from vsexplore.data.space import FeatureSpace, check_space, fit_space
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame


def coverage(
    model: Any,
    X: Any,
    *,
    space: FeatureSpace | None = None,
    rows: int | Sequence[int] | np.ndarray | None = None,
    device: str | torch.device = "auto",
    seed: int = 0,
) -> pd.DataFrame:
    """How far each row's explanation reaches: the largest same-label ball that contains it.

    A ball spans the numeric, mutable columns. A row's other values, and its missing ones, are held.

    Args:
        model: a fitted classifier or Pipeline, a torch module, a function of the table, a
            `LinearModel` or a wrapped model.
        X: the table, in original units. All of it sets the scale.
        space: how distance is measured; by default, in standard deviations.
        rows: the positions of the rows to cover, or a number of them to draw. By default, all.

    Returns:
        A table with `X`'s index, in the units of `space`. `lower` and `upper` are certified bounds
        on coverage, and `centred` and `centred_upper` on the distance to another label. `lower` is
        infinite only when that is proved; `upper` also when no bound was found. `kind` is "zero",
        "finite", "infinite" or "unknown". `estimate` is an uncertified guess, for black boxes only.
        `anchor_radius` and the `centre_` columns give the ball that proves `lower`.

    >>> import vsexplore as vs
    >>> vs.coverage(vs.LinearModel([1.0, -1.0]), [[2, 0], [1, 1], [0, 2]])["kind"].tolist()
    ['infinite', 'zero', 'infinite']
    """
    table = as_frame(X)
    oracle = _oracle(model, table, space, seed)
    positions = _positions(rows, len(table), seed)
    return _table(oracle, positions, resolve_device(device), "Certifying coverage")


def compare_coverage(
    models: Mapping[str, Any],
    X: Any,
    *,
    space: FeatureSpace | None = None,
    rows: int | Sequence[int] | np.ndarray | None = None,
    device: str | torch.device = "auto",
    seed: int = 0,
) -> CoverageComparison:
    """`coverage` for each of several named models, on the same rows and in the same units."""
    if not isinstance(models, Mapping) or not models:
        raise VsexploreError("models must map names to one or more models, like {'tree': tree}.")
    table = as_frame(X)
    oracles = {name: _oracle(model, table, space, seed) for name, model in models.items()}
    positions, where = _positions(rows, len(table), seed), resolve_device(device)
    tables = {
        name: _table(oracle, positions, where, f"Certifying coverage: {name}")
        for name, oracle in oracles.items()
    }
    planes = {name: plane_of(oracle, positions) for name, oracle in oracles.items()}
    drawable = {name: plane for name, plane in planes.items() if plane is not None}
    return CoverageComparison(summarise(tables), tables, drawable)


def _oracle(model: Any, table: pd.DataFrame, space: FeatureSpace | None, seed: int) -> LabelOracle:
    check_count("seed", seed, minimum=0)
    check_classifier(model)
    schema = read_schema(model, table, check_space(space))
    encoding = fit_space(schema.space, table, schema.features)
    oracle = LabelOracle(schema.model, table, encoding, seed)
    if not oracle.free.any():
        raise VsexploreError(
            "A ball needs a numeric column that can change, but each of "
            f"{listing(encoding.columns)} is categorical, immutable or empty. Free one of them."
        )
    return oracle


def _positions(rows: Any, n_rows: int, seed: int) -> np.ndarray:
    if rows is None:
        return np.arange(n_rows)
    if isinstance(rows, Integral):
        order = np.random.default_rng(child_seed(seed, "coverage rows")).permutation(n_rows)
        return np.sort(order[: check_count("rows", rows)])
    try:
        positions = np.asarray(rows)
    except ValueError:  # ragged
        positions = np.empty(0)
    listed = positions.ndim == 1 and positions.size > 0 and positions.dtype.kind in "iu"
    if not (listed and positions.min() >= 0 and positions.max() < n_rows):
        raise VsexploreError(
            f"rows must be a count, or positions from 0 to {n_rows - 1}, not {rows!r:.60}."
        )
    return positions


def _table(
    oracle: LabelOracle, positions: np.ndarray, device: torch.device, title: str
) -> pd.DataFrame:
    with stage(title, len(positions)) as advance:
        bounds, method = certify(oracle, positions, Goal(device), advance)
    columns: dict[Hashable, Any] = {
        "lower": bounds.lower,
        "upper": bounds.upper,
        "centred": bounds.centred,
        "centred_upper": bounds.centred_upper,
        "label": oracle.spelled(oracle.labels[positions]),
        "kind": bounds.kind,
        "estimate": bounds.estimate,
        "method": method,
        "anchor_radius": bounds.radius,
    }
    centres = np.where(oracle.free[positions], oracle.points[positions] + bounds.offset, np.nan)
    for name, block in oracle.encoding.blocks.items():
        if oracle.free[:, block.start].any():
            columns[f"centre_{name}"] = centres[:, block.start]
    return pd.DataFrame(columns, index=oracle.rows.index[positions])
