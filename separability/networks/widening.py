"""The features of one network at rising widths, without multiplying the same matrices again."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from separability.networks.features import FeaturePoints
from separability.networks.forward import Activation, Layer, Shared, column_sizes
from separability.points import Floats, Points, to_fraction

SCALES = (1e-6, 1e6)
"""Within these, scaling a product afterwards neither overflows nor magnifies an underflow."""


class Widening:
    """Where narrower layers are corners of the widest, the first layer's products are shared, and
    each new neuron adds one term to the second layer's.

    The terms are summed in an order that depends on the widths asked for. That can change a float's
    last bits, which the error bound covers, so it never changes a verdict.
    """

    def __init__(
        self, points: Points, widest: Sequence[Layer], activation: str, leak: float | Fraction
    ) -> None:
        self._points, self._widest, self._activation = points, widest[:2], (activation, leak)
        slope = Activation.named(activation, to_fraction(leak)).leak
        doubles = all(np.float64 == x.weights.dtype == x.biases.dtype for x in self._widest)
        self._shared = len(widest) > 1 and doubles and slope is not None
        values = points.floats(slice(None))
        self._sizes = column_sizes(values)
        if self._shared:
            with np.errstate(all="ignore"):
                self._first = values @ widest[0].weights.T
                sums = self._first + widest[0].biases
                self._outputs = np.where(sums > 0, sums, float(slope or 0) * sums)
            self._second, self._summed = np.zeros((len(sums), len(widest[1].biases))), 0

    def features(self, layers: Sequence[Layer]) -> FeaturePoints:
        """The true features under these layers, whether or not anything can be shared."""
        shared = Shared(self._sizes, self._products(layers))
        return FeaturePoints(self._points, layers, *self._activation, shared)

    def _products(self, layers: Sequence[Layer]) -> list[Floats]:
        if not (self._shared and len(layers) > 1 and all(map(_is_corner, layers, self._widest))):
            return []
        width, scale = len(layers[0].biases), float(layers[0].scale)
        if width < self._summed or not SCALES[0] < scale < SCALES[1]:
            return []
        if not np.array_equal(layers[0].biases, self._widest[0].biases[:width]):
            return []
        new, self._summed = slice(self._summed, width), width
        with np.errstate(all="ignore"):
            self._second += np.dot(self._outputs[:, new], self._widest[1].weights[:, new].T)
            return [self._first[:, :width], scale * self._second[:, : len(layers[1].biases)]]


def _is_corner(layer: Layer, wider: Layer) -> bool:
    outputs, inputs = layer.weights.shape
    return np.array_equal(layer.weights, wider.weights[:outputs, :inputs])
