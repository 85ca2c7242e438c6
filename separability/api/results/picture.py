"""The picture of an answer: the hyperplane, the overlap, or the matrix of several classes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.api.decision import Decision, features
from separability.cli.verify import projection
from separability.cli.verify.projection import Axis
from separability.cli.verify.wording import cell, short_margin
from separability.evidence.geometry import Hyperplane
from separability.points import ArrayPoints, Floats, Indices
from separability.solver import Inseparable
from separability.solver.prove.distance import decimal_root
from separability.solver.prove.plane import Plane
from separability.support.budget import Budget, LimitReached
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.text import plain

if TYPE_CHECKING:
    from separability.api.several import Decisions

GRID = 200
MOST_WRITTEN_CELLS = 15
_CLASS_STYLES = ((1, COLOURS[0], MARKERS[0]), (-1, COLOURS[1], MARKERS[1]))


def draw(file: str, decision: "Decision | Decisions", path: Path, budget: Budget) -> None:
    """Raises `LimitReached` where there is no verdict to draw."""
    title = plain(f"{Path(file).name:.60}: {decision.verdict.name}")
    if not isinstance(decision, Decision):
        side = min(3 + 0.55 * len(decision.table.classes), 14)
        with drawing(path, (side + 2, side)) as figure:
            _matrix(figure.subplots(), decision)
            figure.suptitle(f"{title} by one linear classifier")
        return
    if decision.reason is not None:
        raise LimitReached(decision.reason)
    if decision.bracket is not None:
        title += f", margin {short_margin(decision.bracket)}"
    if decision.network is not None:
        title += f" (network {decision.network.describe()})"
    decision = decision.with_exact_overlap(budget)
    rows = projection.chosen_rows(decision)
    if len(rows) < decision.points.shape[0]:
        title += f"\n{len(rows):,} of {decision.points.shape[0]:,} rows are drawn"
    with_input = decision.network is not None and decision.table.points.shape[1] == 2
    with drawing(path, (11.0, 5.4) if with_input else (7.0, 5.4)) as figure:
        *inputs, main = figure.subplots(1, 1 + with_input, squeeze=False)[0]
        for axes in inputs:
            _input_plane(axes, decision, rows)
            main.set_title("the network's features")
        _decided_space(main, decision, rows, budget)
        figure.suptitle(title)
        figure.legend(*main.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _decided_space(axes: Any, decision: Decision, rows: Indices, budget: Budget) -> None:
    points, hyperplane = decision.points, decision.hyperplane
    if points.shape[1] <= 2 and decision.network is None:
        x, *others = projection.column_axes(points, rows, decision.table.columns)
        y = (
            others[0]
            if others
            else Axis((decision.question.signs[rows] > 0).astype(float), "class")
        )
        _scatter(axes, decision, rows, x, y)
        if not others:
            axes.set(ylim=(-1, 2), yticks=[])
        if hyperplane is not None:
            _line(axes, decision, hyperplane, x, y)
    else:
        values = projection.standardised(points, rows)
        if hyperplane is None:
            x = projection.classifier_axis(values, decision, rows)
        else:
            x = projection.distance_axis(decision, hyperplane, rows, budget)
        y = projection.spread_axis(values, x)
        _scatter(axes, decision, rows, x, y)
        if hyperplane is not None:
            _edge_on(axes, decision, x)
    if isinstance(decision.verdict, Inseparable):
        _overlap(axes, decision, decision.verdict, rows, x, y, budget)


def _scatter(axes: Any, decision: Decision, rows: Indices, x: Axis, y: Axis) -> None:
    spots = np.column_stack([x.coordinates, y.coordinates])
    signs, size = decision.question.signs[rows], np.clip(4000 / len(rows), 7, 36)
    for (sign, colour, marker), label in zip(_CLASS_STYLES, decision.question.labels, strict=True):
        name = "the rest" if label is None else plain(f"class {label!s:.30}")
        own = spots[signs == sign].T
        axes.scatter(*own, size, colour, marker=marker, alpha=0.8, linewidths=0, label=name)
    if witnesses := decision.witnesses:
        role = "nearest rows" if decision.bracket else "rows that cannot be separated"
        ringed = spots[np.searchsorted(rows, witnesses)].T
        style = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.7}
        axes.scatter(*ringed, 3 * size + 25, label=f"{len(witnesses):,} {role}", **style)
    axes.margins(0.08)
    axes.set(xlabel=plain(x.label), ylabel=plain(y.label))


def _line(axes: Any, decision: Decision, hyperplane: Hyperplane, x: Axis, y: Axis) -> None:
    """The hyperplane in the data's own plane, and the strip that holds no row."""
    a, b = (*hyperplane.normal, 0 * hyperplane.offset)[:2]
    terms = [a * x.unit, b * y.unit, hyperplane.offset + a * x.origin + b * y.origin]
    largest = max(map(abs, terms))
    along_x, along_y, constant = (float(term / largest) for term in terms)
    across, up = _grid(axes, 2)
    heights = along_x * across + along_y * up + constant
    axes.contour(across, up, heights, [0], colors="black", linewidths=1.2)
    axes.plot([], [], color="black", linewidth=1.2, label="hyperplane")
    if decision.bracket is not None:
        reach = float(
            decision.bracket.lower * decimal_root(a * a + b * b, 9, upward=False) / largest
        )
        if reach > 0:
            axes.contourf(across, up, heights, [-reach, reach], colors="black", alpha=0.08)
        axes.fill([], [], color="black", alpha=0.08, linewidth=0, label="margin")


