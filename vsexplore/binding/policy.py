"""Checking a model's knock-outs against its table."""

import numpy as np

from vsexplore._checks import listing
from vsexplore.adapters.base.knock_outs import knock_outs_of
from vsexplore.binding.binder import Scored
from vsexplore.data.formulas import as_written, columns_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.text_columns import check_not_made_a_gap


def check_knock_outs(scored: Scored) -> None:
    """Refuses a rule that names an unknown category, or that may take a code for an amount."""
    rows, space = scored.rows, scored.schema.space
    for formula in knock_outs_of(scored.model).formulas(rows):
        formula.check_categories(rows, space.categorical)
        for name, value in formula.equalities():
            check_not_made_a_gap(scored.X, name, value, formula.title)
        columns = columns_of(rows, formula.inputs)
        # Recorded decisions show what production does with a code.
        for name in formula.inputs if scored.recorded is None else ():
            is_code = rows[name].isin(list((space.special or {}).get(name, ()))).to_numpy()
            if not is_code.any():
                continue
            amounts = {**columns, name: np.where(is_code, np.nan, columns[name])}
            as_amount, as_gap = (formula.truth(columns, x) > 0 for x in (columns, amounts))
            if len(codes := rows[name][as_amount != as_gap].unique()):
                raise VsexploreError(
                    f"{formula.title} refuses the special code {listing(codes)} of {name!r} only "
                    "by taking it for an amount. Say what production does, by adding "
                    f"'or {as_written(name)} == {codes[0]:g}' or "
                    f"'and {as_written(name)} != {codes[0]:g}', or confirm it with decisions=."
                )
