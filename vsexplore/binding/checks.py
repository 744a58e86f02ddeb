"""The checks of a model and of its encoded table, before any work.

A check stops the run by raising an error, or gives remarks.
"""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from vsexplore._checks import listing, places
from vsexplore._rows import check_consistent
from vsexplore._runtime import over_columns
from vsexplore.adapters.base import knock_outs_of, margins_from
from vsexplore.adapters.points import PointsTable
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.meaning import check_no_regression
from vsexplore.adapters.wrapping.order import order_matters
from vsexplore.adapters.wrapping.spellings import check_spellings
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, signature_of
from vsexplore.binding.binder import Encoded, Scored
from vsexplore.binding.giveaways import Giveaways
from vsexplore.binding.policy import check_knock_outs
from vsexplore.data.amounts import among, strays
from vsexplore.data.codes import undeclared_codes
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.data.relations import undeclared_relations
from vsexplore.errors import VsexploreError
from vsexplore.models.classes import ForestClass
from vsexplore.tables.frames import find_column, index_columns, is_unnamed
from vsexplore.tables.text_columns import check_not_made_a_gap

_PROBED_ROWS = 20_000
_FEW_ROWS = 10
_NOT_JUDGED = "teaches far more than decisions do, and is not judged"
_LISTS = {
    "release": ("the list", "Leave it out of what you publish, and run again without it."),
    "published": ("the rows published earlier", "If it was not public, run again without it."),
}


class Remark(NamedTuple):
    message: str
    is_doubt: bool = False
    """It could hide a leak, and so rules out `safe`. Any other remark is a note."""


def model_remarks(scored: Scored, *, output_is_stated: bool) -> Iterator[Remark]:
    """What there is to say of the model and of the columns' roles."""
    check_knock_outs(scored)
    yield from _roles(scored)
    adapter, rows = adapter_of(scored.model), scored.rows
    yield from map(Remark, adapter.notes(rows, scored.schema.space.special or {}))
    for name, code in adapter.coded() if isinstance(adapter, PointsTable) else ():
        check_not_made_a_gap(scored.X, find_column(scored.X, name), code, "The points table")
    _check_repeatable(scored)
    if scored.recorded is not None:
        # Recorded decisions that all match settle every question below.
        yield from _recorded_decisions(scored, scored.recorded)
        return
    check_spellings(scored.model, rows, signature_of(scored.model, rows).unexplained)
    yield from _rounded_edges(scored)
    if isinstance(scored.model, Wrapped):
        if not output_is_stated:
            _check_logits(scored.model, rows)
        yield from _column_order(scored.model, rows)


def table_remarks(
    scored: Scored, encoded: Encoded, identifiers: Collection[Hashable]
) -> Iterator[Remark]:
    """What there is to say of the table's and the lists' values."""
    # A row that an older model decided otherwise may stand in the rows published earlier.
    for each, whose in ((encoded.table, "table"), (encoded.examples["release"], "list")):
        check_consistent(each.points, each.favourable, each.rows.index, f"The {whose}'s rows")
    encoding, space = encoded.encoding, scored.schema.space
    if ignored := [feature.name for feature in encoding.features if feature.width == 0]:
        yield Remark(
            f"The model seems to ignore {listing(ignored, 30)}, which applicants are taken to know "
            "too. Such a column is not published."
        )
    yield from _relations(scored, encoding)
    notes, doubts = undeclared_codes(scored.frame, encoding, space)
    yield from map(Remark, notes)
    # Trees go by ranks, so for them a code that sets the scale blurs no prior.
    yield from (Remark(x, not isinstance(encoded.model_class, ForestClass)) for x in doubts)
    yield from _stray_amounts(scored.rows, encoding)
    yield from _further_columns(scored.X, encoded, identifiers)
    yield from (Remark(x, is_doubt=True) for each in encoded.lists.values() for x in each.doubts)


