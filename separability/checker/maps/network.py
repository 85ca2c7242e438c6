"""The checker's own forward pass: a network's true features in integers, or enclosures of them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from importlib import import_module
from itertools import chain, tee
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

from separability.checker.arithmetic import common_denominator, require_affordable
from separability.checker.dataset import LabelledRows, Wanted
from separability.checker.maps.smooth import SLOPE, SMOOTH
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.network import Network, Vector

if TYPE_CHECKING:
    from separability.checker.maps.digits import DigitMatrix

MIN_NUMPY_PRODUCTS = 250_000
"""Fewer products than this are computed in plain Python, which saves loading NumPy."""
_PRODUCTS_PER_CONVERSION = 8
"""Moving an integer into NumPy or back takes about as long as this many plain products."""
_BLOCK_BITS = 1 << 30
"""About the size of the blocks of rows that all layers together hold at one time."""
_MAX_KEPT_BITS = 1 << 31
_BITS_PER_OBJECT = 256
"""What a Python integer takes in memory besides its digits."""


def is_worth_numpy(products: int) -> bool:
    """Whether to compute this many products with NumPy. Without it, plain Python does them all."""
    try:
        return products >= MIN_NUMPY_PRODUCTS and bool(import_module("numpy"))
    except ImportError:
        return False


class Ball(NamedTuple):
    """An enclosure of a row: the true numerator j is within `radii[j]` of that of `centre`."""

    centre: Row
    radii: Sequence[int]

    def spread(self, vector: Sequence[int]) -> int:
        """How far the true row's product with the vector can be from the centre's."""
        return sum(map(mul, self.radii, map(abs, vector)))


@dataclass(frozen=True)
class Layer:
    """One layer, `x -> scale * activation(weights x + biases)`."""

    weights: Sequence[Vector]
    biases: Vector
    scale: Fraction
    activation: str
    leak: Fraction

    @property
    def width(self) -> int:
        return len(self.biases)

    @property
    def inputs(self) -> int:
        return len(self.weights[0])

    @property
    def slope_below(self) -> Fraction:
        """The slope of a piecewise linear activation on negative inputs."""
        return self.leak if self.activation == "leaky" else Fraction(self.activation == "linear")

    @cached_property
    def _integers(self) -> tuple[list[list[int]], list[int], int]:
        """The numerators of the weights and of the biases, and their common denominator."""
        flat, common = common_denominator(chain(self.biases, *self.weights))
        starts = range(self.width, len(flat), self.inputs)
        return [flat[start : start + self.inputs] for start in starts], flat[: self.width], common

    @cached_property
    def _digits(self) -> "DigitMatrix | None":
        """The weights cut into digits, or None if they are too long for that."""
        from separability.checker.maps.digits import MAX_DIGITS, DigitMatrix

        matrix = DigitMatrix(self.weights)
        return matrix if matrix.digit_count <= MAX_DIGITS else None

    def exactly(self, row: Row) -> Row:
        """The exact outputs for this row of inputs. The activation must be piecewise linear."""
        sums = self.sums(row)
        return self._scaled(row, *self._piecewise(sums, self._integers[2] * row.denominator))

    def outputs(self, rows: Sequence[Row]) -> Iterator[Row]:
        """The exact outputs for a block of rows, through NumPy where that is quicker."""
        products = self.width * sum(len(row.numerators) for row in rows)
        conversions = len(rows) * (self.inputs + self.width)
        is_quicker = products > _PRODUCTS_PER_CONVERSION * conversions and is_worth_numpy(products)
        if not is_quicker or (matrix := self._digits) is None:
            yield from map(self.exactly, rows)
            return
        biases, bias_unit = common_denominator(self.biases)
        common = math.lcm(matrix.denominator, bias_unit)
        factor, dense = common // matrix.denominator, [row.dense(self.inputs) for row in rows]
        for row, weighted in zip(rows, matrix.products(dense), strict=True):
            one = common // bias_unit * row.denominator
            sums = [x * factor + bias * one for x, bias in zip(weighted, biases, strict=True)]
            yield self._scaled(row, *self._piecewise(sums, common * row.denominator))

    def enclosed(self, ball: Ball, bits: int) -> Ball:
        """An enclosure of the outputs, for all inputs in `ball`, in units of 2^-bits if smooth."""
        weights, _, unit = self._integers
        sums, bottom = self.sums(ball.centre), unit * ball.centre.denominator
        spreads = list(map(ball.spread, weights))
        ends: list[Sequence[int]] = []
        for value, spread in zip(sums, spreads, strict=True):
            if self.activation in SMOOTH:
                low, high = SMOOTH[self.activation](value, bottom, bits)
                # The input's error moves the output by at most SLOPE times as much, rounded up.
                moved = -(-(SLOPE * spread << bits) // bottom)
                outputs, denominator = [low - moved, high + moved], 1 << bits
            else:
                # A piecewise linear function has its extremes at the ends, or at its kink.
                extremes = [value - spread, value + spread]
                if abs(value) < spread:
                    extremes.append(0)
                outputs, denominator = self._piecewise(extremes, bottom)
            ends.append((min(outputs), max(outputs)))
        centre = self._scaled(ball.centre, [low + high for low, high in ends], 2 * denominator)
        return Ball(centre, [(high - low) * self.scale.numerator for low, high in ends])

    def sums(self, row: Row) -> list[int]:
        """The numerators of W x + b. Their denominator is the layer's times the row's."""
        pairs = zip(*self._integers[:2], strict=True)
        return [row.dot(weights) + bias * row.denominator for weights, bias in pairs]

    def _piecewise(self, sums: list[int], denominator: int) -> tuple[list[int], int]:
        """The piecewise linear activation of `sums / denominator`, with its denominator."""
        if self.activation == "step":
            return [int(value > 0) for value in sums], 1
        below, above = self.slope_below.as_integer_ratio()
        return [value * (above if value > 0 else below) for value in sums], denominator * above

    def _scaled(self, row: Row, values: list[int], denominator: int) -> Row:
        """`row`, with its entries replaced by `scale * values / denominator`."""
        top, bottom = self.scale.as_integer_ratio()
        require_affordable(len(values), max(map(abs, [denominator, *values])).bit_length())
        values = [value * top for value in values]
        return row._replace(numerators=values, denominator=denominator * bottom, indices=None)


def integer_layers(network: Network, columns: int) -> list[Layer]:
    """The network's layers. Refuses a network that does not take this many columns."""
    if network.dimension != columns:
        raise InvalidCertificate(
            f"the network takes {network.dimension} columns, but the data has {columns}"
        )
    parts = zip(network.layers, network.scales, network.activations, strict=True)
    return [Layer(*numbers, scale, name, network.leak) for numbers, scale, name in parts]


