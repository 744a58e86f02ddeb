"""The look that all figures share. Figures are built without pyplot, so no state is global."""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from vsexplore._files import write_atomically

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442",
)  # fmt: skip
GREY = "#6B7280"
_FONT = "DejaVu Sans"
_further_fonts: set[str] = set()  # those that some label has needed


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


def legend(figure: Figure, n_columns: int) -> None:
    """Below the panels, with each label once. A line without a point to show is left out."""
    handles = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
        if not isinstance(handle, Line2D) or np.isfinite(handle.get_xydata()).all(axis=1).any()
    }
    if handles:
        options: dict[str, Any] = {"ncols": n_columns, "frameon": False, "fontsize": 9}
        figure.legend(handles.values(), handles, loc="outside lower center", **options)


def title(axis: Axes, text: str, size: int = 11) -> None:
    """At a stated height, which saves measuring all the axis's labels each time it is drawn."""
    axis.set_title(text, y=1.0, fontsize=size)


def ring(axis: Axes, x: float, y: float, label: str) -> None:
    """Marks a point, and leaves it in view."""
    style: dict[str, Any] = {
        "markersize": 15,
        "markerfacecolor": "none",
        "markeredgewidth": 2,
        "clip_on": False,
    }
    axis.plot(x, y, "o", color=GREEN, label=label, **style)


def plain(text: object) -> str:
    """Users' text as a label: never typeset as mathematics, nor hidden from a legend. A letter
    that no installed font has is given by its number."""
    letters = (letter if _font_with(letter) else f"[{ord(letter):X}]" for letter in str(text))
    escaped = "".join(letters).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def png(figure: Figure) -> bytes:
    for text in figure.findobj(Text) if _further_fonts else ():
        if not text.get_text().isascii():
            fonts = filter(None, map(_font_with, text.get_text()))
            text.set_fontfamily(list(dict.fromkeys([_FONT, *fonts])))
    # `savefig` would draw the figure twice.
    figure.set_dpi(110)
    buffer = io.BytesIO()
    FigureCanvasAgg(figure).print_png(buffer)
    return buffer.getvalue()


@cache
def _font_with(letter: str) -> str | None:
    """The name of an installed font that has the letter."""
    if letter.isascii() or font_manager.get_font(font_manager.findfont(_FONT)).get_char_index(
        ord(letter)
    ):
        return _FONT
    for path in sorted(
        font_manager.findSystemFonts(),
        key=lambda path: ("Sans" not in path, "Regular" not in path, path),
    ):
        with suppress(OSError, RuntimeError):  # a font that matplotlib cannot use
            if (font := font_manager.get_font(path)).get_char_index(ord(letter)):
                font_manager.fontManager.addfont(path)  # its list may be older than the font
                _further_fonts.add(font.family_name)
                return str(font.family_name)
    return None


def save_figure(figure: Figure, path: Path) -> None:
    write_atomically(path, png(figure))
