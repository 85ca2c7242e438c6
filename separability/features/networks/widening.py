"""The features of one network at rising widths, without multiplying the same matrices again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg.blas import dgemm

from separability.features.networks.forward import (
    CachedProducts,
    LayerWeights,
    column_sizes,
    float_forward,
)
from separability.features.networks.points import FeaturePoints
from separability.points import Floats, Points
from separability.points.base import UNDERFLOW

_MIN_SCALE, _MAX_SCALE = 1e-6, 1e6
"""In this range, scaling after the matrix product neither overflows nor magnifies an underflow."""


class Widening:
    """Shares work between networks whose weights are top left corners of the widest network's.

    The first layer is computed once, without its scale. Each further neuron in it then adds one
    term to the matrix product of the second layer.

    The terms are summed in an order that depends on the widths asked for. That can change a float's
    last bits, which the error bound covers, so it never changes a verdict.
    """

    def __init__(self, points: Points, widest: Sequence[LayerWeights]) -> None:
        self._points, self._widest = points, widest[:2]
        doubles = all(np.float64 == x.weights.dtype == x.biases.dtype for x in self._widest)
        self._shares = len(widest) > 1 and doubles
        if self._shares:
            (self._first,) = float_forward(points, [replace(widest[0], scale=1.0)])
            self._sizes = column_sizes(self._first.values)
            self._products, self._summed = np.zeros((points.shape[0], len(widest[1].biases))), 0

    def features(self, layers: Sequence[LayerWeights]) -> FeaturePoints:
        """The unrounded output of these layers, whether or not any work can be shared."""
        return FeaturePoints(self._points, layers, self._shared(layers))

    def _shared(self, layers: Sequence[LayerWeights]) -> CachedProducts | None:
        """The shared start of the forward pass, or None if these layers cannot use it."""
        if not (self._shares and len(layers) > 1):
            return None
        first, second = layers[:2]
        width, scale = len(first.biases), float(first.scale)
        if width < self._summed or not _MIN_SCALE < scale < _MAX_SCALE:
            return None
        if not (
            first.activation == self._widest[0].activation
            and _is_corner(first.weights, self._widest[0].weights)
            and _is_corner(first.biases, self._widest[0].biases)
            and _is_corner(second.weights, self._widest[1].weights)
        ):
            return None
        if width > self._summed:
            new, self._summed = slice(self._summed, width), width
            weights, outputs = self._widest[1].weights[:, new], self._first.values[:, new]
            self._products = dgemm(1, weights, outputs.T, 1, self._products.T, overwrite_c=True).T
        stage = replace(self._first.first(width), layer=first)
        with np.errstate(all="ignore"):
            errors = 1.001 * scale * stage.errors + UNDERFLOW
            products = scale * self._products[:, : len(second.biases)]
            return CachedProducts(stage, scale * self._sizes[:width], errors, products)


def _is_corner(part: Floats, whole: Floats) -> bool:
    """Whether `part` equals the top left corner of `whole`. A view of it needs no comparison."""
    corner = whole[tuple(map(slice, part.shape))]
    return part.__array_interface__ == corner.__array_interface__ or np.array_equal(part, corner)
