"""Random networks that are drawn for columns of mean 0 and deviation 1.

The means and deviations are rounded to short binary numbers, so standardizing is an exact affine
map. A network on the standardized points therefore has exactly the features of another rational
network on the points as given, which `folded` makes.
"""

from fractions import Fraction

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network, Number
from separability.points import ExactRows, Floats, Indices, Points, dense
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.transforms import CentredPoints
from separability.support.validation import require_memory

_BITS = 20
"""A factor has this many bits, so that its product with a drawn weight is usually a double."""
_MAX_SIZE = 1e280
_BYTES_PER_ENTRY = 32
_SAMPLED_ENTRIES, _MIN_SAMPLED_ROWS = 200_000, 100
_MATTERS_FROM = 5
"""The ratio of the radii from which `scale_warning` speaks, as measured in docs/networks.md."""
STANDARDIZED = "columns standardized"
"""The note on how the data was read."""


class StandardizedPoints(Points):
    """Each column minus its entry of `means`, and then times its entry of `factors`.

    A factor is the reciprocal of the column's standard deviation, or 1 for a constant column.
    """

    def __init__(self, points: Points) -> None:
        size = points.shape[0] * points.shape[1] * _BYTES_PER_ENTRY
        require_memory(size, "the standardized data", "use fewer rows or columns")
        values = dense(points.floats(slice(None)))
        self.given, self.shape = points, points.shape
        self.means, self.factors = _means_and_factors(values)
        self._values = (values - self.means) * self.factors
        # The subtraction and the product each round once, and the product may underflow. The error
        # of the given doubles is multiplied by the factor. The 1.001 covers terms of second order.
        inherited = points.relative_error * np.abs(values).max(axis=0) + points.absolute_error
        self.relative_error = 2.001 * ROUNDING
        self.absolute_error = 1.001 * self.factors * (inherited + UNDERFLOW) + UNDERFLOW

    def floats(self, rows: slice | Indices) -> Floats:
        return self._values[rows]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = CentredPoints(self.given, self.means).exact(rows, columns)
        factors = self.factors if columns is None else self.factors[columns]
        ratios = [factor.as_integer_ratio() for factor in factors.tolist()]
        return ExactRows(
            part.numerators * np.array([top for top, _ in ratios], dtype=object),
            [own * bottom for own, (_, bottom) in zip(part.denominators, ratios, strict=True)],
        )

    def folded(self, network: Network) -> Network:
        """The network that gives on the original points what `network` gives on these."""
        (weights, biases), *later = network.layers
        factors = list(map(Fraction, self.factors.tolist()))
        means = list(map(Fraction, self.means.tolist()))
        rows, shifted = [], []
        for row, bias in zip(weights, biases, strict=True):
            scaled = [Fraction(w) * factor for w, factor in zip(row, factors, strict=True)]
            rows.append(list(map(_as_double_if_exact, scaled)))
            shifted.append(Fraction(bias) - sum(w * m for w, m in zip(scaled, means, strict=True)))
        layers = [(rows, shifted), *later]
        return Network(layers, network.activation, leak=network.leak, scales=network.scales)


def _as_double_if_exact(number: Fraction) -> Number:
    """Doubles are far quicker than fractions in a forward pass."""
    return double if abs(number) < _MAX_SIZE and (double := float(number)) == number else number


def _means_and_deviations(values: Floats) -> tuple[Floats, Floats]:
    """The deviation of a constant column is exactly 0, and its mean is exactly its value."""
    with np.errstate(all="ignore"):
        # In units of the column's range, the squares neither overflow nor underflow.
        least, spans = values.min(axis=0), np.ptp(values, axis=0)
        shares = (values - least) / np.where(spans > 0, spans, 1)
        return least + spans * shares.mean(axis=0), spans * shares.std(axis=0)


def _means_and_factors(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and factor, rounded so that machines agree on them."""
    means, deviations = _means_and_deviations(values)
    varies = deviations != 0
    deviations = np.where(varies, deviations, 1.0)
    usable = (np.abs(means) + deviations < _MAX_SIZE) & (deviations > 1 / _MAX_SIZE)
    if not usable.all():
        raise InputError(
            f"the numbers of feature {int(usable.argmin()) + 1} are too large or too small for "
            f"{Option('standardize', True)}; rescale them"
        )
    fractions, exponents = np.frexp(1 / deviations)
    factors = np.ldexp(np.rint(np.ldexp(fractions, _BITS)), exponents - _BITS)
    rounded = np.ldexp(np.rint(np.ldexp(means * varies, exponents + _BITS)), -exponents - _BITS)
    return np.where(varies, rounded, means), factors


def scale_warning(points: Points) -> str | None:
    """The pointer to standardizing, if a random network would need far more neurons without it.

    The biases spread the neurons' kinks over the data's radius. Few of them then cut across a
    column whose deviation is small beside that radius. The lower quartile of the deviations stands
    for the small ones, so that a few idle columns, such as an image's corners, do not count.
    """
    count, columns = points.shape
    if points.sparse:  # standardizing would make it dense
        return None
    step = count // max(_SAMPLED_ENTRIES // columns, _MIN_SAMPLED_ROWS) + 1
    values = points.floats(np.arange(0, count, step))
    means, deviations = _means_and_deviations(values)
    if not (varies := deviations > 0).any():
        return None
    deviations = deviations[varies]
    with np.errstate(all="ignore"):
        small = np.quantile(deviations, 0.25, method="lower")
        radius = np.linalg.norm(values / small, axis=1).max()
        standardized = (values - means)[:, varies] / deviations
        if not radius >= _MATTERS_FROM * np.linalg.norm(standardized, axis=1).max():
            return None
    return (
        "the columns differ in scale or lie far from 0: some vary by only about "
        f"{small:.2g}, while the rows have norms of about {radius * small:.2g}. A random network "
        f"can then need many times more neurons; try {Option('standardize', True)}"
    )
