"""The chance of separation against the width: measured, predicted, and between the bounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from separability.questions.intervals import binomial_interval
from separability.solver.warm_start import MinimalWidth
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import PathLike
from separability.support.text import power_text, success_text
from theory import Dataset, Layer, Prediction, Question, Readout, Width
from theory.rationals import log10, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("width", "measured", "ci_low", "ci_high", "predicted")
_EVERY_WIDTH = 5000  # beyond it the widths grow geometrically
_FARTHEST_BOUND = 100  # times the curves' last width; a bound beyond it is only named

CurveRow = dict[str, float | None]

KNEE = 9
"""The decimal logarithm at which the axis turns from counting digits to counting theirs."""
_FOLDED_TICKS = 4
_PLATE = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8}
_KINDS = {
    "gs22": "GS22",
    "sufficient": "sufficient",
    "empirical": "measured",
    "necessary": "necessary",
    "predicted": "predicted",
    "reference": "reference",
}


MOST_NUMBERED = 15
MOST_DRAWN = 1000


def curve_rows(trials: Sequence[MinimalWidth], prediction: Prediction) -> list[CurveRow]:
    """From width 1 to where both curves have ended. An undecided trial counts as a failure, and
    for the interval's upper end as a success."""
    separable = np.sort([each.separable_from or np.inf for each in trials])
    open_from = np.sort([each.inseparable_up_to + 1 for each in trials])
    ends = [each.separable_from or each.inseparable_up_to for each in trials]
    last = max([*ends, prediction.width(0.995) or 0])
    far = np.geomspace(_EVERY_WIDTH, max(last, _EVERY_WIDTH), 200).round().astype(int)
    widths = np.union1d(np.arange(1, min(last, _EVERY_WIDTH) + 1), far[far <= last])
    rows = []
    for width, predicted in zip(widths.tolist(), prediction.probability(widths), strict=True):
        yes, maybe = (int(np.searchsorted(end, width, "right")) for end in (separable, open_from))
        measured = [np.nan] * 3
        if trials:
            measured = [yes / len(trials), *binomial_interval(yes, len(trials), maybe - yes)]
        shares = (None if np.isnan(x) else round(float(x), 6) for x in (*measured, predicted))
        rows.append(dict(zip(COLUMNS, (width, *shares), strict=True)))
    return rows


def draw_curve(
    axes: "Axes", rows: Sequence[CurveRow], widths: Mapping[str, Width], best: Width, level: float
) -> None:
    """Both curves, and the necessary and the `best` sufficient width at probability `level`."""
    from matplotlib import ticker

    n, measured, low, high, predicted = (np.array([r[c] for r in rows], float) for c in COLUMNS)
    marked = [float(w.neurons) for w in (widths["unsplit overlap"], best) if w.neurons]
    last = max(n, default=max(marked, default=10))
    end = 1.4 * max([last, *(x for x in marked if x <= _FARTHEST_BOUND * last)])
    start = min([*n[(measured > 0) | (predicted > 0.002)], *marked, last]) / 1.4

    def label(text: str, name: str) -> str:
        return f"{text}: {power_text(widths[name].log10_width)}" if widths[name].applies else text

    if np.isfinite(measured).any():
        axes.step(n, measured, where="post", color=COLOURS[0], label=label("measured", "measured"))
        band = "its 95% confidence band"
        axes.fill_between(n, low, high, step="post", color=COLOURS[0], alpha=0.2, lw=0, label=band)
    if np.isfinite(predicted).any():
        text = label("predicted (no bound)", "predicted")
        axes.step(n, predicted, "--", where="post", color=COLOURS[1], label=text)
    bounds = (widths["unsplit overlap"], "necessary", 2, ">"), (best, "sufficient", 3, "<")
    for bound, text, style, marker in bounds:
        if bound.applies:
            place = bound.neurons or np.inf
            text = label(f"{text} ({bound.name})", bound.name)
            if place > end:
                text += ", off the axis"
            axes.plot(min(place, 2 * end), level, marker, color=COLOURS[style], ms=9, label=text)
            axes.axvline(min(place, 2 * end), color=COLOURS[style], linewidth=1)
    axes.axhline(level, color=COLOURS[-1], linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlim=(max(start, 0.9), end), ylim=(-0.02, 1.02))
    axes.set(xlabel="width (neurons)", ylabel="probability of separation")
    steps = (1, 2, 5) if end < 1000 * start else (1,)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)


