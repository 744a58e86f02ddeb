"""Spotting a column that copies another, or is the ratio, product, sum or difference of two."""

from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from vsexplore.data.amounts import among, rounding_error
from vsexplore.data.copies import Relation, copied_amounts, copied_categories
from vsexplore.data.derived import with_inputs
from vsexplore.data.encoding import Categorical, Encoding
from vsexplore.data.formulas import as_written
from vsexplore.data.space import FeatureSpace, by_column
from vsexplore.tables.frames import require_columns, thinned

_SAMPLE_ROWS = 2000
_PROBES, _PROBE_ROWS, _TRIED = 3, 12, 4
_LEAST_ROWS = 20
_LEAST_SHARE = 0.9  # a cap, or a few overrides, must not hide a relation
_MOST_BY_CHANCE = 0.75
_MOST_ERROR = 0.25  # of the result's spread: a looser match could be chance
_OPERATIONS = {"/": np.divide, "+": np.add, "-": np.subtract, "*": np.multiply}


def undeclared_relations(table: pd.DataFrame, encoding: Encoding, space: FeatureSpace) -> list[str]:
    """Doubts, on columns that the model reads and that a lie about another column would move."""
    names, sample = list(table), thinned(table, _SAMPLE_ROWS)
    by_columns: dict[frozenset[int], list[Relation]] = {}
    for found in (*_among_amounts(sample, encoding), *_among_categories(sample, encoding)):
        by_columns.setdefault(frozenset((found.result, *found.inputs)), []).append(found)

    def stated(*places: int) -> set[Hashable]:
        """The columns that applicants type to get these."""
        formulas = encoding.visible.formulas
        return with_inputs([names[place] for place in places], formulas) - set(formulas)

    declared, left_behind = by_column(space, "derived", table), []
    read = {f.name for f in encoding.features if f.width} - set(encoding.unread)
    mutable = {*require_columns(table, space.mutable or (), "mutable"), *read, *encoding.unread}
    for columns, ways in by_columns.items():
        if any(
            declared[names[x.result]] is None or stated(x.result) >= stated(*x.inputs)
            for x in ways
            if names[x.result] in declared
        ) or any({names[x] for x in columns} <= set(group.names) for group in encoding.dummies):
            continue
        ways.sort(key=lambda x: (names[x.result] in declared, x.rank))
        # Of two copies, either may be the one that applicants type.
        left_behind += [
            way
            for way in (ways if len(columns) == 2 else ways[:1])
            if names[way.result] in read - set(declared)
            and stated(*way.inputs) & (mutable - set(encoding.immutable))
        ][:1]
    doubts: dict[int, str] = {}
    for way in sorted(left_behind, key=lambda x: (x.formula is None, len(x.inputs))):
        doubts.setdefault(way.result, _doubt(way, names))
    return list(doubts.values())


def _doubt(relation: Relation, names: list[Hashable]) -> str:
    name, inputs = names[relation.result], [names[place] for place in relation.inputs]
    apart = f"derived={{{name!r}: None}} if it is stated separately."
    if relation.formula is None:
        return (
            f"The column {name!r} follows from {inputs[0]!r}, but a lie about that leaves it where "
            "it was. If both hold amounts, give its function under derived in the feature space. "
            f"If not, drop it from the table and let the model work it out. Say {apart}"
        )
    formula = relation.formula.format(*map(as_written, inputs))
    lied_about = "one of those" if len(inputs) > 1 else repr(inputs[0])
    return (
        f"The column {name!r} is {formula}, but a lie about {lied_about} leaves it where it was. "
        f"Say derived={{{name!r}: {formula!r}}} in the feature space, or {apart}"
    )


def _among_amounts(sample: pd.DataFrame, encoding: Encoding) -> Iterator[Relation]:
    features = {f.name: f for f in encoding.visible.features}
    places = [i for i, dtype in enumerate(sample.dtypes) if is_any_real_numeric_dtype(dtype)]
    amounts = sample.iloc[:, places].to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    for column, name in zip(amounts.T, sample.columns[places], strict=True):
        codes = getattr(features.get(name), "codes", ())
        column[among(column, codes) | ~(np.abs(column) < 1e30)] = np.nan
    found = list(copied_amounts(amounts))
    amounts[amounts == 0] = np.nan  # since sparse columns agree by their zeros alone
    found += [each for result in range(len(places)) for each in _relations(amounts, result)]
    for each in found:
        inputs = tuple(places[x] for x in each.inputs)
        yield each._replace(result=places[each.result], inputs=inputs)


