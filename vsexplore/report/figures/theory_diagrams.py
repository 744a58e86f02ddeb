"""Diagrams of the geometry in Yan & Zhang (2022): its Figures 2 and 7 to 10."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Wedge

from vsexplore import theory
from vsexplore.report.figures.style import BLUE, GREEN, GREY, ORANGE, RED, panels

_LIGHT_GREEN = "#A6DDCE"
_UP = math.pi / 2


def notation() -> Figure:
    """Figure 2's angles, and Figure 7's projection, at phi = 0.7 and psi = 0.3."""
    phi, psi, theta = 0.7, 0.3, 0.25
    figure, ((angles, projection),) = panels(1, 2, size=(4.6, 5.0))

    _circle(angles, "Notation (Figure 2)")
    _sector(angles, -phi, phi, color=_LIGHT_GREEN, label=r"version space: $\sin\phi = \alpha$")
    for centre, label in ((_UP, r"boundary region: $2\sin(\psi/2) = r$"), (-_UP, None)):
        _sector(angles, centre - psi, centre + psi, color=RED, alpha=0.35, label=label)
    _released_arcs(angles, phi)
    _angle(angles, 0, phi, r"$\phi$")
    _angle(angles, _UP - psi, _UP, r"$\psi$")
    _legend(angles)

    _circle(projection, "The version space, projected (Figure 7)")
    _segment(projection, phi, -phi, phi, color=_LIGHT_GREEN, label="models that refuse $x$")
    _segment(projection, phi, -theta, phi, color=GREEN, label="models that accept $x$")
    projection.plot(*np.array([[0, 0], _unit(-theta)]).T, color=GREY, linewidth=0.8)
    projection.plot(*np.array([[0, 0], _unit(_UP - theta)]).T, color=GREY, linewidth=0.8)
    projection.plot(*_unit(_UP - theta), "o", color=RED, label="$x$")
    _angle(projection, -theta, 0, r"$\theta$")
    _angle(projection, _UP - theta, _UP, r"$\theta$")
    _legend(projection)
    return figure


def propositions(curves: pd.DataFrame) -> Figure:
    """Each construction above its curve. `curves` has `proposition`, `alpha` and `certainty`."""
    figure, (drawings, plots) = panels(2, 3, size=(4.4, 4.2), height_ratios=(3, 2))
    _five_points(drawings[0])
    _skewed_prior(drawings[1])
    _two_pivots(drawings[2])
    for axis in drawings:
        _legend(axis)

    for axis, (_, curve) in zip(plots, curves.groupby("proposition"), strict=True):
        axis.plot(curve["alpha"], curve["certainty"], color=BLUE, label="this construction")
        axis.set(xlabel=r"cut-off $\alpha$", ylabel="boundary certainty", ylim=(-0.02, 1.03))
    first = theory.Proposition1()
    for alpha in (2.5, 7.5):
        value = first.certainty(alpha)
        plots[0].text(alpha, value + 0.03, f"{value:.3f}", ha="center")
    alphas = np.linspace(0, 0.995, 200)
    second, third = theory.Proposition2(), theory.Proposition3()
    for axis, d, r in ((plots[1], second.d, second.r), (plots[2], 2, third.r)):
        plain = [theory.boundary_certainty(d, alpha, r) for alpha in alphas]
        axis.plot(alphas, plain, color=GREY, linestyle="--", label="Theorem 1")
    plots[1].set_ylabel("certainty of the pair")
    plots[2].axhline(1 / 3, color="black", linewidth=0.8, linestyle=":", label="1/3")
    for axis in plots[1:]:
        axis.legend(frameon=False)
    return figure


def _five_points(axis: Axes) -> None:
    example = theory.Proposition1()
    _circle(axis, "Proposition 1: off the sphere (Figure 8)")
    for alpha, colour in ((7.5, _LIGHT_GREEN), (2.5, GREEN)):
        label = rf"version space at $\alpha = {alpha}$"
        _sector(axis, *example.version_space(alpha), color=colour, label=label)
    directions = example.points / np.linalg.norm(example.points, axis=1, keepdims=True)
    axis.plot(*directions[:3].T, "o", color=BLUE, label="directions of the far points")
    axis.plot(*directions[3:].T, "o", color=RED, label="directions of the pair")
    for name, (x, y) in zip(("x^1", "x^2", "x^3", "z^1", "z^2"), directions, strict=True):
        side = {"x^1": 0.07, "x^3": -0.07}.get(name, 0)  # these two nearly coincide
        axis.text(1.13 * x + side, 1.13 * y, f"${name}$", ha="center", va="center")


def _skewed_prior(axis: Axes) -> None:
    example = theory.Proposition2()
    _circle(axis, "Proposition 2: another prior (Figure 9)")
    small, large = math.asin(example.alpha_small), math.asin(example.alpha_large)
    half_move = math.asin(example.r / 2)
    label = rf"added by $\alpha = {example.alpha_large}$: all separate the pair"
    _segment(axis, large, -half_move, half_move, color=_LIGHT_GREEN, label=label)
    label = rf"version space at $\alpha = {example.alpha_small}$"
    _segment(axis, small, -small, small, color=GREEN, label=label)
    axis.plot(*example.pair[:, :2].T, "o", color=RED, label="the pair")


def _two_pivots(axis: Axes) -> None:
    example, alpha = theory.Proposition3(), 0.5
    _circle(axis, "Proposition 3: with a bias (Figure 10)")
    half_angles = example.half_angles(alpha)
    for pivot, half, colour, label in zip(
        example.pivots,
        half_angles,
        (_LIGHT_GREEN, GREEN),
        ("boundaries through the origin", "boundaries through (0, 1)"),
        strict=True,
    ):
        for turn in np.linspace(-half, half, 9):
            ends = pivot + np.outer([-3, 3], _unit(_UP + turn))
            axis.plot(*ends.T, color=colour, linewidth=0.8, label=label if turn == half else None)
    _released_arcs(axis, half_angles[0])
    axis.plot(*example.pair.T, "o", color=RED, label="the pair")


def _unit(angle: Any) -> np.ndarray:
    """(2, ...) coordinates on the unit circle."""
    return np.array([np.cos(angle), np.sin(angle)])


def _circle(axis: Axes, title: str) -> None:
    """The unit circle with the true model's weights and boundary."""
    axis.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    axis.plot([0, 0], [-1.1, 1.1], color=GREY, linewidth=0.8, linestyle="--")
    axis.arrow(0, 0, 1, 0, width=0.014, color=ORANGE, length_includes_head=True, zorder=4)
    axis.text(1.05, 0, "$w^*$", va="center")
    axis.set(title=title, xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    axis.set_axis_off()


def _sector(axis: Axes, start: float, end: float, **style: Any) -> None:
    axis.add_patch(Wedge((0, 0), 1, math.degrees(start), math.degrees(end), linewidth=0, **style))


def _segment(axis: Axes, phi: float, start: float, end: float, **style: Any) -> None:
    """The shadow of the cap of half-angle `phi`, between two polar angles."""
    chord = math.cos(phi) * np.array([[1, 1], [math.tan(end), math.tan(start)]])
    axis.fill(*np.hstack([_unit(np.linspace(start, end, 60)), chord]), linewidth=0, **style)


def _released_arcs(axis: Axes, phi: float) -> None:
    arc = _unit(np.linspace(phi - _UP, _UP - phi, 60))
    axis.plot(*arc, color=BLUE, linewidth=3, label=r"released: $|w^* \cdot x| > \alpha$")
    axis.plot(*-arc, color=BLUE, linewidth=3)


def _angle(axis: Axes, start: float, end: float, name: str) -> None:
    axis.plot(*0.5 * _unit(np.linspace(start, end, 20)), color="black", linewidth=0.8)
    x, y = 0.6 * _unit((start + end) / 2)
    axis.text(x, y, name, ha="center", va="center")


def _legend(axis: Axes) -> None:
    axis.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize="small")