@dataclass(frozen=True)
class WidthAxis:
    """Logarithmic up to 10^KNEE, and doubly logarithmic from there to 10^`largest`."""

    largest: float

    @property
    def _step(self) -> int:
        """Powers of ten of the exponent from one folded tick to the next."""
        return math.ceil(math.log10(max(self.largest, 10)) / _FOLDED_TICKS)

    def place(self, log10_width: float) -> float:
        """Where a width lies on the axis."""
        if log10_width <= KNEE:
            return log10_width
        return KNEE + 1.9 * math.log10(log10_width / KNEE) / self._step

    def ticks(self) -> tuple[list[float], list[str]]:
        """Places and labels."""
        exponents = [10**e for e in range(max(2, self._step), 300, self._step)]
        ticks = {float(e): f"{10**e:,}" if e < 4 else f"10^{e}" for e in range(KNEE + 1)}
        for e in exponents:
            if e <= self.largest * 10 ** (self._step / 2):
                ticks[self.place(e)] = f"10^{e:,}" if e <= 10**6 else f"10^(1e{len(str(e)) - 1})"
        return list(ticks), list(ticks.values())


def draw_widths(path: PathLike, widths: Sequence[Width], question: Question, name: str) -> None:
    """One line for each width. A hollow mark is a bound whose hypotheses do not hold."""
    axis = WidthAxis(max(width.log10_width or 0 for width in widths))
    end = max(axis.place(axis.largest), KNEE) + 2.6
    with drawing(path, (11, 1.8 + 0.3 * len(widths))) as figure:
        axes = figure.subplots()
        for line, width in enumerate(widths):
            if width.log10_width is None:
                reason = "too costly" if width.status == "too costly" else "none; see its note"
                axes.text(
                    0.05, line, reason, va="center", color=COLOURS[-1], style="italic", bbox=_PLATE
                )
                continue
            place, style = axis.place(width.log10_width), list(_KINDS).index(width.kind)
            colour = COLOURS[style]
            axes.hlines(line, 0, place, color=colour, linewidth=1, alpha=0.35)
            face = colour if width.applies else "white"
            axes.plot(place, line, MARKERS[style], color=colour, markerfacecolor=face, markersize=8)
            text = power_text(width.log10_width)
            axes.annotate(
                text, (place, line), (9, 0), textcoords="offset points", va="center", bbox=_PLATE
            )
            if width.name == "measured":
                axes.axvline(place, color=colour, linewidth=1, linestyle="--", zorder=1)
        for style, label in enumerate(_KINDS.values()):
            axes.plot([], MARKERS[style], color=COLOURS[style], label=label)
        axes.plot([], "o", color=COLOURS[-1], markerfacecolor="white", label="hypotheses not met")
        axes.axvspan(KNEE, end, color="#F4F4F4", zorder=0)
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
        figure.legend(loc="outside lower center", ncols=len(_KINDS) + 1)


def _label(width: Width) -> str:
    return f"{width.name} (illustrative)" if width.status == "illustrative" else width.name


def draw_hyperplanes(
    axes: "Axes",
    data: Dataset,
    layer: Layer,
    *,
    classes: tuple[str, str] = ("positive", "negative"),
    columns: tuple[str, str] = ("x₁", "x₂"),
) -> None:
    """Draw planar data and the layer's kinks, in the order in which Algorithm 1 picks them.

    A few are numbered like their points and take their class's colour; many are shaded by order.
    """
    import matplotlib

    exponent = round(log10(data.radius))
    unit = Fraction(10) ** exponent if abs(exponent) > 100 else Fraction(1)  # doubles must hold it
    points = data.unit * float(data.radius / unit)
    count = len(layer.centres)
    numbered = count <= MOST_NUMBERED
    shades = matplotlib.colormaps["viridis"]
    for i in range(0, count, -(-count // MOST_DRAWN)):
        row, normal = layer.centres[i], np.array(layer.weights[i], dtype=float)
        if numbered:
            axes.annotate(str(i + 1), points[row], xytext=(6, 5), textcoords="offset points")
        if not normal.any():  # the origin's neuron is constant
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


def draw_coefficients(axes: "Axes", readout: Readout) -> None:
    """The size of each coefficient that is not 0, in the order of the neurons."""
    for style, (sign, name) in enumerate([(1, "positive"), (-1, "negative")]):
        sizes = {i: log10(abs(a)) for i, a in enumerate(readout.coefficients, 1) if sign * a > 0}
        axes.plot([*sizes], [*sizes.values()], MARKERS[style], color=COLOURS[style], label=name)
    axes.set(xlabel="neuron, in Algorithm 1's order", ylabel="log₁₀ of the coefficient's size")
    axes.set_title("Algorithm 2's coefficients")
    axes.legend()
