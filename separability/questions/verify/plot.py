"""The picture of a verdict: the hyperplane, the overlap, or the matrix of several classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.features.maps import apply_maps
from separability.points import ArrayPoints, Floats, Indices
from separability.points.enclosures import rounded
from separability.questions.verify import projection
from separability.questions.verify.projection import Axis
from separability.questions.verify.question import Question
from separability.questions.verify.report import qualifiers, short_margin
from separability.solver import Bracket
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import plain
from separability.tables.table import TwoClasses

GRID = 200
_BITS = 256
"""Irrational features are drawn from this precision."""
MOST_WRITTEN_CELLS = 15
MOST_TICKS = 50
_CLASS_STYLES = ((1, COLOURS[0], MARKERS[0]), (-1, COLOURS[1], MARKERS[1]))


@dataclass(frozen=True, eq=False)
class Scene:
    """Two classes with a hyperplane or an overlap. `witnesses` are the rows to ring."""

    question: Question
    split: TwoClasses
    hyperplane: Hyperplane | None
    bracket: Bracket | None
    overlap: HullPoints | None
    witnesses: list[int]

    @cached_property
    def rows(self) -> Indices:
        return projection.chosen_rows(self.split.signs, self.witnesses)

    def fill(self, figure: Any) -> Any:
        """The features, and beside them the data if it is in a plane and was mapped."""
        with_input = bool(self.question.maps) and self.split.points.shape[1] == 2
        *inputs, main = figure.subplots(1, 1 + with_input, squeeze=False)[0]
        for axes in inputs:
            self._input_plane(axes)
        self.draw(main)
        return main

    def draw(self, axes: Any) -> None:
        """The space in which the question was decided, or a projection of it."""
        question, count = self.question, len(self.split.signs)
        in_plane = question.points.shape[1] <= 2 and question.network is None
        x, y = self._in_plane(axes) if in_plane else self._projected(axes)
        if self.overlap is not None:
            self._meeting(axes, self.overlap, x, y)
        title = ("inseparable" if self.overlap else "separable") + qualifiers(question)
        if self.bracket is not None:
            title += f"\nmargin {short_margin(self.bracket)}"
        if len(self.rows) < count:
            title += f"\n{len(self.rows):,} of {count:,} rows are drawn"
        axes.set_title(title)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3)

    def _in_plane(self, axes: Any) -> tuple[Axis, Axis]:
        question = self.question
        x, *others = projection.column_axes(question.points, self.rows, question.feature_names())
        is_positive = self.split.signs[self.rows] > 0
        y = others[0] if others else Axis(is_positive.astype(float), "class")
        self._scatter(axes, x, y)
        if not others:
            axes.set(ylim=(-1, 2), yticks=[])
        if self.hyperplane is not None:
            self._line(axes, self.hyperplane, x, y)
        return x, y

    def _projected(self, axes: Any) -> tuple[Axis, Axis]:
        points, signs = rounded(self.question.points, _BITS, Budget()), self.split.signs
        values = projection.standardised(points, self.rows)
        if self.hyperplane is None:
            x = projection.classifier_axis(values, signs[self.rows])
        else:
            x = projection.distance_axis(points, signs, self.hyperplane, self.rows)
        y = projection.spread_axis(values, x)
        self._scatter(axes, x, y)
        if self.hyperplane is not None:
            self._edge_on(axes, x)
        return x, y

    def _scatter(self, axes: Any, x: Axis, y: Axis) -> None:
        spots = np.column_stack([x.coordinates, y.coordinates])
        signs, size = self.split.signs[self.rows], np.clip(4000 / len(self.rows), 7, 36)
        for (sign, colour, marker), label in zip(_CLASS_STYLES, self.split.labels, strict=True):
            name = "the rest" if label is None else f"class {label!s:.30}"
            own = spots[signs == sign].T
            axes.scatter(*own, size, colour, marker=marker, alpha=0.8, linewidths=0, label=name)
        if self.witnesses:
            role = "nearest rows" if self.bracket else "rows that cannot be separated"
            ringed = spots[np.searchsorted(self.rows, self.witnesses)].T
            style = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.7}
            axes.scatter(*ringed, 3 * size + 25, label=f"{len(self.witnesses):,} {role}", **style)
        axes.margins(0.08)
        axes.set_xlabel(x.label, parse_math=False)
        axes.set_ylabel(y.label, parse_math=False)

    def _line(self, axes: Any, hyperplane: Hyperplane, x: Axis, y: Axis) -> None:
        """The hyperplane in the data's own plane, and the strip that holds no row."""
        a, b = (*hyperplane.normal, 0 * hyperplane.offset)[:2]
        terms = [a * x.unit, b * y.unit, hyperplane.offset + a * x.origin + b * y.origin]
        largest = max(map(abs, terms))
        along_x, along_y, constant = (float(term / largest) for term in terms)
        across, up = _grid(axes, 2)
        heights = along_x * across + along_y * up + constant
        axes.contour(across, up, heights, [0], colors="black", linewidths=1.2)
        axes.plot([], [], color="black", linewidth=1.2, label="hyperplane")
        if self.bracket is not None:
            length = decimal_root(a * a + b * b, 9, upward=False)
            if (reach := float(self.bracket.lower * length / largest)) > 0:
                axes.contourf(across, up, heights, [-reach, reach], colors="black", alpha=0.08)
            axes.fill([], [], color="black", alpha=0.08, linewidth=0, label="margin")

    def _edge_on(self, axes: Any, x: Axis) -> None:
        """The hyperplane as the line x = 0. A thin gap is opened up by a logarithmic scale."""
        axes.axvline(0, color="black", linewidth=1.2, label="hyperplane")
        if self.bracket is not None:
            reach = float(self.bracket.lower / x.unit)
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

    def _meeting(self, axes: Any, overlap: HullPoints, x: Axis, y: Axis) -> None:
        """Each class's witnesses, joined to the point that is an average of both."""
        if not self.question.intercept:
            return  # the signed rows average to the origin, which is no point of the picture
        members, weights = np.array(overlap.rows), np.array(overlap.weights, float)
        spots = np.column_stack([x.coordinates, y.coordinates])[np.searchsorted(self.rows, members)]
        meeting = weights @ spots / 2
        for sign, colour, _ in _CLASS_STYLES:
            for spot in spots[self.split.signs[members] == sign]:
                alpha = max(min(12 / len(members), 0.9), 0.1)
                axes.plot(*np.column_stack([spot, meeting]), color=colour, linewidth=1, alpha=alpha)
        label = "a point in both hulls"
        axes.scatter(*meeting, 170, "black", marker="*", edgecolors="white", zorder=5, label=label)

    def _input_plane(self, axes: Any) -> None:
        """The data before the maps, over the regions that the hyperplane makes of its plane."""
        maps, table = self.question.maps, self.split.table
        x, y = projection.column_axes(table.points, self.rows, table.columns)
        self._scatter(axes, x, y)
        axes.set_title("the data")
        if self.hyperplane is None or x.origin or y.origin or not x.unit == y.unit == 1:
            return
        across, up = _grid(axes, GRID)
        coefficients = Plane.from_exact(self.hyperplane).coefficients
        lines = (ArrayPoints(np.column_stack(line)) for line in zip(across, up, strict=True))
        heights = coefficients[-1] + np.array(
            [apply_maps(line, maps).floats(slice(None)) @ coefficients[:-1] for line in lines]
        )
        bound = np.abs(heights).max() + 1
        axes.contourf(across, up, heights, [-bound, 0, bound], colors=COLOURS[1::-1], alpha=0.12)
        axes.contour(across, up, heights, [0], colors="black", linewidths=1.0)


