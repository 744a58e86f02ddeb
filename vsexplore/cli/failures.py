"""Exit statuses, and errors as one readable message."""

import re
import sys

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from vsexplore.errors import VsexploreError

CRASHED, BAD_INPUT, INTERRUPTED = 1, 2, 130
USER_ERRORS = (VsexploreError, HydraException, OmegaConfBaseException)


def refuse(error: BaseException, where: str = "") -> int:
    """Print the error, and return its exit status."""
    print(f"vsexplore: {where}{message_of(error)}", file=sys.stderr)
    return BAD_INPUT


def message_of(error: BaseException) -> str:
    """Without the lines in which Hydra and OmegaConf describe their own insides."""
    if isinstance(error, VsexploreError):
        return str(error)
    text = str(error).partition("\nConfig search path:")[0]
    if isinstance(error.__cause__, OmegaConfBaseException):
        text += f"\n{error.__cause__}"
    if launcher := re.search(r"launcher/(joblib|submitit)", text):
        install = f'pip install ".[{launcher[1]}]"'
        return f"The {launcher[1]} launcher is not installed. In the checkout, run: {install}"
    inner = ("full_key", "object_type", "reference_type", "To append to your config", "Key '")
    lines = [line.strip() for line in text.splitlines()]
    kept = [line.rstrip(".") for line in lines if line and not line.startswith(inner)]
    head, marker, options = ". ".join(kept or lines[:1]).partition("Available options in")
    listed = options.replace(":. ", ": ").replace(". ", ", ")
    return f"{head}{marker}{listed}. `vsexplore --help` lists the keys."