def _among_categories(sample: pd.DataFrame, encoding: Encoding) -> Iterator[Relation]:
    """Copies among the features, of which one at least holds categories."""
    for pair in copied_categories(encoding.values(sample)):
        features = [encoding.features[place] for place in pair]
        if any(isinstance(each, Categorical) for each in features):
            later, earlier = (list(sample).index(each.name) for each in features)
            yield Relation(later, (earlier,), None, (-np.inf, -later))
            yield Relation(earlier, (later,), None, (-np.inf, -earlier))


def _relations(amounts: np.ndarray, result: int) -> Iterator[Relation]:
    """A few rows suggest the two columns, and all rows confirm them. In logarithms, a ratio is
    a difference. The seed is fixed, as this is a fact about the table."""
    rows, rng = np.flatnonzero(~np.isnan(amounts[:, result])), np.random.default_rng(0)
    suggested = set()
    for _ in range(_PROBES if len(rows) >= _LEAST_ROWS else 0):
        probe = amounts[rng.choice(rows, _PROBE_ROWS, replace=False)]
        for signs, scaled in (("+-", np.nan_to_num(probe)), ("*/", np.log(np.abs(probe)))):
            centred = scaled - scaled.mean(axis=0)
            for sign, direction in zip(signs, (1, -1), strict=True):
                suggested |= {(a, sign, b) for a, b in _best_pairs(centred, result, direction)}
    for left, sign, right in sorted(suggested):
        if found := _confirmed(amounts, result, left, sign, right):
            yield found


def _best_pairs(probe: np.ndarray, result: int, direction: int) -> list[tuple[int, int]]:
    """The columns `a` and `b` for which `a + direction * b` is nearest to the result."""
    others = np.flatnonzero((np.ptp(probe, axis=0) > 0) & (np.arange(probe.shape[1]) != result))
    rest, second = probe[:, [result]] - probe[:, others], direction * probe[:, others]
    errors = -2 * rest.T @ second
    errors += (second**2).sum(axis=0)
    errors += (rest**2).sum(axis=0)[:, None]
    np.fill_diagonal(errors, np.inf)
    close = np.flatnonzero(errors < _MOST_ERROR**2 * (probe[:, result] ** 2).sum())
    a, b = np.divmod(close[np.argsort(errors.flat[close])[:_TRIED]], max(len(others), 1))
    return list(zip(others[a].tolist(), others[b].tolist(), strict=True))


def _confirmed(
    amounts: np.ndarray, result: int, left: int, sign: str, right: int
) -> Relation | None:
    three = amounts[:, [result, left, right]]
    own, a, b = three[~np.isnan(three).any(axis=1)].T
    if len(own) < _LEAST_ROWS:
        return None
    found = _OPERATIONS[sign](a, b)
    ratio = float(np.median(own / found)) if sign in "*/" else 1.0
    if np.median(np.abs(own - ratio * found)) > _MOST_ERROR * own.std():
        return None
    tight = rounding_error(own) + 1e-6 * np.abs(own)
    # The inputs may have been rounded after the column was worked out.
    error_a, error_b = (rounding_error(x, unless_few=True) for x in (a, b))
    relative = error_a / np.abs(a) + error_b / np.abs(b)
    loose = tight + (relative * np.abs(own) if sign in "*/" else error_a + error_b)
    # Each input must matter: with either one's rows turned round, the match must go.
    turned = [_OPERATIONS[sign](a[::-1], b), _OPERATIONS[sign](a, b[::-1])]
    for slack, digits in product((tight, loose), range(1, 8)):
        factor = float(f"{ratio:.{digits}g}")
        share, *by_chance = (np.abs(own - factor * np.array([found, *turned])) <= slack).mean(
            axis=1
        )
        if share >= _LEAST_SHARE and max(by_chance) < _MOST_BY_CHANCE:
            rank = (slack is loose, rounding_error(own) if sign in "*/" else 0, -result)
            scale = "" if factor == 1 else f"{factor:.10g} * "
            return Relation(result, (left, right), f"{scale}{{}} {sign} {{}}", rank)
    return None
