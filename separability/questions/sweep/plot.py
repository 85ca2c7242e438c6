"""Curves with confidence bands, drawn from the rows of a summary."""

import math
import textwrap
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from separability.questions.folder import Row
from separability.questions.sweep.grid import distinct_values, point_label, swept_parameters
from separability.support.exponents import number_text
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BANDS = {
    "probability": ("separation probability", "ci_low", "ci_high"),
    "accuracy": ("average accuracy", "accuracy_low", "accuracy_high"),
    "margin_median": ("margin, if separable (quartiles)", "margin_q25", "margin_q75"),
    "svm_probability": ("separation probability", "svm_ci_low", "svm_ci_high"),
    "svm_accuracy": ("average accuracy", "svm_accuracy_low", "svm_accuracy_high"),
    "hinge_loss": ("mean least hinge loss", "hinge_loss_low", "hinge_loss_high"),
    "held_out_accuracy": ("held-out accuracy", "held_out_low", "held_out_high"),
}
"""For each column that is drawn: its axis label, and the columns that bound its band."""
AXIS_LABELS = {
    "width": "width",
    "max_bias": "largest bias λ",
    "depth": "depth",
    "leak": "leak rate",
    "gain": "gain",
}
LINES = ("-", "--", ":", "-.")
MAX_PLOTTED_CURVES = len(COLOURS) * 3
"""The most curves on axes that the user gives."""
MAX_PANEL_CURVES = 5
MAX_PANELS = 12
"""The most panels for one metric."""
_PANEL_METRICS = ("probability", "accuracy", "hinge_loss", "margin_median", "held_out_accuracy")
_MAX_MARKERS = 30
_MAX_TICKS = 9
_DOTTED: dict[str, Any] = {"linestyle": (0, (1, 1.2)), "linewidth": 2.0}
_DASHED: dict[str, Any] = {"linestyle": (0, (6, 3)), "linewidth": 1.1}
_MODELS = {
    "probability": [("predicted", "predicted (no bound)", _DOTTED)],
    "margin_median": [
        ("margin_predicted", "predicted margin (no certificate)", _DOTTED),
        ("margin_limit", "margin at infinite width (no certificate)", _DASHED),
    ],
}
"""Beside a measured column: the columns that come from a model, with their labels and styles."""


class Panel(NamedTuple):
    """Curves that share their axes. Each is a list of summary rows, under its label."""

    title: str
    curves: dict[str, list[Row]]


def draw_curve(
    axes: Any, rows: Sequence[Row], x: str, y: str, label: str, colour: int, line: str = "-"
) -> None:
    """Draw the column `y` of these rows against the column `x`, with its band.

    `colour` is an index into the palette, and also chooses the marker.
    """
    name, *band = BANDS[y]
    table = np.array([[row[key] for key in (x, y, *band)] for row in rows], float)
    across, middle, low, high = table[np.argsort(table[:, 0])].T
    ink = COLOURS[colour % len(COLOURS)]
    axes.plot(
        across,
        middle,
        line,
        color=ink,
        label=label,
        linewidth=1.4,
        marker=MARKERS[colour % len(MARKERS)],
        markersize=3.5,
        markerfacecolor=ink if line == "-" else "white",
        markevery=len(rows) // _MAX_MARKERS + 1,
    )
    if len(rows) > 1:
        axes.fill_between(across, low, high, color=ink, alpha=0.16, linewidth=0)
    else:
        axes.vlines(across, low, high, color=ink, alpha=0.5)
    axes.set(xlabel=AXIS_LABELS[x], ylabel=name)
    if y.endswith("probability"):
        axes.set_ylim(-0.03, 1.03)
    if x in ("width", "depth") and axes.get_xscale() == "linear":
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def add_legend(figure: Any, columns: int = 4) -> None:
    """Add one legend below the panels that have none, in which each label appears once."""
    unexplained = [axes for axes in figure.axes if not axes.get_legend()]
    entries = {line.get_label(): line for axes in unexplained for line in axes.get_lines()}
    entries = {label: line for label, line in entries.items() if not label.startswith("_child")}
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


