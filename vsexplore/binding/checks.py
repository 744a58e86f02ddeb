"""Everything that is checked of a model and its table, before any work, in the order of `CHECKS`.

A check stops the run by raising an error, or gives remarks.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from vsexplore._checks import listing, places
from vsexplore._rows import check_consistent
from vsexplore.adapters.base import knock_outs_of, margins_from
from vsexplore.adapters.points import PointsTable
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.meaning import check_no_regression
from vsexplore.adapters.wrapping.order import order_matters
from vsexplore.adapters.wrapping.spellings import check_spellings
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, signature_of
from vsexplore.binding.binder import Binder
from vsexplore.data.amounts import strays
from vsexplore.data.codes import undeclared_codes
from vsexplore.data.features import Numeric
from vsexplore.data.relations import undeclared_relations
from vsexplore.data.space import by_column
from vsexplore.errors import VsexploreError
from vsexplore.models.classes import ForestClass
from vsexplore.tables.frames import find_column, is_unnamed
from vsexplore.tables.text_columns import check_not_made_a_gap
from vsexplore.tables.totals import check_no_totals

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


def _totals(binder: Binder) -> None:
    table = binder.X if binder.space.features is None else binder.X[binder.schema.features]
    check_no_totals(table, lambda row: f"Row {listing(table.index[[row]])} of the table")


def _roles(binder: Binder) -> Iterator[Remark]:
    schema, remedy = binder.schema, ""
    if isinstance(binder.given_model, Scores) and binder.space.features is None:
        remedy = " To choose otherwise, name the features, as features=[...]."
        yield Remark(
            f"Taken as features, and published: {listing(schema.features, 30)}. A column that is "
            f"no feature hides boundary pairs, and can make a leaking release look safe.{remedy}"
        )
    if unused := [x for x, role in schema.roles.items() if role not in ("feature", "decision")]:
        yield Remark(f"Not features, so neither used nor published: {listing(unused, 30)}.{remedy}")


def _own_notes(binder: Binder) -> Iterator[Remark]:
    codes = by_column(binder.schema.space, "special", binder.X)
    return map(Remark, adapter_of(binder.model).notes(binder.rows, codes))


def _lost_codes(binder: Binder) -> None:
    card = adapter_of(binder.model)
    for name, code in card.coded() if isinstance(card, PointsTable) else ():
        check_not_made_a_gap(binder.X, find_column(binder.X, name), code, "The points table")


def _repeatable(binder: Binder) -> None:
    """Refuses a model whose answer for a row changes between calls, or with the other rows."""
    rows, margins = binder.rows, binder.margins
    if isinstance(binder.model, Scores):
        return
    finite = np.abs(margins[np.isfinite(margins)])
    rounding = 1e-6 + 1e-4 * (np.median(finite) if len(finite) else 0)
    spread = np.arange(0, len(rows), -(-len(rows) // _PROBED_ROWS))
    lowest = np.argsort(margins, kind="stable")[: min(_PROBED_ROWS, -(-len(rows) // 2))]
    trials = {"on a second call": spread, "when other rows are passed with them": lowest}
    for when, some in trials.items():
        again = margins_from(binder.model, rows.iloc[some])
        if (differs := ~np.isclose(again, margins[some], rtol=1e-4, atol=rounding)).any():
            raise VsexploreError(
                f"The model answers differently {when}: rows {listing(rows.index[some][differs])}. "
                "A decision must depend on the row alone. Take out any noise, dropout or "
                "statistic of the batch, or export production's scores and use vs.Scores."
            )


def _production(binder: Binder) -> Iterator[Remark]:
    """Holds our decisions against the recorded ones. Without those, rounded edges are a risk."""
    recorded = binder.schema.having("decision")
    if recorded:
        yield from _recorded_decisions(binder, recorded[0])
    else:
        yield from _rounded_edges(binder)


def _recorded_decisions(binder: Binder, name: Hashable) -> Iterator[Remark]:
    recorded, accepted = binder.X[name], binder.margins >= 0
    if not (differs := binder.decisions.meaning(recorded, "the table") != accepted).any():
        return
    count = f"The model's decision differs from {name!r} in {differs.sum():,} of {len(differs):,}"
    remedy = (
        "Check the favourable label, the threshold and the columns' order, and add any rule that "
        "production applies on top."
    )
    card, rows = adapter_of(binder.model), binder.rows[differs]
    if isinstance(card, PointsTable) and _at_an_edge(binder, rows, suspected=True).all():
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


def _at_an_edge(binder: Binder, rows: pd.DataFrame, *, suspected: bool = False) -> np.ndarray:
    """For each row, whether a card's rounded edges could decide it. A knock-out leaves no doubt."""
    if not isinstance(card := adapter_of(binder.model), PointsTable):
        return np.zeros(len(rows), dtype=bool)
    passes = ~knock_outs_of(binder.model).excess(rows).any(axis=1)
    return card.decided_by_rounding(rows, suspected=suspected) & passes


