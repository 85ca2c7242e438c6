"""The figure of `probe`: a panel for each measured quantity, with the layers along the x-axis."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.points import Floats
from separability.questions.probe.measure import ROUNDING_NOTE, Findings, LayerRow
from separability.support.figures import COLOURS
from separability.support.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = Callable[["Axes", Sequence[LayerRow]], None]

CAPTION = "The verdict, the margin or hinge loss, and the sampled measures of each layer."

_MAX_LABELLED_LAYERS = 25
_THEORY_STYLE: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--", "marker": "x"}


def _column(rows: Sequence[LayerRow], name: str) -> Floats:
    """One column of the table, with NaN where it was not measured."""
    return np.array([getattr(row, name) for row in rows], dtype=float)


def _short_name(name: str) -> str:
    """A layer's name in at most 24 characters. Names often differ only near one of their ends."""
    name = plain(name)
    return name if len(name) <= 24 else f"{name[:16]}…{name[-7:]}"


def _label_axes(ax: "Axes", rows: Sequence[LayerRow], title: str, unit: str) -> None:
    """Add the title, the legend and the layers' names, which are slanted if they are long."""
    step = math.ceil(len(rows) / _MAX_LABELLED_LAYERS)
    names = [_short_name(row.layer) for row in rows[::step]]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(rows), step), names, **(slanted if len("".join(names)) > 30 else {}))
    ax.set(title=title, ylabel=unit, xlim=(-0.5, len(rows) - 0.5))
    if ax.get_legend_handles_labels()[0]:
        ax.legend()


def _draw_with_interval(
    ax: "Axes", rows: Sequence[LayerRow], name: str, stem: str, label: str
) -> None:
    """Draw the column `name`, with bars from the column `stem`_low to `stem`_high."""
    ax.plot(_column(rows, name), marker="o", color=COLOURS[0], label=label)
    ends = _column(rows, f"{stem}_low"), _column(rows, f"{stem}_high")
    ax.vlines(range(len(rows)), *ends, color=COLOURS[0])


def _circle_rounding(ax: "Axes", rows: Sequence[LayerRow], values: Floats) -> None:
    """Circle the values of the layers that are separable only through rounding errors."""
    if places := [k for k, row in enumerate(rows) if row.note == ROUNDING_NOTE]:
        style: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "clip_on": False}
        ax.plot(places, values[places], "ko", label="only through rounding", **style)


def _draw_margins(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    """Draw the relative margin of each separable layer, and mark the other layers at 0."""
    margins = _column(rows, "relative_margin")
    ax.plot(margins, marker="o", color=COLOURS[0], label="separable")
    for verdict, marker, colour in ("inseparable", "X", COLOURS[1]), ("undecided", "$?$", "grey"):
        if places := [k for k, row in enumerate(rows) if row.verdict == verdict]:
            style: dict[str, Any] = {"marker": marker, "color": colour, "clip_on": False}
            ax.plot(places, [0] * len(places), linestyle="", label=verdict, zorder=3, **style)
    _circle_rounding(ax, rows, margins)
    ax.set_ylim(0, 1.1 * np.nanmax(margins, initial=0) or 1)
    _label_axes(ax, rows, "Verdict and margin (proved)", "margin / spread of the rows")


def _draw_hinge_losses(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    losses = _column(rows, "hinge_loss")
    ax.plot(losses, marker="o", color=COLOURS[1], clip_on=False)
    _circle_rounding(ax, rows, losses)
    ax.set_ylim(0, 1.1 * np.nanmax(losses))
    _label_axes(ax, rows, "Overlap of the classes (proved)", "least hinge loss; 0 is separable")


def _draw_controls(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    shares = [row.controls_separable / row.controls if row.controls else np.nan for row in rows]
    ax.plot(shares, marker="o", color=COLOURS[0], label="shuffled labels")
    ax.plot(_column(rows, "cover_chance"), label="Cover's chance", **_THEORY_STYLE)
    ax.set_ylim(-0.05, 1.05)
    _label_axes(ax, rows, "Separable by chance (sampled)", "share of labellings")


def _draw_dimensions(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    _draw_with_interval(
        ax, rows, "critical_dimension", "critical_dimension", "median, 95% interval"
    )
    if any(row.critical_dimension_predicted for row in rows):
        ax.plot(_column(rows, "critical_dimension_predicted"), label="predicted", **_THEORY_STYLE)
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    _label_axes(ax, rows, "Critical dimension (sampled)", "dimensions that separate")


def _draw_accuracy(ax: "Axes", rows: Sequence[LayerRow], baselines: Sequence[float]) -> None:
    _draw_with_interval(ax, rows, "held_out_accuracy", "held_out", "linear classifier")
    guessing = [share or np.nan for share in baselines]
    ax.plot(guessing, label="guessing the largest class", **_THEORY_STYLE)
    _label_axes(ax, rows, "Held-out accuracy (sampled)", "accuracy, 95% interval")
    # Matplotlib would place the legend over the intervals, so it gets room of its own.
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - (top - bottom) / 4, top)
    ax.legend(loc="lower right")


def panels(found: Findings) -> list[Panel]:
    """The panels that have something to show."""
    rows = found.rows
    has_losses = any(row.hinge_loss for row in rows)
    shown: dict[Panel, bool] = {
        _draw_margins: not has_losses or any(row.verdict != "inseparable" for row in rows),
        _draw_hinge_losses: has_losses,
        _draw_controls: any(row.controls for row in rows),
        _draw_dimensions: any(row.projections for row in rows),
        partial(_draw_accuracy, baselines=found.baselines): any(row.held_out_rows for row in rows),
    }
    return [panel for panel, is_shown in shown.items() if is_shown]


def _grid(count: int) -> tuple[int, int]:
    """The numbers of rows and columns in which to arrange so many panels."""
    return (2, math.ceil(count / 2)) if count > 3 else (1, count)


def figure_size(found: Findings) -> tuple[float, float]:
    """The size in inches of the figure that `draw_panels` fills."""
    down, across = _grid(len(panels(found)))
    return 5.0 * across, 3.8 * down


def draw_panels(figure: "Figure", found: Findings) -> None:
    """Draw a panel for each quantity that was measured."""
    shown = panels(found)
    for place, draw in enumerate(shown, 1):
        draw(figure.add_subplot(*_grid(len(shown)), place), found.rows)
