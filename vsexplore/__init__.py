"""Measure what published example decisions leak about a classifier, and find a safe release.

The names in `__all__` are the public interface. The subpackages are private.
"""

import importlib
import typing

from vsexplore import _interrupts


def _import_interface() -> None:
    """All names at once, so that the function `coverage` hides the subpackage of that name."""
    globals().pop("__getattr__", None)
    interface = importlib.import_module("vsexplore._interface")
    globals().update({name: getattr(interface, name) for name in ("__all__", *interface.__all__)})


if typing.TYPE_CHECKING:
    from vsexplore._interface import *  # noqa: F403
elif _interrupts.is_the_command():
    # It reads its arguments first, so that help and typing errors need not wait for torch.
    def __getattr__(name: str) -> typing.Any:
        _import_interface()
        return getattr(importlib.import_module(__name__), name)
else:
    _import_interface()
