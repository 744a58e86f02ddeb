"""Inner loops for the CPU, that numba compiles. They take arrays, and check no bounds."""

import importlib
import sys


def _import_numba() -> None:
    """Numba takes any folder or script named `coverage` for coverage.py, and crashes on it."""
    hidden = sys.modules.pop("coverage", None)
    sys.modules["coverage"] = None  # type: ignore[assignment]  # None makes an import fail
    try:
        importlib.import_module("numba")
    finally:
        del sys.modules["coverage"]
        if hidden is not None:
            sys.modules["coverage"] = hidden


_import_numba()
