"""The figures of `theory` and `construct`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from separability.questions.theory.compare import Findings, least_of_kind
from separability.questions.theory.measured import CURVE_COLUMNS, CurveRow
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import power_text, success_text
from separability.tables.table import TwoClasses
from theory import Dataset, Layer, Readout, Width
from theory.rationals import log10, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CURVE_CAPTION = "The measured and the predicted probability of separation, against the width."
WIDTHS_CAPTION = "Every measured, predicted and bounded width."
HYPERPLANES_CAPTION = "The data, and the hyperplanes of GS22's Algorithm 1."

_MAX_AXIS_STRETCH = 100
"""The curve's axis grows by at most this factor to show a bound. Farther ones are only named."""
_LOG10_KNEE = 9
"""Above 10^9 the axis of all widths is doubly logarithmic."""
_TICKS_ABOVE_KNEE = 4
_MAX_NUMBERED_HYPERPLANES = 15
_MAX_DRAWN_HYPERPLANES = 1000
_TEXT_BACKGROUND = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8}
_KIND_LABELS = {
    "gs22": "GS22",
    "sufficient": "sufficient",
    "empirical": "measured",
    "necessary": "necessary",
    "predicted": "predicted",
    "reference": "reference",
}


def draw_curve(axes: "Axes", found: Findings, rows: Sequence[CurveRow]) -> None:
    """Draw the measured and predicted curves, with the necessary and best sufficient widths."""
    from matplotlib import ticker

    columns = (np.array([row[name] for row in rows], float) for name in CURVE_COLUMNS)
    n, measured, low, high, predicted = columns
    necessary, sufficient = found.widths["unsplit overlap"], found.tightest
    bounds = [float(bound.neurons) for bound in (necessary, sufficient) if bound.neurons]
    last = max(n, default=max(bounds, default=10))
    end = 1.4 * max([last, *(x for x in bounds if x <= _MAX_AXIS_STRETCH * last)])
    start = min([*n[(measured > 0) | (predicted > 0.002)], *bounds, last]) / 1.4
    level = 1 - found.question.eta

    if np.isfinite(measured).any():
        label = _with_width("measured", found.widths["measured"])
        axes.step(n, measured, where="post", color=COLOURS[0], label=label)
        band = "its 95% confidence band"
        axes.fill_between(n, low, high, step="post", color=COLOURS[0], alpha=0.2, lw=0, label=band)
    if np.isfinite(predicted).any():
        label = _with_width("predicted (not a bound)", found.widths["predicted"])
        axes.step(n, predicted, "--", where="post", color=COLOURS[1], label=label)
    for bound, colour, marker in (necessary, COLOURS[2], ">"), (sufficient, COLOURS[3], "<"):
        if not bound.applies:
            continue
        label = _with_width(f"{bound.kind} ({bound.name})", bound)
        place = bound.neurons or math.inf
        if place > end:
            label, place = f"{label}, off the axis", 2 * end
        axes.plot(place, level, marker, color=colour, ms=9, label=label)
        axes.axvline(place, color=colour, linewidth=1)
    axes.axhline(level, color=COLOURS[-1], linewidth=0.8, linestyle=":")

    axes.set(xscale="log", xlim=(max(start, 0.9), end), ylim=(-0.02, 1.02))
    axes.set(xlabel="width (neurons)", ylabel="probability of separation")
    steps = (1, 2, 5) if end < 1000 * start else (1,)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    gs22 = power_text(least_of_kind(found.widths, "gs22").log10_width)
    axes.set_title(
        f"One random ReLU layer on {found.name:.40}\n"
        f"Widths are for probability {success_text(found.question.eta)}; GS22's best is {gs22}"
    )


def _with_width(label: str, width: Width) -> str:
    return f"{label}: {power_text(width.log10_width)}" if width.applies else label