class SweepPicture:
    """Each metric against the setting that takes the most values, with a few curves to a panel."""

    def __init__(self, rows: Sequence[Row], title: str) -> None:
        self._x = max(AXIS_LABELS, key=lambda name: distinct_values(rows, name))
        names = [key for key in swept_parameters(rows) if key != self._x]
        self._curves = _curves_by_label(rows, names)
        self._groups = _split_into_panels(list(self._curves.values()), names)[:MAX_PANELS]
        self._metrics = [y for y in _PANEL_METRICS if any(row.get(y) is not None for row in rows)]
        self._title, self._trials = title, rows[0]["trials"]
        self._labels = list(dict.fromkeys(name for each in self._groups for name in each.curves))

        # Several metrics stand side by side. The panels of a single one fill rows of up to three.
        count = len(self._groups) * len(self._metrics)
        across = (
            len(self._metrics) if len(self._metrics) > 1 else 2 if count == 4 else min(count, 3)
        )
        self._grid = down, _ = math.ceil(count / across), across
        inches = max(3.9 * across, 7.0)

        # The legend gets as many columns as fit, and the figure grows to hold its rows.
        entries = self._labels[: len(COLOURS)] * (2 if "svm_probability" in rows[0] else 1)
        entries += [text for each in _MODELS.values() for name, text, _ in each if name in rows[0]]
        self._legend_columns = max(min(int(12 * inches / (max(map(len, entries)) + 12)), 6), 1)
        self.size = inches, 1.3 + 2.7 * down + 0.22 * len(entries) / self._legend_columns

    def fill(self, figure: "Figure") -> "Axes":
        """Draw every panel, and return the first axes of the probability."""
        shown = sum(len(group.curves) for group in self._groups)
        figure.suptitle(self._heading(shown), wrap=True)
        # A label keeps its colour in all panels, unless there are more labels than colours.
        shares_legend = len(self._labels) <= len(COLOURS)
        for group in self._groups:
            labels = self._labels if shares_legend else list(group.curves)
            for y in self._metrics:
                axes = figure.add_subplot(*self._grid, len(figure.axes) + 1)
                self._draw_panel(axes, y, group.curves, labels)
                axes.set_title(textwrap.fill(group.title, 40), fontsize="medium")
                if not shares_legend:
                    axes.legend(fontsize="x-small")
        add_legend(figure, self._legend_columns)
        return figure.axes[0]

    def draw_probability(self, axes: "Axes", name: str) -> None:
        """Draw only the probability on the user's axes, with the title and the legend.

        A single curve is labelled `name`. Colours follow those of a sweep that is there already.
        """
        curves = {key or name: rows for key, rows in self._curves.items()}
        curves = dict(list(curves.items())[:MAX_PLOTTED_CURVES])
        taken = [""] * (len(axes.collections) % len(COLOURS))
        self._draw_panel(axes, "probability", curves, [*taken, *curves])
        axes.set_title(self._heading(len(curves)), wrap=True)
        if len(axes.get_legend_handles_labels()[0]) > 1:
            axes.legend(fontsize="small")

    def _heading(self, shown: int) -> str:
        title = self._title
        if shown < len(self._curves):
            title += f" ({shown} of {len(self._curves):,} curves)"
        return f"{title}\n{counted(self._trials, 'trial')} a point; 95% bands"

    def _draw_panel(
        self, axes: "Axes", y: str, curves: dict[str, list[Row]], labels: list[str]
    ) -> None:
        """Draw the column `y` of each curve, in the colour of its place among the `labels`."""
        x, earlier_bands = self._x, len(axes.collections)
        for name, rows in curves.items():
            # A legend leaves out any label that starts with an underscore.
            label, index = f" {name}" if name.startswith("_") else name, labels.index(name)
            draw_curve(axes, rows, x, y, label or "measured", index, LINES[index // len(COLOURS)])
            if f"svm_{y}" in rows[0]:
                svm_label = "SVM" if label in ("", "measured") else f"{label} SVM"
                draw_curve(axes, rows, x, f"svm_{y}", svm_label, index, LINES[3])
        self._draw_models(axes, y, curves, labels)
        bands = axes.collections[earlier_bands:]
        for band in bands:  # many bands would hide the curves
            band.set_alpha((band.get_alpha() or 1) * min(2 / len(bands), 1))
        if is_geometric(values := sorted({row[x] for rows in curves.values() for row in rows})):
            logarithmic_axis(axes, values)
        if y == "margin_median":
            _scale_margins(axes, curves)
        elif y == "hinge_loss":
            axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])

    def _draw_models(
        self, axes: "Axes", y: str, curves: dict[str, list[Row]], labels: list[str]
    ) -> None:
        """Draw what is predicted in each curve's colour, with one legend entry for all curves."""
        for column, text, style in _MODELS.get(y, ()):
            earlier_lines = len(axes.lines)
            for name, rows in curves.items():
                known = [row for row in rows if row.get(column) is not None]
                if points := sorted((row[self._x], row[column]) for row in known):
                    colour = COLOURS[labels.index(name) % len(COLOURS)]
                    marker = "x" if len(points) == 1 else ""
                    axes.plot(*zip(*points, strict=True), color=colour, marker=marker, **style)
            if len(axes.lines) > earlier_lines:
                axes.plot(
                    [], [], color=COLOURS[0] if len(labels) == 1 else "#444444", label=text, **style
                )


