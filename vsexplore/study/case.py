"""A model and its table, made ready: features, decisions, model class and boundary pairs."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import distinct_rows, nearest_rows
from vsexplore.certainty.boundary import Boundary
from vsexplore.certainty.pairs import Pairs, find_pairs, nearest_pair_distance
from vsexplore.data.encoding import Encoding
from vsexplore.data.frames import as_frame
from vsexplore.data.space import fit_space
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Examples
from vsexplore.models.assumed import assumed_class, keeps_origin
from vsexplore.models.base import Model
from vsexplore.models.binding import (
    feature_columns,
    holding_identifiers,
    ignored_columns,
    with_model_categories,
)
from vsexplore.models.classes import ModelClass
from vsexplore.models.scores import Scores
from vsexplore.models.wrapped import Wrapped
from vsexplore.study.decisions import Decisions, margins_of
from vsexplore.study.fairness import group_names, group_table
from vsexplore.study.options import Options
from vsexplore.study.progress import stage

_FEW_PAIRS = 20


@dataclass(frozen=True, eq=False)
class Case:
    model: Model
    decisions: Decisions
    encoding: Encoding
    table: Examples
    cells: np.ndarray | None
    groups: pd.DataFrame | None
    earlier: Examples
    """Rows published before, which count in every release."""
    proposed: Examples
    """The rows of an audit."""
    model_class: ModelClass
    class_reason: str
    notes: list[str]

    def digest(self) -> str:
        """A hash of the features and the decisions."""
        hashes = pd.util.hash_pandas_object(self.table.rows, index=False).to_numpy()
        digest = hashlib.sha256(repr(self.encoding.columns).encode())
        digest.update(hashes.tobytes() + self.table.favourable.tobytes())
        return digest.hexdigest()


def open_case(
    model: Any, X: Any, options: Options, *, groups: Any, published: Any, release: Any = None
) -> Case:
    if not isinstance(model, Model):
        raise VsexploreError(
            f"A {type(model).__name__} does not say which decision applicants want. "
            "Wrap it first: vs.wrap(model, favourable=...)."
        )
    frame = as_frame(X)
    if len(frame) == 0:
        raise VsexploreError("X has no rows. Pass the whole table of applicants.")
    model = holding_identifiers(model, frame, options.space)
    columns = feature_columns(model, frame, options.space, group_names(groups, frame))
    rows = frame[columns]
    if isinstance(model, Wrapped):
        model = model.settled(rows)
    margins = margins_of(model, frame if isinstance(model, Scores) else rows, "the table")
    decisions, notes = Decisions.of(model, columns), _column_notes(model, frame, rows)

    given = [
        decisions.read(listed, name, model, frame, margins, notes)
        for name, listed in (("published", published), ("release", release))
    ]
    encoding = fit_space(
        with_model_categories(options.space, model, frame),
        frame,
        columns,
        others=[listed for listed, _ in given],
        centre=not keeps_origin(model, options.model_class),
    )
    table, earlier, proposed = (
        Examples(part, encoding.points(part), scores) for part, scores in [(rows, margins), *given]
    )
    check_consistent(table, "The table's rows")
    check_consistent(earlier + proposed, "The published rows")

    return Case(
        model,
        decisions,
        encoding,
        table,
        encoding.cells(rows),
        group_table(groups, frame),
        _with_known_margins(earlier, table),
        _with_known_margins(proposed, table),
        *assumed_class(model, rows, table.points, encoding, options.model_class),
        notes,
    )


def _column_notes(model: Model, frame: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    remedy = (
        "A column that is no feature hides boundary pairs, and can make a leaking release look "
        "safe: list any such under identifiers."
    )
    notes = []
    if isinstance(model, Scores):
        notes.append(f"Taken as features, and published: {listing(rows.columns, 30)}. {remedy}")
    elif isinstance(model, Wrapped) and (ignored := ignored_columns(model, rows)):
        notes.append(
            f"The model seems to ignore {listing(ignored, 30)}, which still count as features and "
            f"are published. {remedy}"
        )
    if unused := [name for name in frame.columns if name not in rows.columns]:
        undo = " To make one a feature, give it a step." if isinstance(model, Scores) else ""
        notes.append(f"Not features, so neither used nor published: {listing(unused, 30)}.{undo}")
    return notes


def _with_known_margins(listed: Examples, table: Examples) -> Examples:
    """An edited row has no exported score, so it takes that of the nearest row decided alike."""
    margins = listed.margins.copy()
    for side in (True, False):
        unknown = np.isinf(margins) & (listed.favourable == side)
        if unknown.any() and len(alike := table[table.favourable == side]):
            margins[unknown] = alike.margins[nearest_rows(listed.points[unknown], alike.points)]
    return replace(listed, margins=margins)


def check_consistent(examples: Examples, whose: str) -> None:
    first, group = distinct_rows(examples.points)
    clashing = np.flatnonzero(examples.favourable != examples.favourable[first[group]])
    if len(clashing):
        names = examples.rows.index
        pairs = [
            " and ".join(listing([names[i]]) for i in (first[group[j]], j)) for j in clashing[:5]
        ]
        raise VsexploreError(
            f"{whose} {'; '.join(pairs)} have the same features but opposite decisions "
            f"({len(clashing):,} such in all). No model of these features can do that: add the "
            "column that tells them apart, or correct the decisions."
        )


def find_boundary(case: Case, options: Options) -> Boundary:
    """The case's boundary pairs. Scarce ones are noted."""
    table, radii = case.table, options.radius

    def find() -> dict[str, np.ndarray]:
        return vars(find_pairs(table.points, table.favourable, radii[-1], cells=case.cells))

    with stage("Finding boundary pairs"):
        key = (table.points, table.favourable, case.cells, radii[-1])
        pairs = Pairs(**options.cache.arrays("pairs", key, find))
        boundary = Boundary.of(pairs, table.points, table.favourable, radii)
    empty = [radius for radius, count in zip(radii, boundary.counts, strict=True) if count == 0]
    if empty and len(boundary):
        case.notes.append(
            f"There is no boundary pair at radius {listing(empty)}, so no curve either."
        )
    if 0 < len(boundary) < _FEW_PAIRS:
        case.notes.append(
            f"The table has only {len(boundary)} boundary pair(s), so it shows little of the "
            "boundary. More rows, or a larger radius, would make the verdict firmer."
        )
    return boundary


def why_no_pairs(case: Case, radius: float) -> str:
    favourable = case.table.favourable
    if favourable.all() or not favourable.any():
        return (
            f"The model {'accepts' if favourable.all() else 'refuses'} every row, so the table "
            "shows no boundary to protect. Check the favourable label and the cut-off, or use a "
            "table with both decisions."
        )
    nearest = nearest_pair_distance(case.table.points, favourable, case.cells)
    if math.isinf(nearest):
        return (
            "No refused row agrees with an accepted one on all the immutable columns, so no radius "
            "gives a boundary pair. Make fewer columns immutable, or use more rows."
        )
    step = 10.0 ** (math.floor(math.log10(nearest)) - 2)
    return (
        f"No refused row is within {radius:g} of an accepted one, so there is nothing to measure, "
        f"which is not the same as safe. A radius of {(math.floor(nearest / step) + 1) * step:.3g} "
        "or more would give pairs. Check the scale too, and that every column is a feature."
    )
