"""Curves with confidence bands, drawn from the rows of a summary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.questions.sweep.grid import PARAMETERS
from separability.questions.sweep.tables import Row
from separability.support.figures import COLOURS, MARKERS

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
AXES = {
    "width": "width",
    "max_bias": "largest bias λ",
    "depth": "depth",
    "leak": "leak rate",
    "gain": "gain",
}
LINES = ("-", "--", ":", "-.")
MOST_CURVES = len(COLOURS) * 3
_MARKED_POINTS = 30
_MOST_TICKS = 9
_PREDICTED: dict[str, Any] = {"linestyle": (0, (1, 1.2)), "linewidth": 2.0}


def draw_curve(
    axes: Any, rows: Sequence[Row], x: str, y: str, label: str, colour: int, line: str = "-"
) -> None:
    """Draw the column `y` of these rows against `x`, with its band."""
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
        markevery=len(rows) // _MARKED_POINTS + 1,
    )
    if len(rows) > 1:
        axes.fill_between(across, low, high, color=ink, alpha=0.16, linewidth=0)
    else:
        axes.vlines(across, low, high, color=ink, alpha=0.5)
    axes.set(xlabel=AXES[x], ylabel=name)
    if y.endswith("probability"):
        axes.set_ylim(-0.03, 1.03)
    if x in ("width", "depth") and axes.get_xscale() == "linear":
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def add_legend(figure: Any, columns: int = 4) -> None:
    """One legend below all panels, with each label once."""
    entries = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    entries = {label: line for label, line in entries.items() if not label.startswith("_child")}
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


class SweepPicture:
    """A panel for each metric, against the setting that takes the most values."""

    def __init__(self, rows: Sequence[Row], title: str) -> None:
        self._x = x = max(AXES, key=lambda name: _most_values(rows, name))
        groups = _group(rows, [name for name in _telling(rows) if name != x])
        if len(groups) > MOST_CURVES:
            title += f" (the first {MOST_CURVES} of {len(groups):,} curves)"
        self._title = f"{title}\n{rows[0]['trials']:,} trials a point; 95% bands"
        self._curves = list(groups.items())[:MOST_CURVES]
        self._places = sorted({row[x] for row in rows})
        metrics = ("probability", "accuracy", "margin_median")
        self._panels = [y for y in metrics if any(row.get(y) is not None for row in rows)]
        self._entries = len(self._curves) * (1 + ("svm_probability" in rows[0]))
        width = max(4.6 * len(self._panels), 7.0)
        longest = max(len(label) for label, _ in self._curves) + 8 * ("predicted" in rows[0])
        self._columns = max(min(int(12 * width / (14 + longest)), 6), 1)
        self.size = width, 4.0 + 0.22 * self._entries / self._columns

    def fill(self, figure: "Figure") -> "Axes":
        """Draw every panel, and return that of the probability."""
        figure.suptitle(self._title, wrap=True)
        panels: list[Axes] = [*figure.subplots(1, len(self._panels), squeeze=False)[0]]
        for axes, y in zip(panels, self._panels, strict=True):
            self._draw(axes, y)
        add_legend(figure, self._columns)
        return panels[0]

    def draw_alone(self, axes: "Axes") -> None:
        """Draw the probability, with the title and the legend."""
        self._draw(axes, "probability")
        axes.set_title(self._title, wrap=True)
        if len(axes.get_legend_handles_labels()[0]) > 1:
            axes.legend(fontsize="small")

    def _draw(self, axes: "Axes", y: str) -> None:
        x, before, predicted = self._x, len(axes.collections), False
        for index, (name, rows) in enumerate(self._curves):
            label = f" {name}" if name.startswith("_") else name  # which a legend would leave out
            draw_curve(axes, rows, x, y, label or "measured", index, LINES[index // len(COLOURS)])
            if f"svm_{y}" in rows[0]:
                draw_curve(
                    axes, rows, x, f"svm_{y}", f"{label} SVM" if label else "SVM", index, LINES[3]
                )
            known = sorted((r[x], r["predicted"]) for r in rows if r.get("predicted") is not None)
            if y == "probability" and known:
                style: dict[str, Any] = _PREDICTED | {"marker": "x" if len(known) == 1 else ""}
                axes.plot(*zip(*known, strict=True), color=COLOURS[index % len(COLOURS)], **style)
                predicted = True
        if predicted:
            ink = COLOURS[0] if len(self._curves) == 1 else "#444444"
            axes.plot([], [], color=ink, label="predicted (no bound)", **_PREDICTED)
        for band in axes.collections[before:]:  # many on top of each other would hide the curves
            band.set_alpha((band.get_alpha() or 1) * min(4 / self._entries, 1))
        if is_geometric(self._places):
            logarithmic_axis(axes, self._places)


def is_geometric(places: Sequence[float]) -> bool:
    """Whether these ascending values are spread more evenly on a logarithmic axis.

    >>> [is_geometric(places) for places in ([10, 20, 40], [10, 20, 30], [1, 2, 5, 10], [0, 1, 9])]
    [True, False, True, False]
    """
    if len(places) < 3 or places[0] <= 0 or places[-1] < 4 * places[0]:
        return False
    steps, ratios = np.diff(places), np.diff(np.log(places))
    return bool(ratios.std() / ratios.mean() < (steps / steps.mean()).std())


def logarithmic_axis(axes: Any, places: Sequence[float]) -> None:
    """Make the x axis logarithmic, with plain numbers at some of these places."""
    ticks = places[:: (len(places) - 1) // _MOST_TICKS + 1]
    axes.set_xscale("log")
    axes.set_xticks(
        ticks, [f"{tick:,}" if isinstance(tick, int) else f"{tick:.3g}" for tick in ticks]
    )
    axes.set_xticks([], minor=True)


def _most_values(rows: Sequence[Row], name: str) -> int:
    """Among rows that share the default of this setting."""
    groups = _group(rows, ["data", "activation"] if name == "gain" else ["data"])
    return max(len({row.get(name) for row in group}) for group in groups.values())


def _telling(rows: Sequence[Row]) -> list[str]:
    """The parameters that vary, less a λ or a gain that only follows its default."""
    names = [name for name in PARAMETERS if len({row.get(name) for row in rows}) > 1]
    return [
        name for name in names if name not in ("max_bias", "gain") or _most_values(rows, name) > 1
    ]


def _group(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        label = ", ".join(filter(None, (_phrase(name, row) for name in names)))
        groups.setdefault(label, []).append(row)
    return groups


def _phrase(name: str, row: Row) -> str:
    value = row[name]
    if value is None or (name == "leak" and row["activation"] != "leaky"):
        return ""
    if isinstance(value, bool):
        return name if value else f"un{name}"
    if name in ("data", "activation"):
        return str(value)
    return (
        f"{'λ' if name == 'max_bias' else name.replace('_', ' ')} {str(value).removesuffix('.0')}"
    )


def varying_parameters(rows: Sequence[Row]) -> list[str]:
    """The columns that a table of these rows needs to tell them apart."""
    return _telling(rows) or ["layers" if rows[0]["layers"] else "width"]
