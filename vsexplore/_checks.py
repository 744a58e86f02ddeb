"""Named checks of users' arguments. Each returns the clean value or raises `VsexploreError`."""

import difflib
import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from vsexplore.errors import VsexploreError

# By a setting's name, so that every class with such a setting has the same limit.
LIMITS = {
    "radius": 1e30,  # networks work in single precision
    "n_samples": 1_000_000,
    "n_models": 100_000,
    "n_draws": 100_000,
    "n_surface": 100_000,
    "repeats": 1_000,
    "depth": 100,
    "steps": 10_000_000,
    "max_steps": 10_000_000,
    "epochs": 1_000_000,
    "Each end of batch_size": 100_000,
    "a hidden width": 10_000,
}
MAX_HIDDEN_WEIGHTS = 1_000_000
MAX_DRAWN_PARAMETERS = 1_000_000_000


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number of at least `minimum`, and within any limit for its name."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise VsexploreError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if int(value) > (limit := LIMITS.get(name, math.inf)):
        raise VsexploreError(f"{name} is {int(value):,}, and the limit is {limit:,}. Lower it.")
    return int(value)


def check_widths(hidden: Sequence[int]) -> None:
    if (n_weights := sum(a * b for a, b in pairwise(hidden))) > MAX_HIDDEN_WEIGHTS:
        raise VsexploreError(
            f"Hidden widths of {listing(hidden)} take {n_weights:,} weights, and the limit is "
            f"{MAX_HIDDEN_WEIGHTS:,}. Assume a smaller network with model_class, such as [64, 64]."
        )


def check_draws(n_models: int, n_parameters: int) -> None:
    """Refuse more models than fit in memory, before any is drawn."""
    if n_models * n_parameters > MAX_DRAWN_PARAMETERS:
        raise VsexploreError(
            f"{n_models:,} models of {n_parameters:,} parameters each are past the limit of "
            f"{MAX_DRAWN_PARAMETERS:,} parameters in all. Draw fewer, or assume a smaller "
            "class of models with model_class."
        )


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
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    number = math.nan
    with suppress(OverflowError):  # a whole number may be too large for a float
        number = float(value) if is_real else number
    if math.inf > number > (limit := LIMITS.get(name, math.inf)):
        raise VsexploreError(f"{name} is {number:g}, and the limit is {limit:g}. Lower it.")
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


def check_flag(name: str, value: Any) -> bool:
    """True or False. Any text, even "false", would otherwise count as True."""
    if not isinstance(value, bool | np.bool_):
        raise VsexploreError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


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


def places(rows: np.ndarray) -> str:
    """These row positions in words. Notes stand in the report, where a label could name someone."""
    return f"{listing((rows + 1).tolist(), 30)} (counting from 1)"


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
