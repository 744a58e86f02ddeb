"""The largest table that vsexplore accepts."""

from vsexplore.errors import VsexploreError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_BYTES = 4 * 10**9  # of a file, once unpacked


def check_size(name: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Refuse a table as soon as the rows, columns or bytes seen so far are too many."""
    if rows > MAX_ROWS:
        raise VsexploreError(
            f"{name} has more than {MAX_ROWS:,} rows, which is the limit. "
            "Split it by segment, or drop repeated rows."
        )
    if columns > MAX_COLUMNS:
        raise VsexploreError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that the model uses."
        )
    if size > MAX_BYTES:
        raise VsexploreError(
            f"{name} is larger than the limit of {MAX_BYTES:,} bytes, unpacked. "
            "Keep only the columns that the model uses, or save it as Parquet."
        )
