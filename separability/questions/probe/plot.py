"""The layers side by side: a panel for each of the table's findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.points import Floats
from separability.questions.probe.measure import LayerRow
from separability.support.figures import COLOURS
from separability.support.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMES = 25
_OTHER: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--", "marker": "x"}


def _column(rows: Sequence[LayerRow], name: str) -> Floats:
    return np.array([getattr(row, name) for row in rows], dtype=float)


def _frame(ax: "Axes", rows: Sequence[LayerRow], title: str, unit: str) -> None:
    step = -(-len(rows) // MOST_NAMES)
    names = [f"{plain(row.layer):.24}" for row in rows[::step]]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(rows), step), names, **(slanted if len("".join(names)) > 30 else {}))
    ax.set(title=title, ylabel=unit, xlim=(-0.5, len(rows) - 0.5))
    if ax.get_legend_handles_labels()[0]:
        ax.legend()


def _with_interval(ax: "Axes", rows: Sequence[LayerRow], name: str, stem: str, label: str) -> None:
    ax.plot(_column(rows, name), marker="o", color=COLOURS[0], label=label)
    ends = _column(rows, f"{stem}_low"), _column(rows, f"{stem}_high")
    ax.vlines(range(len(rows)), *ends, color=COLOURS[0])


def draw_margins(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    margins = _column(rows, "relative_margin")
    ax.plot(margins, marker="o", color=COLOURS[0], label="separable")
    for verdict, marker, colour in ("inseparable", "X", COLOURS[1]), ("undecided", "$?$", "grey"):
        if places := [k for k, row in enumerate(rows) if row.verdict == verdict]:
            style: dict[str, Any] = {"marker": marker, "color": colour, "clip_on": False}
            ax.plot(places, [0] * len(places), linestyle="", label=verdict, zorder=3, **style)
    ax.set_ylim(0, 1.1 * np.nanmax(margins, initial=0) or 1)
    _frame(ax, rows, "Verdict and margin (proved)", "margin / RMS distance from the mean")


def draw_controls(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    shares = [row.controls_separable / row.controls if row.controls else np.nan for row in rows]
    ax.plot(shares, marker="o", color=COLOURS[0], label="shuffled labels")
    ax.plot(_column(rows, "cover_chance"), label="Cover's chance", **_OTHER)
    ax.set_ylim(-0.05, 1.05)
    _frame(ax, rows, "Separable by chance (sampled)", "share of labellings")


def draw_dimensions(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    _with_interval(ax, rows, "critical_dimension", "critical_dimension", "median, 95% interval")
    ax.plot(_column(rows, "critical_dimension_predicted"), label="predicted", **_OTHER)
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    _frame(ax, rows, "Critical dimension (sampled)", "least random dimensions that separate")


def draw_accuracy(ax: "Axes", rows: Sequence[LayerRow]) -> None:
    _with_interval(ax, rows, "held_out_accuracy", "held_out", "")
    _frame(ax, rows, "Held-out accuracy (sampled)", "share right, with its 95% interval")


def panels(rows: Sequence[LayerRow]) -> list[Any]:
    """The functions that have something to draw."""
    wanted = {
        draw_margins: True,
        draw_controls: any(row.controls for row in rows),
        draw_dimensions: any(row.projections for row in rows),
        draw_accuracy: any(row.held_out_rows for row in rows),
    }
    return [draw for draw, is_wanted in wanted.items() if is_wanted]
