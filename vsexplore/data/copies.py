"""Spotting a column that says again what another says: copied, rescaled, shifted or on a curve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from vsexplore.data.amounts import FEW_VALUES, rounding_error

_LEAST_ROWS = 20  # beside those with the commonest value, on which sparse columns agree by chance
_LEAST_LIKENESS = 0.9
_PARTNERS = 3
_LEAST_SHARE = 0.9  # a cap, or a few overrides, must not hide a copy
_MOST_ERROR = 0.25  # of the copy's spread: a looser match could be chance
_FINE_ROUNDING = 0.02  # of the same spread
_LEAST_RESCALING = 0.2
_MOST_DIGITS = 7


class Relation(NamedTuple):
    """A column, by its position, that follows from others."""

    result: int
    inputs: tuple[int, ...]
    formula: str | None
    """With `{}` for each input. None where it is not arithmetic, as a logarithm is not."""
    rank: tuple[float, ...]
    """Each of the columns follows from the rest. The one that was worked out has the lowest rank:
    it matches most closely, has the most decimals, and tends to come last."""


def copied_amounts(amounts: np.ndarray) -> Iterator[Relation]:
    """Each way in which a column of `amounts`, with NaN for gaps and codes, follows from one."""
    for result, source in _alike_columns(amounts):
        rows = amounts[:, [source, result]]
        rows = rows[~np.isnan(rows).any(axis=1)]
        if not all(_varies(column) for column in rows.T):
            continue
        # Each pair of values counts once. Two counts that are equal for most applicants, such as
        # this month's arrears and last month's, still differ in many of their pairs.
        given, own = np.unique(rows, axis=0).T
        if line := _line(given, own):
            yield Relation(result, (source,), line[1], (*line[0], -result))
        elif _is_curve(given, own):
            yield Relation(result, (source,), None, (np.inf, rounding_error(own), -result))


def copied_categories(values: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each later and earlier column whose values go one to one, as a code does with its name."""
    seen: dict[bytes, list[int]] = {}
    for place, column in enumerate(values.T):
        kinds = pd.factorize(column, use_na_sentinel=False)[0]
        if _varies(kinds):
            earlier = seen.setdefault(kinds.tobytes(), [])
            yield from ((place, each) for each in earlier)
            earlier.append(place)


def _varies(column: np.ndarray) -> bool:
    return len(column) - np.unique(column, return_counts=True)[1].max(initial=0) >= _LEAST_ROWS


def _alike_columns(amounts: np.ndarray) -> list[tuple[int, int]]:
    """Each column with those that rank the rows most like it, both ways round."""
    ranks = pd.DataFrame(amounts).rank(pct=True)
    known = ranks.notna().to_numpy(np.float64)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy(np.float64)
    squares = (centred**2).T @ known
    likeness = np.abs(centred.T @ centred) / np.sqrt(squares * squares.T + 1e-12)
    np.fill_diagonal(likeness, 0)
    pairs = {
        (place, int(other))
        for place, row in enumerate(likeness)
        for other in np.argsort(-row, kind="stable")[:_PARTNERS]
        if row[other] > _LEAST_LIKENESS
    }
    return sorted(pairs | {(other, place) for place, other in pairs})


def _line(given: np.ndarray, own: np.ndarray) -> tuple[tuple[float, ...], str] | None:
    """The rank and text of the straight line that most pairs lie on. `given` is ascending."""
    half = len(given) // 2
    rise, run = own[half:][:half] - own[:half], given[half:][:half] - given[:half]
    if not run.any() or not (slope := float(np.median(rise[run > 0] / run[run > 0]))):
        return None
    errors = np.abs(own - slope * given - np.median(own - slope * given))
    slacks = _slacks(given, own, slope)
    if np.median(errors) > 3 * np.median(slacks[-1]):  # the line is only a first estimate
        return None
    usual = errors <= np.quantile(errors, _LEAST_SHARE, method="higher")
    least = _LEAST_SHARE if len(given) > FEW_VALUES else 1
    found = [
        ((-share, level), text)
        for text, values in _lines_through(given, own, usual)
        for level, slack in enumerate(slacks)
        if (share := float((np.abs(own - values) <= slack).mean())) >= least
    ]
    return min(found, key=lambda line: line[0], default=None)


def _slacks(given: np.ndarray, own: np.ndarray, slope: float) -> list[np.ndarray]:
    """How far a copy may lie from its line: if exact, if rounded, and if its source was rounded
    afterwards. Two counts that differ by 0 or 1 must not pass for either kind of rounding."""
    once = rounding_error(own)
    twice = once + abs(slope) * rounding_error(given, unless_few=True)
    is_rescaled, roundings = abs(abs(slope) - 1) > _LEAST_RESCALING, [0.0]
    if twice <= _FINE_ROUNDING * own.std():
        roundings += [once, twice]
    elif is_rescaled and _is_a_function(given) and once <= _MOST_ERROR * own.std():
        roundings.append(once)
    return [rounding + 1e-6 * np.abs(own) + 1e-9 * own.std() for rounding in roundings]


def _lines_through(
    given: np.ndarray, own: np.ndarray, usual: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Formulas that fit the `usual` pairs, simplest first, each with its values."""
    x, y = given[usual], own[usual]
    centred = x - x.mean()
    if not (np.ptp(x) and centred @ y):
        return
    slope = centred @ y / (centred @ centred)
    yield from _multiples(given, x @ y / (x @ x) or slope)
    if own[-1] and given[-1]:  # in a long tail, the largest amount shows most of a factor's digits
        yield from _multiples(given, own[-1] / given[-1])
    if (divisor := round(1 / slope)) > 1:  # as whole years follow from months
        yield f"{{}} // {divisor}", given // divisor
    for text, values in _multiples(given, slope):
        for shift in _shortened((own - values)[usual].mean()):
            yield f"{text} {'-' if shift < 0 else '+'} {abs(shift):.10g}", values + shift


def _multiples(given: np.ndarray, slope: float) -> Iterator[tuple[str, np.ndarray]]:
    for factor, divisor in zip(_shortened(slope), _shortened(1 / slope), strict=True):
        if abs(divisor) > 1:
            yield f"{{}} / {divisor:.10g}", given / divisor
        yield "{}" if factor == 1 else f"{factor:.10g} * {{}}", factor * given


def _shortened(number: float) -> list[float]:
    return [float(f"{number:.{digits}g}") for digits in range(1, _MOST_DIGITS + 1)]


def _is_curve(given: np.ndarray, own: np.ndarray) -> bool:
    """Whether two columns of many values never disagree on the order of two rows."""
    if min(len(np.unique(given)), len(np.unique(own))) <= FEW_VALUES:
        return False
    rises = (np.diff(x[np.lexsort((x, given))]) >= 0 for x in (own, -own))
    return _is_a_function(given) and any(each.all() for each in rises)


def _is_a_function(given: np.ndarray) -> bool:
    """Whether nearly every value of the source goes with just one value of the copy."""
    return len(np.unique(given)) >= _LEAST_SHARE * len(given)