def _edge_on(axes: Any, decision: Decision, x: Axis) -> None:
    """The hyperplane as the line x = 0. A thin gap is opened up by a logarithmic scale."""
    axes.axvline(0, color="black", linewidth=1.2, label="hyperplane")
    if decision.bracket is not None:
        reach = float(decision.bracket.lower / x.unit)
        axes.axvspan(-reach, reach, color="black", alpha=0.08, linewidth=0, label="margin")
    nearest, farthest = np.abs(x.coordinates).min(), np.abs(x.coordinates).max()
    if farthest > 60 * nearest > 1e-280:
        first = int(np.floor(np.log10(nearest)))
        decades = int(np.log10(farthest) - first) + 1
        axes.set_xscale("symlog", linthresh=10.0**first, linscale=decades / 10)
        ticks = 10.0 ** np.arange(first + decades - 1, first - 1, -decades // 4)
        ticks = np.concatenate([-ticks, [0], ticks])
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(xlim=(-2 * farthest, 2 * farthest), xlabel=f"{x.label} (logarithmic)")


def _overlap(
    axes: Any,
    decision: Decision,
    verdict: Inseparable,
    rows: Indices,
    x: Axis,
    y: Axis,
    budget: Budget,
) -> None:
    """Each class's witnesses, joined to the point that is an average of both."""
    overlap = verdict.overlap(budget)
    members, weights = np.array(overlap.rows), np.array(overlap.weights, float)
    spots = np.column_stack([x.coordinates, y.coordinates])[np.searchsorted(rows, members)]
    meeting = weights @ spots / 2
    for sign, colour, _ in _CLASS_STYLES:
        for spot in spots[decision.question.signs[members] == sign]:
            alpha = max(min(12 / len(members), 0.9), 0.1)
            axes.plot(*np.column_stack([spot, meeting]), color=colour, linewidth=1, alpha=alpha)
    label = "a point in both hulls"
    axes.scatter(*meeting, 170, "black", marker="*", edgecolors="white", zorder=5, label=label)


def _input_plane(axes: Any, decision: Decision, rows: Indices) -> None:
    """The data before the network, over the regions that the hyperplane makes of its plane."""
    x, y = projection.column_axes(decision.table.points, rows, decision.table.columns)
    _scatter(axes, decision, rows, x, y)
    axes.set_title("the data")
    if decision.hyperplane is None or x.origin or y.origin or not x.unit == y.unit == 1:
        return
    across, up = _grid(axes, GRID)
    coefficients = Plane.from_exact(decision.hyperplane).coefficients
    lines = (ArrayPoints(np.column_stack(line)) for line in zip(across, up, strict=True))
    heights = coefficients[-1] + np.array(
        [features(line, decision.network).floats(slice(None)) @ coefficients[:-1] for line in lines]
    )
    bound = np.abs(heights).max() + 1
    axes.contourf(across, up, heights, [-bound, 0, bound], colors=COLOURS[1::-1], alpha=0.12)
    axes.contour(across, up, heights, [0], colors="black", linewidths=1.0)


def _grid(axes: Any, size: int) -> tuple[Floats, ...]:
    """A grid over the whole view, which then stays as it is."""
    spans = axes.get_xlim(), axes.get_ylim()
    axes.set(xlim=spans[0], ylim=spans[1])
    return np.meshgrid(*(np.linspace(low, high, size) for low, high in spans))


def _matrix(axes: Any, decisions: "Decisions") -> None:
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    shades = {"separable": COLOURS[0], "inseparable": COLOURS[1], "undecided": COLOURS[-1]}
    names = [plain(f"{label!s:.20}") for label in decisions.table.classes]
    image = np.zeros((len(names), len(names) + 1, 4))
    for i, row in enumerate(decisions.matrix()):
        for j, each in enumerate(row):
            if each is not None:
                image[i, j] = to_rgba(shades[each.verdict.name], 0.45)
                if len(names) <= MOST_WRITTEN_CELLS:
                    axes.text(j, i, cell(each), ha="center", va="center", fontsize=9)
    axes.imshow(image, aspect="auto")
    size = min(10, 700 / len(names))
    axes.set_xticks(range(len(names) + 1), [*names, "the rest"], rotation=45, ha="right", size=size)
    axes.set_yticks(range(len(names)), names, size=size)
    axes.axvline(len(names) - 0.5, color="white", linewidth=5)
    axes.grid(visible=False)
    seen = {each.verdict.name for each in decisions.comparisons}
    keys = [Patch(color=shades[name], alpha=0.45, label=name) for name in shades if name in seen]
    margins = any(each.bracket for each in decisions.comparisons)
    axes.set_title("each class against each" + "; a number is the margin" * margins, size=10)
    axes.figure.legend(handles=keys, loc="outside lower center", ncols=3)
