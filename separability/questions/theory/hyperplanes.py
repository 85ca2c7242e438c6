"""Pictures of GS22's construction: its hyperplanes in the plane, or else its coefficients."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from separability.support.figures import COLOURS, MARKERS
from theory import Dataset, Layer, Readout
from theory.rationals import log10

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NUMBERED = 15
MOST_DRAWN = 1000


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