def _rounded_edges(binder: Binder) -> Iterator[Remark]:
    if (unsure := _at_an_edge(binder, binder.rows)).any():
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


def _spellings(binder: Binder) -> None:
    """Recorded decisions that all match leave no question of spelling, nor of order."""
    if binder.recorded is None:
        unexplained = signature_of(binder.model, binder.rows).unexplained
        check_spellings(binder.model, binder.rows, unexplained)


def _logits(binder: Binder) -> None:
    """A dense layer is taken to give a logit, but it also ends a regression on 0 and 1."""
    model, is_stated = binder.model, getattr(binder.given_model, "output", None) != "auto"
    if binder.recorded is not None or is_stated or not isinstance(model, Wrapped):
        return
    if model.output == "logit" and model.adapter.facts.output is None:
        values = model.adapter.outputs(model.input(binder.rows))
        if values.size == len(values):
            check_no_regression(model.adapter.facts, values)


def _column_order(binder: Binder) -> Iterator[Remark]:
    model, rows = binder.model, binder.rows
    if binder.recorded is not None or not isinstance(model, Wrapped) or model.columns:
        return
    signature = signature_of(model, rows)
    if signature.names or signature.columns or is_unnamed(rows) or rows.shape[1] < 2:
        return
    if signature.form != "frame" or order_matters(model.adapter, model.input(rows)):
        yield Remark(
            "The model does not know its columns' names, so their order cannot be checked. It was "
            f"given the table's: {listing(rows.columns, 30)}. State it with columns=, or check the "
            "decisions against production's with decisions=."
        )


def _opposite_decisions(binder: Binder) -> None:
    """A row that an older model decided otherwise may stand beside today's decision of it."""
    listed = binder.examples["release"]
    for each, whose in ((binder.table, "The table's rows"), (listed, "The list's rows")):
        check_consistent(each.points, each.favourable, each.rows.index, whose)


def _ignored_columns(binder: Binder) -> Iterator[Remark]:
    if ignored := [feature.name for feature in binder.encoding.features if feature.width == 0]:
        yield Remark(
            f"The model seems to ignore {listing(ignored, 30)}, which applicants are taken to know "
            "too. Such a column is not published."
        )


def _relations(binder: Binder) -> Iterator[Remark]:
    encoding, rows = binder.encoding, binder.rows
    for doubt in undeclared_relations(binder.frame, encoding, binder.space):
        yield Remark(doubt, is_doubt=True)
    if encoding.unread:
        yield Remark(
            f"Only a formula reads {listing(encoding.unread, 30)}, which applicants are taken to "
            "know too. Such a column is published only if a derived column needs it."
        )
    if len(broken := np.flatnonzero(~encoding.is_valid(encoding.values(rows)))):
        yield Remark(
            f"{len(broken):,} of the table's rows break the rule in valid: {places(broken)}. "
            "Those applicants have only the lies that mend it."
        )


def _special_codes(binder: Binder) -> Iterator[Remark]:
    notes, doubts = undeclared_codes(binder.frame, binder.encoding, binder.space)
    yield from map(Remark, notes)
    # Trees go by ranks, so for them a code that sets the scale blurs no prior.
    yield from (Remark(x, not isinstance(binder.assumed[0], ForestClass)) for x in doubts)


def _stray_amounts(binder: Binder) -> Iterator[Remark]:
    """Names only those that would double a column's spread, as a long tail has lesser ones."""
    for feature in binder.encoding.features:
        if isinstance(feature, Numeric):
            values = feature.values(binder.rows[feature.name])
            rows = np.flatnonzero(~feature.flags(values).any(axis=1))
            amounts = values[rows]
            if (odd := strays(amounts)).any() and amounts.std() > 2 * amounts[~odd].std():
                yield Remark(
                    f"In {feature.name!r}, some amounts lie far from all others, in the table's "
                    f"rows {places(rows[odd])}. They play no part in the column's scale. If they "
                    "are mistyped, correct them."
                )


def _further_columns(binder: Binder) -> Iterator[Remark]:
    for name, (whose, remedy) in _LISTS.items():
        further, listed = binder.lists[name].further, binder.examples[name]
        if found := [x for x in further if not binder.giveaways.is_harmless(further[x], listed)]:
            yield Remark(
                f"The column {listing(found)} of {whose} may give the model away. A score, a "
                f"band, a reason or advice {_NOT_JUDGED}. {remedy} If it is only a reference, "
                "list it under identifiers; if the model reads it, name it under features. "
                "Reasons are judged once they are called reason_1, reason_2 and so on, and "
                "reasons= says how they were made.",
                is_doubt=True,
            )
        yield from map(Remark, binder.lists[name].notes)


CHECKS: tuple[Callable[[Binder], Iterable[Remark] | None], ...] = (
    _totals,
    _roles,
    _own_notes,
    _lost_codes,
    _repeatable,
    _spellings,
    _production,
    _logits,
    _column_order,
    _opposite_decisions,
    _ignored_columns,
    _relations,
    _special_codes,
    _stray_amounts,
    _further_columns,
)
