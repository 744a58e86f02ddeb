"""Named checks of users' arguments. Each returns the clean value or raises `VsexploreError`."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from vsexplore.errors import VsexploreError


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise VsexploreError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    """A finite number within the given limits."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if (
        math.isfinite(number)
        and (above is None or number > above)
        and (at_least is None or number >= at_least)
        and (below is None or number < below)
        and (at_most is None or number <= at_most)
    ):
        return number
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = " and".join(f" {word} {x:g}" for word, x in limits.items() if x is not None)
    raise VsexploreError(f"{name} must be a finite number{wanted}, not {value!r}.")


def check_choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of `options`."""
    if not isinstance(value, str) or value not in options:
        raise VsexploreError(
            f"{name} must be one of {listing(options)}, not {value!r}.{suggestion(value, options)}"
        )
    return value


def check_matrix(name: str, value: Any) -> np.ndarray:
    """A two-dimensional float64 array of finite numbers, with at least one column."""
    try:
        matrix = np.asarray(off_torch(value), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise VsexploreError(f"{name} must hold numbers only ({error}).") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise VsexploreError(f"{name} must be shaped (rows, columns), not {matrix.shape}.")
    finite = np.isfinite(matrix)
    if not finite.all():
        rows = listing(np.flatnonzero(~finite.all(axis=1)))
        raise VsexploreError(
            f"{name} has missing or infinite values in rows {rows}. Fill or drop them."
        )
    return matrix


def off_torch(value: Any) -> Any:
    """A tensor as an array, whatever its device, dtype or gradient; anything else as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def listing(items: Iterable[Any], most: int = 10) -> str:
    """Items for a message: `'a', 'b' and 3 more`."""
    plain = [item.item() if isinstance(item, np.generic) else item for item in items]
    shown = ", ".join(map(repr, plain[:most]))
    return f"{shown} and {len(plain) - most:,} more" if len(plain) > most else shown


def suggestion(value: Any, options: Iterable[Any]) -> str:
    """A sentence that offers the option nearest to a mistyped value, or nothing."""
    by_text = {str(option).lower(): option for option in options}
    close = difflib.get_close_matches(str(value).lower(), by_text, n=1)
    return f" Did you mean {listing([by_text[close[0]]])}?" if close else ""