def _bits(row: Row) -> int:
    """About the memory that one entry of this row takes."""
    longest = max(row.denominator, max(row.numerators, default=0), -min(row.numerators, default=0))
    return longest.bit_length() + _BITS_PER_OBJECT


class ExactFeatures:
    """A rational network's exact features. With `keep`, those of each row are computed once."""

    def __init__(self, network: Network, columns: int, keep: bool = False) -> None:
        if network.irrational:
            raise InvalidCertificate(
                "this claim needs exact features, and a smooth network has none"
            )
        self.layers = integer_layers(network, columns)
        self._room = _MAX_KEPT_BITS if keep else 0
        self._known: dict[int, Row] = {}

    def of(self, data: LabelledRows) -> LabelledRows:
        """The data after each layer's `x -> scale * activation(W x + b)`."""

        def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
            return self.outputs(data.rows(wanted))

        return LabelledRows(self.layers[-1].width, data.class_count, stream)

    def outputs(self, rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        """The features of these rows, each after its class."""
        ahead, behind = tee((code, row, self._known.get(row.number)) for code, row in rows)
        computed = self._forward(row for _, row, known in ahead if known is None)
        for code, row, known in behind:
            output = known or next(computed)
            if known is None and self._room > 0:
                self._known[row.number] = output
                self._room -= len(output.numerators) * _bits(output)
            yield code, output

    def _forward(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Pass the rows through the layers, in blocks that get fewer rows as the numbers grow."""
        waiting = [rows]  # the inputs of each layer, down to the one that is at work
        while waiting:
            if len(waiting) > len(self.layers):
                yield from waiting.pop()
            layer, block, size = self.layers[len(waiting) - 1], [], 0
            for row in waiting[-1]:
                block.append(row)
                size += (layer.inputs + layer.width) * _bits(row)
                if size * (len(self.layers) + 2) > _BLOCK_BITS:
                    break
            if block:
                waiting.append(layer.outputs(block))
            else:
                waiting.pop()


def network_features(network: Network, data: LabelledRows) -> LabelledRows:
    """The data after each layer's `x -> scale * activation(W x + b)`."""
    return ExactFeatures(network, data.columns).of(data)
