"""Inner loops for the CPU, that numba compiles. They check no bounds.

Numba refreshes a kernel's cache only when the kernel's own file changes. After editing a file that
it draws on, delete `__pycache__`.
"""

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
