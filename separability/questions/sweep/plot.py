"""Curves with confidence bands, drawn from the rows of a summary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.questions.folder import Row
from separability.questions.sweep.grid import distinct_values, swept_parameters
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
_MAX_MARKERS = 30
_MAX_TICKS = 9
_DOTTED: dict[str, Any] = {"linestyle": (0, (1, 1.2)), "linewidth": 2.0}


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
    """Add one legend below all panels, in which each label appears once."""
    entries = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    entries = {label: line for label, line in entries.items() if not label.startswith("_child")}
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


class SweepPicture:
    """A panel for each metric, against the setting that takes the most values."""

    def __init__(self, rows: Sequence[Row], title: str) -> None:
        self._x = max(AXIS_LABELS, key=lambda name: distinct_values(rows, name))
        self._x_values = sorted({row[self._x] for row in rows})
        curves = _curves_by_label(rows, [key for key in swept_parameters(rows) if key != self._x])
        if len(curves) > MAX_PLOTTED_CURVES:
            title += f" (the first {MAX_PLOTTED_CURVES} of {len(curves):,} curves)"
        self._title = f"{title}\n{counted(rows[0]['trials'], 'trial')} a point; 95% bands"
        self._curves = list(curves.items())[:MAX_PLOTTED_CURVES]
        metrics = ("probability", "accuracy", "margin_median")
        self._panels = [y for y in metrics if any(row.get(y) is not None for row in rows)]
        self._line_count = len(self._curves) * (2 if "svm_probability" in rows[0] else 1)

        # The legend gets as many columns as fit, and the figure grows to hold its rows.
        inches = max(4.6 * len(self._panels), 7.0)
        longest_label = max(len(label) for label, _ in self._curves)
        characters_per_entry = longest_label + (22 if "predicted" in rows[0] else 14)
        self._legend_columns = max(min(int(12 * inches / characters_per_entry), 6), 1)
        self.size = inches, 4.0 + 0.22 * self._line_count / self._legend_columns

    def fill(self, figure: "Figure") -> "Axes":
        """Draw every panel, and return the axes of the probability."""
        figure.suptitle(self._title, wrap=True)
        panels: list[Axes] = [*figure.subplots(1, len(self._panels), squeeze=False)[0]]
        for axes, y in zip(panels, self._panels, strict=True):
            self._draw_panel(axes, y)
        add_legend(figure, self._legend_columns)
        return panels[0]

    def draw_probability(self, axes: "Axes") -> None:
        """Draw only the probability on the user's axes, with the title and the legend."""
        self._draw_panel(axes, "probability")
        axes.set_title(self._title, wrap=True)
        if len(axes.get_legend_handles_labels()[0]) > 1:
            axes.legend(fontsize="small")

    def _draw_panel(self, axes: "Axes", y: str) -> None:
        x, earlier_bands = self._x, len(axes.collections)
        for index, (name, rows) in enumerate(self._curves):
            # A legend leaves out any label that starts with an underscore.
            label = f" {name}" if name.startswith("_") else name
            draw_curve(axes, rows, x, y, label or "measured", index, LINES[index // len(COLOURS)])
            if f"svm_{y}" in rows[0]:
                svm_label = f"{label} SVM" if label else "SVM"
                draw_curve(axes, rows, x, f"svm_{y}", svm_label, index, LINES[3])
        if y == "probability":
            self._draw_predictions(axes)
        for band in axes.collections[earlier_bands:]:  # many bands would hide the curves
            band.set_alpha((band.get_alpha() or 1) * min(4 / self._line_count, 1))
        if is_geometric(self._x_values):
            logarithmic_axis(axes, self._x_values)

    def _draw_predictions(self, axes: "Axes") -> None:
        """Draw each curve's prediction in the curve's colour, with one legend entry for all."""
        any_drawn = False
        for index, (_, rows) in enumerate(self._curves):
            predicted = [row for row in rows if row.get("predicted") is not None]
            if points := sorted((row[self._x], row["predicted"]) for row in predicted):
                colour, marker = COLOURS[index % len(COLOURS)], "x" if len(points) == 1 else ""
                axes.plot(*zip(*points, strict=True), color=colour, marker=marker, **_DOTTED)
                any_drawn = True
        if any_drawn:
            colour = COLOURS[0] if len(self._curves) == 1 else "#444444"
            axes.plot([], [], color=colour, label="predicted (no bound)", **_DOTTED)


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
        ticks, [f"{tick:,}" if isinstance(tick, int) else f"{tick:.3g}" for tick in ticks]
    )
    axes.set_xticks([], minor=True)


def _curves_by_label(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[Row]]:
    """Group the rows by their values of these parameters, under labels for the legend."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        label = ", ".join(filter(None, (_phrase(name, row) for name in names)))
        groups.setdefault(label, []).append(row)
    return groups


def _phrase(name: str, row: Row) -> str:
    """A parameter's part of a label, such as "depth 2" or "untied"; empty if it has no effect."""
    value = row[name]
    if value is None or (name == "leak" and row["activation"] != "leaky"):
        return ""
    if isinstance(value, bool):
        return name if value else f"un{name}"
    if name in ("data", "activation"):
        return str(value)
    word = "λ" if name == "max_bias" else name.replace("_", " ")
    return f"{word} {str(value).removesuffix('.0')}"
