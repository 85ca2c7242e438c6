"""Curves with confidence bands, drawn from the rows of a summary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from separability.studies.sweep.grid import PARAMETERS
from separability.studies.sweep.summary import Row
from separability.support.figures import COLOURS, MARKERS, drawing

BANDS = {
    "probability": ("separation probability", "ci_low", "ci_high"),
    "accuracy": ("average accuracy", "accuracy_low", "accuracy_high"),
    "margin_median": ("margin, if separable (quartiles)", "margin_q25", "margin_q75"),
    "svm_probability": ("separation probability", "svm_ci_low", "svm_ci_high"),
    "svm_accuracy": ("average accuracy", "svm_accuracy_low", "svm_accuracy_high"),
}
"""For each column that is drawn: its axis label, and the columns that bound its band."""
AXES = {"width": "width", "max_bias": "largest bias λ", "depth": "depth", "leak": "leak rate"}
LINES = ("-", "--", ":", "-.")
MOST_CURVES = len(COLOURS) * 3
_MARKED_POINTS = 30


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
    entries = {label: line for label, line in entries.items() if not label.startswith("_")}
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def draw_sweep(path: Path, rows: Sequence[Row], title: str) -> None:
    """A panel for each metric, against the setting that takes the most values."""
    x = max(AXES, key=lambda name: _most_values(rows, name))
    groups = _group(rows, [name for name in _telling(rows) if name != x])
    if len(groups) > MOST_CURVES:
        title += f" (the first {MOST_CURVES} of {len(groups):,} curves)"
    shown = list(groups.items())[:MOST_CURVES]
    metrics = ("probability", "accuracy", "margin_median")
    panels = [y for y in metrics if any(row.get(y) is not None for row in rows)]
    width = max(4.6 * len(panels), 7.0)
    entries = len(shown) * (2 if "svm_probability" in rows[0] else 1)
    columns = max(min(int(12 * width / (14 + max(len(label) for label, _ in shown))), 6), 1)
    with drawing(path, (width, 4.0 + 0.22 * (entries / columns))) as figure:
        figure.suptitle(f"{title}\n{rows[0]['trials']:,} trials a point; 95% bands", wrap=True)
        for axes, y in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for index, (label, group) in enumerate(shown):
                draw_curve(axes, group, x, y, label or "exact", index, LINES[index // len(COLOURS)])
                if f"svm_{y}" in rows[0]:
                    draw_curve(axes, group, x, f"svm_{y}", f"{label} SVM".strip(), index, LINES[3])
            for band in axes.collections:  # many bands on top of each other would hide the curves
                band.set_alpha(band.get_alpha() * min(4 / entries, 1))
        add_legend(figure, columns)


def _most_values(rows: Sequence[Row], name: str) -> int:
    return max(len({row[name] for row in group}) for group in _group(rows, ["data"]).values())


def _telling(rows: Sequence[Row]) -> list[str]:
    """The parameters that vary, less a λ that only follows each data set's radius."""
    names = [name for name in PARAMETERS if len({row.get(name) for row in rows}) > 1]
    return [name for name in names if name != "max_bias" or _most_values(rows, name) > 1]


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