@dataclass(frozen=True)
class WidthAxis:
    """An axis that keeps widths from 1 to 10^1,000,000 and beyond apart.

    It is logarithmic up to 10^9, and doubly logarithmic from there to 10^`largest`.
    """

    largest: float

    @property
    def _step(self) -> int:
        """The number of digits by which the exponent grows between two ticks above the knee."""
        return math.ceil(math.log10(max(self.largest, 10)) / _TICKS_ABOVE_KNEE)

    def place(self, log10_width: float) -> float:
        """Where a width lies on the axis."""
        if log10_width <= _LOG10_KNEE:
            return log10_width
        return _LOG10_KNEE + 1.9 * math.log10(log10_width / _LOG10_KNEE) / self._step

    def ticks(self) -> tuple[list[float], list[str]]:
        """The positions of the ticks, and their labels."""
        exponents = [10**e for e in range(max(2, self._step), 300, self._step)]
        ticks = {float(e): f"{10**e:,}" if e < 4 else f"10^{e}" for e in range(_LOG10_KNEE + 1)}
        for e in exponents:
            if e <= self.largest * 10 ** (self._step / 2):
                ticks[self.place(e)] = f"10^{e:,}" if e <= 10**6 else f"10^(1e{len(str(e)) - 1})"
        return list(ticks), list(ticks.values())


def widths_size(found: Findings) -> tuple[float, float]:
    """The size in inches of the figure that `draw_widths` fills."""
    return 11, 1.8 + 0.3 * len(found.widths)


def draw_widths(figure: "Figure", found: Findings) -> None:
    """Draw a line for each width. A hollow mark is a bound whose hypotheses do not hold."""
    widths, question, name = list(found.widths.values()), found.question, found.name
    axis = WidthAxis(max(width.log10_width or 0 for width in widths))
    end = max(axis.place(axis.largest), _LOG10_KNEE) + 2.6
    axes = figure.subplots()
    for line, width in enumerate(widths):
        if width.log10_width is None:
            reason = "too costly" if width.status == "too costly" else "none; see its note"
            axes.text(
                0.05,
                line,
                reason,
                va="center",
                color=COLOURS[-1],
                style="italic",
                bbox=_TEXT_BACKGROUND,
            )
            continue
        place, style = axis.place(width.log10_width), list(_KIND_LABELS).index(width.kind)
        colour = COLOURS[style]
        axes.hlines(line, 0, place, color=colour, linewidth=1, alpha=0.35)
        face = colour if width.applies else "white"
        axes.plot(place, line, MARKERS[style], color=colour, markerfacecolor=face, markersize=8)
        text = power_text(width.log10_width)
        axes.annotate(
            text,
            (place, line),
            (9, 0),
            textcoords="offset points",
            va="center",
            bbox=_TEXT_BACKGROUND,
        )
        if width.name == "measured":
            axes.axvline(place, color=colour, linewidth=1, linestyle="--", zorder=1)
    for style, label in enumerate(_KIND_LABELS.values()):
        axes.plot([], MARKERS[style], color=COLOURS[style], label=label)
    axes.plot([], "o", color=COLOURS[-1], markerfacecolor="white", label="hypotheses not met")
    axes.axvspan(_LOG10_KNEE, end, color="#F4F4F4", zorder=0)
    axes.set_xticks(*axis.ticks(), fontsize=8.5)
    axes.set_yticks(range(len(widths)), [_label(width) for width in widths])
    axes.set(xlim=(-0.1, end), ylim=(len(widths) - 0.4, -0.6))
    axes.grid(False, axis="y")
    axes.set_xlabel("width (logarithmic; doubly logarithmic where shaded)")
    data = question.data
    axes.set_title(
        f"Neurons that separate {name!r:.40} with probability {success_text(question.eta)}\n"
        f"N = {data.count:,}, d = {data.dimension:,}, δ/R = {show(data.gap / data.radius, 3)}, "
        f"λ = {show(question.max_bias, 4)}"
    )
    figure.legend(loc="outside lower center", ncols=len(_KIND_LABELS) + 1)


def _label(width: Width) -> str:
    return f"{width.name} (illustrative)" if width.status == "illustrative" else width.name


