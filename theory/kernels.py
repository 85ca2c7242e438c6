"""The kernel of a random network of infinite width: in closed form, or from sampled neurons.

The kernel holds the inner products of the points' images. With the factor √(2/n) of a scaled layer
it is 2E ffᵀ, where f is the vector of one neuron's outputs. docs/proofs/margins.md derives the
closed forms.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, owens_t, roots_sh_legendre

from theory.arrays import Floats, Indices, rows_with_products, with_fewest_columns
from theory.hard_margin import ROUNDING_ERROR
from theory.layers import STEP_SLOPES, RandomLayer
from theory.neurons import BLOCK_ENTRIES

NARROW_BIASES = 1e-3
"""An interval of biases is narrow if it is shorter than this share of the largest norm or bias.

The closed form then loses too many digits to cancellation, so quadrature takes its place.
"""
QUADRATURE_NODES = 12
"""The number of biases at which a narrow interval is evaluated, on each side of 0."""
TINY = 1e-60
"""Stands in for a length of 0 that would be divided by."""
NEURONS_PER_BLOCK = 1024


def has_closed_form(layer: RandomLayer) -> bool:
    """Whether the weights are Gaussian, and the activation a step or linear on each side of 0."""
    if layer.unit_weights or layer.slopes is None:
        return False
    # `slopes` looks only near 0, and so takes a clipped ReLU for a ReLU.
    sizes = np.geomspace(1e-12, 1e12, 49)
    heights, (below, above) = np.concatenate([-sizes, sizes]), layer.slopes
    is_step = layer.slopes == STEP_SLOPES
    expected = heights > 0 if is_step else heights * np.where(heights > 0, above, below)
    return np.allclose(layer.activation(heights), expected, rtol=1e-12, atol=0)


class _ScaledLayer(NamedTuple):
    """A layer in units in which no norm of an input and no bias exceeds 1."""

    factor: float
    """Converts the inner products of the layer's inputs to these units."""
    biases: tuple[float, float]
    slopes: tuple[float, float]
    squared_norms: Floats
    """The squared norm of each input, in these units."""


class ClosedFormKernel:
    """The kernel after layers that all have a closed form, computed a few rows at a time.

    Its entries are divided by `unit`², so that none overflows. `error` is their usual rounding
    error.
    """

    def __init__(self, points: Floats, layers: Sequence[RandomLayer]) -> None:
        self.unit = float(np.abs(points).max()) or 1.0
        self._points = points / self.unit
        self._layers: list[_ScaledLayer] = []
        squares, error = np.square(self._points).sum(axis=1), ROUNDING_ERROR
        for layer in layers:
            (low, high), slopes = layer.biases, layer.slopes or STEP_SLOPES
            size = max(self.unit * math.sqrt(squares.max()), abs(low), abs(high), TINY * self.unit)
            factor, biases = (self.unit / size) ** 2, (low / size, high / size)
            squares = factor * squares
            self._layers.append(_ScaledLayer(factor, biases, slopes, squares))
            squares = _layer_kernel(squares, squares, squares, biases, slopes)
            self.unit = 1.0 if slopes == STEP_SLOPES else layer.gain * size
            if not _is_narrow(*biases):  # the mean over the biases is a difference quotient
                error = max(error, ROUNDING_ERROR * size / (high - low))
            if slopes == STEP_SLOPES:  # a step's kernel has the square root of a squared distance
                error = max(error, math.sqrt(ROUNDING_ERROR))
        self.error = error * max(float(squares.max()), TINY)

    def rows(self, indices: Indices) -> Floats:
        """These rows of the kernel, of shape (indices, points)."""
        pieces = math.ceil(len(indices) * len(self._points) * 8 / BLOCK_ENTRIES)
        blocks = np.array_split(indices, min(pieces, len(indices)))
        return np.vstack([self._block(block) for block in blocks])

    def _block(self, indices: Indices) -> Floats:
        products = self._points[indices] @ self._points.T
        for factor, biases, slopes, squares in self._layers:
            products *= factor
            # Rounding must not give a point a distance from itself.
            products[np.arange(len(indices)), indices] = squares[indices]
            products = _layer_kernel(squares[indices, None], squares, products, biases, slopes)
        return products


