"""The slow imports, which the command puts off until its arguments have proved sound."""

import gc
import sys

import vsexplore
from vsexplore._interrupts import raise_on_interrupt

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # At Python's 700, a run spends a second or two on them.


def import_libraries() -> None:
    if "vsexplore._interface" not in sys.modules:
        # Imports leave hardly any garbage, yet looking for it takes a fifth of their time.
        gc.disable()
        vsexplore._import_interface()
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
    raise_on_interrupt()
