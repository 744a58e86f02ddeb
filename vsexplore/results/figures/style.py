"""The look that all figures share. Figures are built without pyplot, so no state is global."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vsexplore._files import write_atomically

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442",
)  # fmt: skip
GREY = "#6B7280"


def panels(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (4.0, 3.2), **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its (rows, columns) array of axes, each `size` inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for axis in axes.flat:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="#E5E7EB", linewidth=0.6)
        axis.set_axisbelow(True)
    return figure, axes


def plain(text: object) -> str:
    """Users' text as a label: never typeset as mathematics, nor hidden from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_atomically(path, png(figure))