def draw_construction(
    axes: "Axes", question: TwoClasses, data: Dataset, layer: Layer, readout: Readout
) -> None:
    """Draw the construction's hyperplanes if the data is planar, and else its coefficients."""
    if data.dimension != 2:
        _draw_coefficients(axes, readout)
        return
    table = question.table
    positive = table.classes[question.positive]
    negative = "the rest" if question.negative is None else table.classes[question.negative]
    classes = f"positive: {positive!s:.30}", f"negative: {negative!s:.30}"
    columns = table.columns[0][:60], table.columns[1][:60]
    draw_hyperplanes(axes, data, layer, classes=classes, columns=columns)
    axes.set_title(f"Algorithm 1's {len(layer.centres):,} hyperplanes, in order")


def draw_hyperplanes(
    axes: "Axes",
    data: Dataset,
    layer: Layer,
    *,
    classes: tuple[str, str] = ("positive", "negative"),
    columns: tuple[str, str] = ("x₁", "x₂"),
) -> None:
    """Draw planar data and each neuron's hyperplane, in the order in which Algorithm 1 builds them.

    If the hyperplanes are few, each has the colour of the point that it cuts off, and the points
    are numbered. If they are many, they are shaded by their order.
    """
    import matplotlib

    exponent = round(log10(data.radius))
    # Data that is too large or too small for doubles is drawn in units of a power of ten.
    unit = Fraction(10) ** exponent if abs(exponent) > 100 else Fraction(1)
    points = data.unit * float(data.radius / unit)
    count = len(layer.centres)
    numbered = count <= _MAX_NUMBERED_HYPERPLANES
    shades = matplotlib.colormaps["viridis"]
    for i in range(0, count, math.ceil(count / _MAX_DRAWN_HYPERPLANES)):
        row, normal = layer.centres[i], np.array(layer.weights[i], dtype=float)
        if numbered:
            axes.annotate(str(i + 1), points[row], xytext=(6, 5), textcoords="offset points")
        if not normal.any():  # a point at the origin gets a constant neuron, with no hyperplane
            continue
        height = normal @ points[row] + float(layer.biases[i] / unit)
        foot = points[row] - height * normal / (normal @ normal)
        slope = -normal[0] / normal[1] if abs(normal[1]) > 1e-12 * abs(normal[0]) else np.inf
        colour = COLOURS[int(data.signs[row] < 0)] if numbered else shades(i / (count - 1))
        axes.axline(foot, slope=slope, color=colour, linewidth=1 if numbered else 0.4, alpha=0.7)
        if numbered:
            axes.plot(*np.transpose([foot, points[row]]), color=colour, linestyle=":", linewidth=1)
    for index, sign in enumerate((1, -1)):
        axes.scatter(
            points[data.signs == sign, 0],
            points[data.signs == sign, 1],
            s=36 if numbered else 12,
            color=COLOURS[index],
            marker=MARKERS[index],
            edgecolors="white",
            linewidths=0.4,
            zorder=3,
            label=classes[index],
        )
    if not numbered:
        order = matplotlib.cm.ScalarMappable(matplotlib.colors.Normalize(1, count), shades)
        axes.figure.colorbar(order, ax=axes, label="hyperplane, in Algorithm 1's order", shrink=0.8)
    suffix = "" if unit == 1 else f" / 1e{exponent}"
    axes.set(xlabel=columns[0] + suffix, ylabel=columns[1] + suffix)
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    reach = max(
        (0.7 if numbered else 0.6) * np.ptp(points, axis=0).max(), 1e-12 * abs(middle).max()
    )
    axes.set_xlim(middle[0] - reach, middle[0] + reach)
    axes.set_ylim(middle[1] - reach, middle[1] + reach)
    axes.set_aspect("equal")
    axes.grid(False)
    axes.legend(loc="upper right", frameon=True)


def _draw_coefficients(axes: "Axes", readout: Readout) -> None:
    """Draw the size of each nonzero coefficient, in the order of the neurons."""
    for style, (sign, name) in enumerate([(1, "positive"), (-1, "negative")]):
        sizes = {i: log10(abs(a)) for i, a in enumerate(readout.coefficients, 1) if sign * a > 0}
        axes.plot([*sizes], [*sizes.values()], MARKERS[style], color=COLOURS[style], label=name)
    axes.set(xlabel="neuron, in Algorithm 1's order", ylabel="log₁₀ of the coefficient's size")
    axes.set_title("Algorithm 2's coefficients")
    axes.legend()
