"""The figures of `theory` and `construct`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import cdist

from separability.points import Floats
from separability.questions.theory.compare import Findings, least_of_kind
from separability.questions.theory.measured import CurveRow
from separability.questions.theory.report import margin_text, share_text
from separability.questions.theory.tables import CURVE_COLUMNS, margin_curve_rows
from separability.support.exponents import number_text, power_of_ten, with_exponents
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import power_text, size_text, success_text
from separability.tables.table import TwoClasses
from theory import Dataset, Layer, Readout, Width
from theory.rationals import log10, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

CURVE_CAPTION = "The measured and the predicted probability of separation, against the width."
WIDTHS_CAPTION = "Every measured, predicted and bounded width."
MARGIN_CAPTION = (
    "The maximum margin against the width. A network that does not separate counts as 0."
)
HYPERPLANES_CAPTION = "The data, and the hyperplanes of GS22's Algorithm 1."

_MAX_AXIS_STRETCH = 100
"""The curve's axis grows by at most this factor to show a bound. Farther ones are only named."""
_LOG10_KNEE = 9
"""Above 10^9 the axis of all widths is doubly logarithmic."""
_TICKS_ABOVE_KNEE = 4
_MAX_NUMBERED_HYPERPLANES = 15
_NUMBER_SPACING = 0.085
"""The least distance between two points' numbers, as a share of half the side of the axes."""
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
    plain_log_axis(axes.xaxis)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    gs22 = _power_label(least_of_kind(found.widths, "gs22").log10_width)
    axes.set_title(
        f"One random ReLU layer on {found.name:.40}\n"
        f"Widths are for probability {success_text(found.question.eta)}; GS22's best is {gs22}"
    )


def _with_width(label: str, width: Width) -> str:
    return f"{label}: {_power_label(width.log10_width)}" if width.applies else label


def _power_label(log10_width: float | None) -> str:
    return with_exponents(power_text(log10_width))


def plain_log_axis(axis: "Axis") -> None:
    """Label a logarithmic axis with plain numbers, at more places the shorter it is."""
    from matplotlib import ticker

    start, end = axis.get_view_interval()
    steps = (1, 2, 5) if end < 1000 * start else (1,)
    if end < 5 * start:
        axis.set_major_locator(ticker.MaxNLocator(5))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(ticker.FuncFormatter(lambda x, _: number_text(x)))
    axis.set_minor_locator(ticker.NullLocator())


def draw_margins(figure: "Figure", found: Findings) -> None:
    """Draw the measured, guaranteed and predicted margins, their limit, and GS22's margin."""
    axes, rows = figure.subplots(), margin_curve_rows(found)
    column = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    widths, limit = column["width"], rows[0]["limit"]
    curves = [
        ("measured", "measured median", "o-", 0),
        ("guaranteed", f"reached by {share_text(found)} of networks (95% confidence)", "^-", 2),
        ("predicted", "predicted median (no certificate)", "s--", 1),
    ]
    for name, label, line, colour in curves:
        if np.isfinite(column[name]).any():
            axes.plot(widths, column[name], line, color=COLOURS[colour], ms=4, label=label)
    if np.isfinite(column["measured"]).any():
        quartiles = column["measured_q25"], column["measured_q75"]
        axes.fill_between(
            widths, *quartiles, color=COLOURS[0], alpha=0.2, lw=0, label="measured quartiles"
        )
    if limit is not None:
        label = with_exponents(f"limit at infinite width: {margin_text(limit)} (no certificate)")
        axes.axhline(limit, color=COLOURS[6], linestyle=":", label=label)
    label = with_exponents(
        f"GS22's M(γ, N) = {size_text(found.log10_gs22_margin)}: for its own\n"
        "λ and width, and not proved here"
    )
    axes.axhline(
        10**found.log10_gs22_margin, color=COLOURS[3], linestyle="-.", label=label, zorder=1
    )
    axes.set(xscale="log", xlim=(widths[0] / 1.15, widths[-1] * 1.15))
    axes.set(xlabel="width n (neurons)", ylabel="margin of the features times √(2/n)")
    plain_log_axis(axes.xaxis)
    axes.set_title(f"The margin after one random ReLU layer on {found.name:.40}")
    figure.legend(loc="outside lower center", ncols=2)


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
        ticks = {
            float(e): f"{10**e:,}" if e < 4 else power_of_ten(e) for e in range(_LOG10_KNEE + 1)
        }
        for e in exponents:
            if e <= self.largest * 10 ** (self._step / 2):
                label = power_of_ten(e) if e <= 10**8 else with_exponents(f"10^({e:.0e})")
                ticks[self.place(e)] = label
        return list(ticks), list(ticks.values())

    def apply_to(self, axes: "Axes", room: float) -> None:
        """Make this the horizontal axis, with some `room` to the right of the largest width."""
        end = max(self.place(self.largest), _LOG10_KNEE) + room
        axes.axvspan(_LOG10_KNEE, end, color="#F4F4F4", zorder=0)
        axes.set_xticks(*self.ticks())
        axes.set(xlim=(-0.1, end), xlabel="width (logarithmic; doubly logarithmic where shaded)")


def widths_size(found: Findings) -> tuple[float, float]:
    """The size in inches of the figure that `draw_widths` fills."""
    return 10, 2 + 0.28 * len(found.widths)


