"""The slow imports, which the command puts off until its arguments have proved sound."""

import gc
import sys

import vsexplore
from vsexplore._interrupts import raise_on_interrupt


def import_libraries() -> None:
    if "vsexplore._interface" not in sys.modules:
        # Imports leave hardly any garbage, yet looking for it takes a fifth of their time.
        gc.disable()
        vsexplore._import_interface()
        gc.freeze()
        gc.enable()
    raise_on_interrupt()
