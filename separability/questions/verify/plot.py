"""The figures of `verify`: two classes with a hyperplane or an overlap, or a matrix of classes."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.features.maps import apply_maps
from separability.points import ArrayPoints, Floats, Indices
from separability.points.enclosures import rounded
from separability.questions.verify import projection
from separability.questions.verify.findings import MulticlassFindings, TwoClassFindings
from separability.questions.verify.projection import Axis
from separability.questions.verify.question import Question
from separability.questions.verify.report import class_grid, matrix, qualifiers, short_margin
from separability.solver import Bracket, Inseparable
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import plain
from separability.tables.table import TwoClasses

_REGION_GRID = 200
"""The regions of a curved boundary are shaded on a grid with this many points on each side."""
_BITS = 256
"""Irrational features are rounded to this many bits before they are drawn."""
MAX_CLASSES_WITH_CELL_TEXT = 15
MAX_TICKS = 50
_MAX_SHORT_LABEL = 10
"""With a label of more characters, a legend of three columns is wider than the figure."""
_CLASS_STYLES = ((1, COLOURS[0], MARKERS[0]), (-1, COLOURS[1], MARKERS[1]))


@dataclass(frozen=True, eq=False)
class TwoClassPlot:
    """Two classes with their hyperplane or their overlap."""

    question: Question
    split: TwoClasses
    hyperplane: Hyperplane | None
    bracket: Bracket | None
    overlap: HullPoints | None
    witnesses: list[int]
    """The rows that are circled: those of the overlap, or those nearest to the hyperplane."""

    @classmethod
    def of(cls, found: TwoClassFindings) -> Self:
        """The plot of these findings. Raises `LimitReached` if they are undecided."""
        found.require_decided()
        overlap = found.verdict.overlap() if isinstance(found.verdict, Inseparable) else None
        witnesses = found.witnesses if overlap is None else sorted(overlap.rows)
        return cls(found.question, found.split, found.hyperplane, found.bracket, overlap, witnesses)

    @cached_property
    def rows(self) -> Indices:
        """The rows that are drawn, which for large data are a sample."""
        return projection.chosen_rows(self.split.signs, self.witnesses)

    def fill(self, figure: Any) -> Any:
        """Draw the features, and beside them any two-column data from which they were made."""
        if _has_input_panel(self.question):
            data_axes, main = figure.subplots(1, 2)
            self._input_plane(data_axes)
        else:
            main = figure.subplots()
        self.draw(main)
        return main

    def draw(self, axes: Any) -> None:
        """Draw the space in which the question was decided, or a projection of it."""
        question, count = self.question, len(self.split.signs)
        in_plane = question.points.shape[1] <= 2 and question.network is None
        x, y = self._in_plane(axes) if in_plane else self._projected(axes)
        if self.overlap is not None:
            self._common_point(axes, self.overlap, x, y)
        title = ("inseparable" if self.overlap else "separable") + qualifiers(question)
        if self.bracket is not None:
            title += f"\nmargin {short_margin(self.bracket)}"
        if len(self.rows) < count:
            title += f"\n{len(self.rows):,} of {count:,} rows are drawn"
        axes.set_title(title)
        longest_label = max(len(str(label)) for label in self.split.labels)
        columns = 3 if longest_label <= _MAX_SHORT_LABEL else 2
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=columns)

    def _in_plane(self, axes: Any) -> tuple[Axis, Axis]:
        """Draw one or two columns as they are. A single column is drawn against the class."""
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
        """Draw many features in two directions, of which the first tells the classes apart."""
        points, signs = rounded(self.question.points, _BITS, Budget()), self.split.signs
        values = projection.standardised(points, self.rows)
        if self.hyperplane is None:
            x = projection.classifier_axis(values, signs[self.rows])
        else:
            x = projection.distance_axis(points, signs, self.hyperplane, self.rows)
        y = projection.spread_axis(values, x)
        self._scatter(axes, x, y)
        if self.hyperplane is not None:
            self._vertical_line(axes, x)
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
            circled = spots[np.searchsorted(self.rows, self.witnesses)].T
            style = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.7}
            axes.scatter(*circled, 3 * size + 25, label=f"{len(self.witnesses):,} {role}", **style)
        axes.margins(0.08)
        axes.set_xlabel(x.label, parse_math=False)
        axes.set_ylabel(y.label, parse_math=False)

    def _line(self, axes: Any, hyperplane: Hyperplane, x: Axis, y: Axis) -> None:
        """Draw the hyperplane as a line in the data's own plane, with the margin as a strip."""
        a, b = (*hyperplane.normal, Fraction(0))[:2]  # with one column, the line is vertical
        terms = [a * x.unit, b * y.unit, hyperplane.offset + a * x.origin + b * y.origin]
        largest = max(map(abs, terms))
        along_x, along_y, constant = (float(term / largest) for term in terms)
        across, up = _grid(axes, 2)
        heights = along_x * across + along_y * up + constant
        axes.contour(across, up, heights, [0], colors="black", linewidths=1.2)
        axes.plot([], [], color="black", linewidth=1.2, label="hyperplane")
        if self.bracket is not None:
            length = decimal_root(a * a + b * b, 9, upward=False)
            half = float(self.bracket.lower * length / largest)
            if half > 0:
                axes.contourf(across, up, heights, [-half, half], colors="black", alpha=0.08)
            axes.fill([], [], color="black", alpha=0.08, linewidth=0, label="margin")

    def _vertical_line(self, axes: Any, x: Axis) -> None:
        """Draw the hyperplane as the line x = 0. A logarithmic scale makes a thin gap visible."""
        axes.axvline(0, color="black", linewidth=1.2, label="hyperplane")
        if self.bracket is not None:
            half = float(self.bracket.lower / x.unit)
            axes.axvspan(-half, half, color="black", alpha=0.08, linewidth=0, label="margin")
        nearest, farthest = np.abs(x.coordinates).min(), np.abs(x.coordinates).max()
        if farthest > 60 * nearest > 1e-280:
            first = int(np.floor(np.log10(nearest)))
            decades = int(np.log10(farthest) - first) + 1
            axes.set_xscale("symlog", linthresh=10.0**first, linscale=decades / 10)
            ticks = 10.0 ** np.arange(first + decades - 1, first - 1, -decades // 4)
            ticks = np.concatenate([-ticks, [0], ticks])
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.set(xlim=(-2 * farthest, 2 * farthest), xlabel=f"{x.label} (logarithmic)")

    def _common_point(self, axes: Any, overlap: HullPoints, x: Axis, y: Axis) -> None:
        """Draw the point that lies in both convex hulls, joined to the rows that average to it."""
        if not self.question.intercept:
            return  # without an intercept, the proof does not give a point in both hulls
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
        """Draw the data before the feature maps, and shade the region given to each class."""
        maps, table = self.question.maps, self.split.table
        x, y = projection.column_axes(table.points, self.rows, table.columns)
        self._scatter(axes, x, y)
        axes.set_title("the data")
        if self.hyperplane is None or x.origin or y.origin or not x.unit == y.unit == 1:
            return
        across, up = _grid(axes, _REGION_GRID)
        coefficients = Plane.from_exact(self.hyperplane).coefficients
        lines = (ArrayPoints(np.column_stack(line)) for line in zip(across, up, strict=True))
        heights = coefficients[-1] + np.array(
            [apply_maps(line, maps).floats(slice(None)) @ coefficients[:-1] for line in lines]
        )
        bound = np.abs(heights).max() + 1
        axes.contourf(across, up, heights, [-bound, 0, bound], colors=COLOURS[1::-1], alpha=0.12)
        axes.contour(across, up, heights, [0], colors="black", linewidths=1.0)


def _has_input_panel(question: Question) -> bool:
    return bool(question.maps) and question.table.points.shape[1] == 2


def two_class_size(question: Question) -> tuple[float, float]:
    """The width and height of the figure, in inches."""
    return 11.0 if _has_input_panel(question) else 7.0, 5.6


def _grid(axes: Any, size: int) -> tuple[Floats, ...]:
    """A grid over the whole view. The view is fixed, so that later drawing cannot widen it."""
    spans = axes.get_xlim(), axes.get_ylim()
    axes.set(xlim=spans[0], ylim=spans[1])
    return np.meshgrid(*(np.linspace(low, high, size) for low, high in spans))


def matrix_size(classes: int) -> tuple[float, float]:
    """The width and height of the figure, in inches."""
    side = min(3.4 + 0.55 * classes, 14)
    return side + 2, side


def draw_matrix(axes: Any, found: MulticlassFindings) -> None:
    """Draw each class against each other class and against the rest, coloured by the verdict."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    shades = {"separable": COLOURS[0], "inseparable": COLOURS[1], "undecided": COLOURS[-1]}
    names = [plain(f"{label!s:.20}") for label in found.question.table.classes]
    grid = np.array(class_grid(found.class_count, found.verdict_name))
    image, keys = np.zeros((*grid.shape, 4)), []
    for verdict, shade in shades.items():
        own = grid == verdict
        if own.any():
            image[own] = to_rgba(shade, 0.45)
            keys.append(Patch(color=shade, alpha=0.45, label=verdict))
    if len(names) <= MAX_CLASSES_WITH_CELL_TEXT:
        cells = matrix(found)
        for i, j in np.argwhere(grid != "-"):
            axes.text(j, i, cells[i][j], ha="center", va="center", fontsize=9)
    axes.imshow(image, aspect="auto")
    ticks = range(0, len(names), math.ceil(len(names) / MAX_TICKS))
    shown, style = names[:: ticks.step], {"size": min(10, 700 / len(ticks)), "parse_math": False}
    axes.set_xticks([*ticks, len(names)], [*shown, "the rest"], rotation=45, ha="right", **style)
    axes.set_yticks(ticks, shown, **style)
    axes.axvline(len(names) - 0.5, color="white", linewidth=5 if len(names) < MAX_TICKS else 1)
    axes.grid(visible=False)
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
    title = f"{found.verdict.name} by one linear classifier{qualifiers(found.question)}"
    axes.set_title(f"{title}\na number is the margin" if found.brackets else title)