def _scale_margins(axes: "Axes", curves: dict[str, list[Row]]) -> None:
    """Start the axis at 0, or make it logarithmic if that would flatten some curve."""
    tops = [max(row["margin_median"] or 0 for row in rows) for rows in curves.values()]
    if any(0 < 20 * top < max(tops) for top in tops):
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)


def _split_into_panels(curves: list[list[Row]], names: list[str]) -> list[Panel]:
    """Give a panel to each value of some of the parameters, and a colour to those of the others.

    The parameters are chosen to show the most curves, with the fewest panels and legend entries.
    """

    def panels_by(chosen: Sequence[str]) -> list[Panel]:
        others = [name for name in names if name not in chosen]
        groups: dict[str, list[tuple[str, list[Row]]]] = {}
        for rows in curves:
            entry = point_label(rows[0], others), rows
            groups.setdefault(point_label(rows[0], chosen), []).append(entry)
        panels = []
        for title, entries in groups.items():
            size = math.ceil(len(entries) / math.ceil(len(entries) / MAX_PANEL_CURVES))
            panels += [
                Panel(title, dict(entries[k : k + size])) for k in range(0, len(entries), size)
            ]
        return panels

    def clutter(panels: list[Panel]) -> tuple[int, int]:
        left_out = sum(len(panel.curves) for panel in panels[MAX_PANELS:])
        labels = {label for panel in panels for label in panel.curves}
        return left_out, len(panels) + len(labels)

    if len(curves) <= MAX_PANEL_CURVES:
        return panels_by(())
    choices = (chosen for count in range(4) for chosen in combinations(names, count))
    return min(map(panels_by, choices), key=clutter)


def is_geometric(values: Sequence[float]) -> bool:
    """Whether these ascending values are spread more evenly on a logarithmic axis.

    >>> [is_geometric(values) for values in ([10, 20, 40], [10, 20, 30], [1, 2, 5, 10], [0, 1, 9])]
    [True, False, True, False]
    """
    if len(values) < 3 or values[0] <= 0 or values[-1] < 4 * values[0]:
        return False
    steps, ratios = np.diff(values), np.diff(np.log(values))
    return bool(ratios.std() / ratios.mean() < (steps / steps.mean()).std())


def logarithmic_axis(axes: Any, values: Sequence[float]) -> None:
    """Make the x axis logarithmic, with plain numbers at some of these values."""
    ticks = values[:: (len(values) - 1) // _MAX_TICKS + 1]
    axes.set_xscale("log")
    axes.set_xticks(
        ticks, [f"{tick:,}" if isinstance(tick, int) else number_text(tick, 3) for tick in ticks]
    )
    axes.set_xticks([], minor=True)


def _curves_by_label(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[Row]]:
    """Group the rows by their values of these parameters, under labels for the legend."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(point_label(row, names), []).append(row)
    return groups