def _grid(axes: Any, size: int) -> tuple[Floats, ...]:
    """A grid over the whole view, which then stays as it is."""
    spans = axes.get_xlim(), axes.get_ylim()
    axes.set(xlim=spans[0], ylim=spans[1])
    return np.meshgrid(*(np.linspace(low, high, size) for low, high in spans))


def draw_matrix(
    axes: Any, classes: Sequence[Any], verdicts: list[list[str]], cells: list[list[str]]
) -> None:
    """Each class against each, and against the rest, coloured by the verdict."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    shades = {"separable": COLOURS[0], "inseparable": COLOURS[1], "undecided": COLOURS[-1]}
    names, grid = [plain(f"{label!s:.20}") for label in classes], np.array(verdicts)
    image, keys = np.zeros((*grid.shape, 4)), []
    for verdict, shade in shades.items():
        if (own := grid == verdict).any():
            image[own] = to_rgba(shade, 0.45)
            keys.append(Patch(color=shade, alpha=0.45, label=verdict))
    if len(names) <= MOST_WRITTEN_CELLS:
        for i, j in np.argwhere(grid != "-"):
            axes.text(j, i, cells[i][j], ha="center", va="center", fontsize=9)
    axes.imshow(image, aspect="auto")
    ticks = range(0, len(names), -(-len(names) // MOST_TICKS))
    shown, style = names[:: ticks.step], {"size": min(10, 700 / len(ticks)), "parse_math": False}
    axes.set_xticks([*ticks, len(names)], [*shown, "the rest"], rotation=45, ha="right", **style)
    axes.set_yticks(ticks, shown, **style)
    axes.axvline(len(names) - 0.5, color="white", linewidth=5 if len(names) < MOST_TICKS else 1)
    axes.grid(visible=False)
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