def _layer_kernel(
    left: Floats,
    right: Floats,
    products: Floats,
    biases: tuple[float, float],
    slopes: tuple[float, float],
) -> Floats:
    """One layer's kernel 2E f(x)f(x'), where `left` is |x|², `right` |x'|² and `products` x·x'."""
    (low, high), (below, above) = biases, slopes

    def both_active(low: float, high: float, power: int) -> Floats:
        """E (zz')^power over the event that both pre-activations z and z' are positive."""
        total = np.zeros(products.shape)
        for first, second in (left, right), (right, left):
            moment = partial(_ordered_moment, first, second, products, power=power)
            if _is_narrow(low, high):
                for bias, weight in _bias_quadrature(low, high):
                    total += weight * moment(bias, integrated=False)
            else:
                upper, lower = moment(high, integrated=True), moment(low, integrated=True)
                total += (upper - lower) / (high - low)
        return total

    if slopes == STEP_SLOPES:
        return 2 * both_active(low, high, 0)
    mean_squared_bias = (low * low + low * high + high * high) / 3
    kernel = below * above * (products + mean_squared_bias)
    if below != above:
        positive = both_active(low, high, 1)
        # The moment where both are negative is the same for symmetric biases, and ReLU needs none.
        negative = positive if below == 0 or low == -high else both_active(-high, -low, 1)
        kernel += (above - below) * (above * positive - below * negative)
    return 2 * kernel


def _is_narrow(low: float, high: float) -> bool:
    return high - low < NARROW_BIASES


def _bias_quadrature(low: float, high: float) -> Iterator[tuple[float, float]]:
    """Biases and their weights, for the mean over [low, high].

    The kernel is smooth in the bias except at 0, where it changes on the scale of the shortest
    input. So Gauss's rule is applied on each side of 0, in the cube root of the distance from 0.
    """
    if low == high:
        yield low, 1.0
        return
    nearest_to_zero = min(max(0.0, low), high)
    for end in low, high:
        if length := end - nearest_to_zero:
            share = abs(length) / (high - low)
            for node, weight in zip(*roots_sh_legendre(QUADRATURE_NODES), strict=True):
                yield nearest_to_zero + length * node**3, share * 3 * node**2 * weight


def _ordered_moment(
    left: Floats, right: Floats, products: Floats, bias: float, power: int, *, integrated: bool
) -> Floats:
    """E[(zz')^power; 0 < z < z'] at one bias, or else its antiderivative with respect to the bias.

    The letters are those of docs/proofs/margins.md.
    """
    b = bias or -math.sqrt(TINY)  # so that a step is 0 at the origin, and not ½
    s = np.maximum(np.sqrt(np.maximum(left, 0)), TINY)
    c = products - left
    t = np.sqrt(np.maximum(right - products - c, 0))
    rho = np.clip(c / np.where(t > 0, s * t, np.inf), -1, 1)
    r = np.maximum(np.sqrt((1 - rho) * (1 + rho)), TINY)
    h, v, e = b / s, s * r, rho * s * _density(0.0)
    m0 = ndtr(b / v)
    m1 = b * m0 + v * _density(b / v)
    f0 = ndtr(h) / 2 + owens_t(h, rho / r)
    f1 = b * f0 + s * _density(h) * ndtr(-h * rho / r) + e * m0
    if power == 0:
        return f1 if integrated else f0
    f2 = b * f1 + s * s * f0 + e * m1
    if not integrated:
        return f2 + c * f0 + t * _density(0.0) * m1
    m2 = b * m1 + v * v * m0
    f3 = b * f2 + 2 * s * s * f1 + e * m2
    return f3 / 3 + c * f1 + t * _density(0.0) * m2 / 2


def _density(x: Floats | float) -> Floats:
    return np.exp(-np.square(x) / 2) / math.sqrt(2 * math.pi)


def sampled_kernel(
    points: Floats, layers: Sequence[RandomLayer], neurons: int, generator: np.random.Generator
) -> tuple[Floats, float]:
    """The kernel of one random network with `neurons` in each layer, as a matrix and a unit.

    The kernel is the matrix times the square of the unit. The last layer's outputs are centred,
    which changes no margin and keeps a small one from being lost in rounding errors.
    """
    inputs = points
    # Gaussian weights see only inner products, but unit weights depend on the number of columns.
    if points.shape[1] > len(points) and not layers[0].unit_weights:
        inputs = with_fewest_columns(points)
    for depth, layer in enumerate(layers, start=1):
        kernel, unit = np.zeros((len(points), len(points))), 0.0
        for start in range(0, neurons, NEURONS_PER_BLOCK):
            count = min(NEURONS_PER_BLOCK, neurons - start)
            outputs = np.asarray(layer.activation(layer.heights(inputs, count, generator)), float)
            if depth == len(layers):
                outputs = outputs - outputs.mean(axis=0)
            unit = unit or float(np.abs(outputs).max())  # set by the first block that is not all 0
            if unit:
                outputs = outputs / unit
                kernel += outputs @ outputs.T
        kernel *= 2 / neurons
        if depth < len(layers):
            inputs = unit * rows_with_products(kernel)
    return kernel, unit