def draw_widths(figure: "Figure", found: Findings) -> None:
    """Draw a line for each width. A hollow mark is a bound whose hypotheses do not hold."""
    widths, question, name = list(found.widths.values()), found.question, found.name
    axis = WidthAxis(max(width.log10_width or 0 for width in widths))
    axes = figure.subplots()
    for line, width in enumerate(widths):
        if width.log10_width is None:
            reason = "too costly" if width.status == "too costly" else "none; see its note"
            _write_beside(axes, (0, line), reason, color=COLOURS[-1], style="italic")
            continue
        place, style = axis.place(width.log10_width), list(_KIND_LABELS).index(width.kind)
        colour = COLOURS[style]
        axes.hlines(line, 0, place, color=colour, linewidth=1, alpha=0.35)
        face = colour if width.applies else "white"
        axes.plot(place, line, MARKERS[style], color=colour, markerfacecolor=face, markersize=8)
        _write_beside(axes, (place, line), _power_label(width.log10_width))
        own = found.own_networks.get(width.name.removesuffix(" on a cover"))
        if own and own.measured.applies and (size := own.measured.log10_width) is not None:
            axes.plot(axis.place(size), line, "*", color=COLOURS[6], markersize=9)
            _write_beside(axes, (axis.place(size), line), _power_label(size), on_left=size >= 1)
        if width.name == "measured":
            axes.axvline(place, color=colour, linewidth=1, linestyle="--", zorder=1)
    for style, label in enumerate(_KIND_LABELS.values()):
        axes.plot([], MARKERS[style], color=COLOURS[style], label=label)
    axes.plot([], "o", color=COLOURS[-1], markerfacecolor="white", label="about another network")
    axes.plot([], "*", color=COLOURS[6], markersize=9, label="measured on that network")
    axis.apply_to(axes, room=2.6)
    axes.set_yticks(range(len(widths)), [_label(width) for width in widths])
    axes.set_ylim(len(widths) - 0.4, -0.6)
    axes.grid(False, axis="y")
    data = question.data
    axes.set_title(
        f"Neurons that separate {name:.40} with probability {success_text(question.eta)}\n"
        + with_exponents(
            f"N = {data.count:,}, d = {data.dimension:,}, δ/R = {show(data.gap / data.radius, 3)}, "
            f"λ = {show(question.max_bias, 4)}"
        )
    )
    figure.legend(loc="outside lower center", ncols=4)


def _write_beside(
    axes: "Axes", spot: tuple[float, float], text: str, on_left: bool = False, **look: Any
) -> None:
    offset, side = ((-9, 0), "right") if on_left else ((9, 0), "left")
    look |= {"va": "center", "ha": side, "bbox": _TEXT_BACKGROUND}
    axes.annotate(text, spot, offset, textcoords="offset points", **look)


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
    suffix = "" if unit == 1 else f" / {power_of_ten(exponent)}"
    axes.set(xlabel=columns[0] + suffix, ylabel=columns[1] + suffix)
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    reach = max(
        (0.7 if numbered else 0.6) * np.ptp(points, axis=0).max(), 1e-12 * abs(middle).max()
    )
    axes.set_xlim(middle[0] - reach, middle[0] + reach)
    axes.set_ylim(middle[1] - reach, middle[1] + reach)
    axes.set_aspect("equal")
    axes.grid(False)
    if numbered:
        _number_points(axes, points[list(layer.centres)], reach)
    axes.legend(loc="best" if numbered else "upper right", frameon=True)


def _number_points(axes: "Axes", points: Floats, reach: float) -> None:
    """Write each point's number at the nearest place that is clear of points and other numbers.

    `reach` is half the side of the axes. A number that has to move away gets a line to its point.
    """
    angles = np.pi / 4 + np.pi / 6 * np.arange(12)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = _NUMBER_SPACING * np.vstack([0.8 * ring, 1.8 * ring, 2.8 * ring])
    marks, numbers = points / reach, np.full((1, 2), np.inf)
    for number, mark in enumerate(marks, 1):
        places = mark + offsets
        room = np.minimum(
            1.3 * cdist(places, marks).min(axis=1), cdist(places, numbers).min(axis=1)
        )
        choice = np.minimum(room, _NUMBER_SPACING).argmax()
        numbers = np.vstack([numbers, places[choice]])
        line = {"arrowstyle": "-", "linewidth": 0.5} if choice >= len(ring) else None
        axes.annotate(
            str(number),
            mark * reach,
            places[choice] * reach,
            ha="center",
            va="center",
            arrowprops=line,
        )


def _draw_coefficients(axes: "Axes", readout: Readout) -> None:
    """Draw the size of each nonzero coefficient, in the order of the neurons."""
    for style, (sign, name) in enumerate([(1, "positive"), (-1, "negative")]):
        sizes = {i: log10(abs(a)) for i, a in enumerate(readout.coefficients, 1) if sign * a > 0}
        axes.plot([*sizes], [*sizes.values()], MARKERS[style], color=COLOURS[style], label=name)
    axes.set(xlabel="neuron, in Algorithm 1's order", ylabel="log₁₀ of the coefficient's size")
    axes.set_title("Algorithm 2's coefficients")
    axes.legend()