def _roles(scored: Scored) -> Iterator[Remark]:
    schema, remedy = scored.schema, ""
    if isinstance(scored.model, Scores) and schema.space.features is None:
        remedy = " To choose otherwise, name the features, as features=[...]."
        yield Remark(
            f"Taken as features, and published: {listing(schema.features, 30)}. A column that is "
            f"no feature hides boundary pairs, and can make a leaking release look safe.{remedy}"
        )
    if unused := [x for x, role in schema.roles.items() if role not in ("feature", "decision")]:
        yield Remark(f"Not features, so neither used nor published: {listing(unused, 30)}.{remedy}")


def _check_repeatable(scored: Scored) -> None:
    """Refuses a model whose answer for a row changes between calls, or with the other rows."""
    rows, margins = scored.rows, scored.margins
    if isinstance(scored.model, Scores):
        return
    finite = np.abs(margins[np.isfinite(margins)])
    rounding = 1e-6 + 1e-4 * (np.median(finite) if len(finite) else 0)
    spread = np.arange(0, len(rows), -(-len(rows) // _PROBED_ROWS))
    count = min(_PROBED_ROWS, -(-len(rows) // 2))
    low = np.flatnonzero(margins <= np.partition(margins, count - 1)[count - 1])
    lowest = low[np.argsort(margins[low], kind="stable")[:count]]
    trials = {"on a second call": spread, "when other rows are passed with them": lowest}
    for when, some in trials.items():
        again = margins_from(scored.model, rows.iloc[some])
        if (differs := ~np.isclose(again, margins[some], rtol=1e-4, atol=rounding)).any():
            raise VsexploreError(
                f"The model answers differently {when}: rows {listing(rows.index[some][differs])}. "
                "A decision must depend on the row alone. Take out any noise, dropout or "
                "statistic of the batch, or export production's scores and use vs.Scores."
            )


def _recorded_decisions(scored: Scored, name: Hashable) -> Iterator[Remark]:
    recorded, accepted = scored.X[name], scored.margins >= 0
    if not (differs := scored.decisions.meaning(recorded, "the table") != accepted).any():
        return
    count = f"The model's decision differs from {name!r} in {differs.sum():,} of {len(differs):,}"
    remedy = (
        "Check the favourable label, the threshold and the columns' order, and add any rule that "
        "production applies on top."
    )
    card, rows = adapter_of(scored.model), scored.rows[differs]
    if isinstance(card, PointsTable) and _at_an_edge(scored, rows, suspected=True).all():
        if card.edges == "rounded":
            too_many = (
                " So many rule out safe: export it with more digits." if _are_many(differs) else ""
            )
            yield Remark(
                f"{count} rows, at rounded edges of bins: {places(np.flatnonzero(differs))}. As "
                f"you accepted, they have the points table's decisions.{too_many}",
                is_doubt=_are_many(differs),
            )
            return
        remedy = (
            "Each is so near the edge of a bin that its rounding explains this. Export the points "
            "table with more digits, and check which bin holds the edge itself. Or accept these "
            "rows, with the points table's edges='rounded' (model.edges=rounded)."
        )
    n_accepted = int((differs & accepted).sum())
    raise VsexploreError(
        f"{count} rows: {listing(rows.index, 20)}. It accepts {n_accepted:,} of them, and refuses "
        f"{differs.sum() - n_accepted:,}. {remedy}"
    )


def _at_an_edge(scored: Scored, rows: pd.DataFrame, *, suspected: bool = False) -> np.ndarray:
    """For each row, whether a card's rounded edges could decide it. A knock-out leaves no doubt."""
    if not isinstance(card := adapter_of(scored.model), PointsTable):
        return np.zeros(len(rows), dtype=bool)
    passes = ~knock_outs_of(scored.model).excess(rows).any(axis=1)
    return card.decided_by_rounding(rows, suspected=suspected) & passes


def _rounded_edges(scored: Scored) -> Iterator[Remark]:
    if (unsure := _at_an_edge(scored, scored.rows)).any():
        message = (
            f"Rows {places(np.flatnonzero(unsure))} are so near the edge of a bin that its "
            "rounding could decide them. Export the points table with more digits, or check it "
            "against production with decisions=. If its edges are not rounded, say edges='exact'."
        )
        if _are_many(unsure):
            raise VsexploreError(message)
        yield Remark(message)


def _are_many(marked: np.ndarray) -> bool:
    return bool(marked.sum() > max(_FEW_ROWS, len(marked) / 200))


def _check_logits(model: Wrapped, rows: pd.DataFrame) -> None:
    """A dense layer is taken to give a logit, but it also ends a regression on 0 and 1."""
    if model.output == "logit" and model.adapter.facts.output is None:
        values = model.adapter.outputs(model.input(rows))
        if values.size == len(values):
            check_no_regression(model.adapter.facts, values)


def _column_order(model: Wrapped, rows: pd.DataFrame) -> Iterator[Remark]:
    signature = signature_of(model, rows)
    if model.columns or signature.names or signature.columns:
        return
    if is_unnamed(rows) or rows.shape[1] < 2:
        return
    if signature.form != "frame" or order_matters(model.adapter, model.input(rows)):
        yield Remark(
            "The model does not know its columns' names, so their order cannot be checked. It was "
            f"given the table's: {listing(rows.columns, 30)}. State it with columns=, or check the "
            "decisions against production's with decisions=."
        )


def _relations(scored: Scored, encoding: Encoding) -> Iterator[Remark]:
    for doubt in undeclared_relations(scored.frame, encoding, scored.schema.space):
        yield Remark(doubt, is_doubt=True)
    if encoding.unread:
        yield Remark(
            f"Only a formula reads {listing(encoding.unread, 30)}, which applicants are taken to "
            "know too. Such a column is published only if a derived column needs it."
        )
    if encoding.valid is None:
        return
    if len(broken := np.flatnonzero(~encoding.is_valid(encoding.values(scored.rows)))):
        yield Remark(
            f"{len(broken):,} of the table's rows break the rule in valid: {places(broken)}. "
            "Those applicants have only the lies that mend it."
        )


def _stray_amounts(table: pd.DataFrame, encoding: Encoding) -> Iterator[Remark]:
    """Names only those that would double a column's spread, as a long tail has lesser ones."""

    def stray_rows(feature: Numeric) -> np.ndarray:
        values = feature.values(table[feature.name])
        rows = np.flatnonzero(~among(values, feature.codes))
        amounts = values[rows]
        if (odd := strays(amounts)).any() and amounts.std() > 2 * amounts[~odd].std():
            return rows[odd]
        return rows[:0]

    features = [feature for feature in encoding.features if isinstance(feature, Numeric)]
    for feature, rows in zip(features, over_columns(stray_rows, features, len(table)), strict=True):
        if len(rows):
            yield Remark(
                f"In {feature.name!r}, some amounts lie far from all others, in the table's "
                f"rows {places(rows)}. They play no part in the column's scale. If they are "
                "mistyped, correct them."
            )


def _further_columns(
    X: pd.DataFrame, encoded: Encoded, identifiers: Collection[Hashable]
) -> Iterator[Remark]:
    others = X.drop(columns=encoded.encoding.published).assign(**index_columns(X))
    giveaways = Giveaways(encoded.table, others, identifiers, encoded.encoding.labels.values())
    for name, (whose, remedy) in _LISTS.items():
        further, listed = encoded.lists[name].further, encoded.examples[name]
        if found := [x for x in further if not giveaways.is_harmless(further[x], listed)]:
            yield Remark(
                f"The column {listing(found)} of {whose} may give the model away. A score, a "
                f"band, a reason or advice {_NOT_JUDGED}. {remedy} If it is only a reference, "
                "list it under identifiers; if the model reads it, name it under features. "
                "Reasons are judged once they are called reason_1, reason_2 and so on, and "
                "reasons= says how they were made.",
                is_doubt=True,
            )
        yield from map(Remark, encoded.lists[name].notes)
