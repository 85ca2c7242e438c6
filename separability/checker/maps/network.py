"""The checker's own forward pass: a network's true features in integers, or enclosures of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from operator import mul
from typing import NamedTuple

from separability.checker.arithmetic import common_denominator, require_affordable
from separability.checker.dataset import LabelledRows, Wanted
from separability.checker.maps.smooth import SLOPE, SMOOTH
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.network import Network


class Ball(NamedTuple):
    """An enclosure of a row: the true numerator j is within `radii[j]` of that of `centre`."""

    centre: Row
    radii: Sequence[int]

    def spread(self, vector: Sequence[int]) -> int:
        """How far the true row's product with the vector can be from the centre's."""
        return sum(map(mul, self.radii, map(abs, vector)))


@dataclass(frozen=True)
class Layer:
    """A layer whose weights and biases are integers over one denominator."""

    weights: list[list[int]]
    biases: list[int]
    denominator: int
    scale: Fraction
    activation: str
    leak: Fraction

    def exactly(self, row: Row) -> Row:
        """The exact outputs for this row of inputs. The activation must be piecewise linear."""
        values, denominator = self._piecewise(self.sums(row), self.denominator * row.denominator)
        return self._scaled(row, values, denominator)

    def enclosed(self, ball: Ball, bits: int) -> Ball:
        """An enclosure of the outputs, for all inputs in `ball`, in units of 2^-bits if smooth."""
        sums, bottom = self.sums(ball.centre), self.denominator * ball.centre.denominator
        spreads = list(map(ball.spread, self.weights))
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
        pairs = zip(self.weights, self.biases, strict=True)
        return [row.dot(weights) + bias * row.denominator for weights, bias in pairs]

    def _piecewise(self, sums: list[int], denominator: int) -> tuple[list[int], int]:
        """The piecewise linear activation of `sums / denominator`, with its denominator."""
        if self.activation == "step":
            return [int(value > 0) for value in sums], 1
        slopes = {"relu": (0, 1), "leaky": self.leak.as_integer_ratio(), "linear": (1, 1)}
        below, above = slopes[self.activation]
        return [value * (above if value > 0 else below) for value in sums], denominator * above

    def _scaled(self, row: Row, values: list[int], denominator: int) -> Row:
        """`row`, with its entries replaced by `scale * values / denominator`."""
        top, bottom = self.scale.as_integer_ratio()
        require_affordable(len(values), max(map(abs, [denominator, *values])).bit_length())
        values = [value * top for value in values]
        return row._replace(numerators=values, denominator=denominator * bottom, indices=None)


def integer_layers(network: Network, columns: int) -> list[Layer]:
    """The network's layers in integers. Refuses a network that does not take this many columns."""
    if network.dimension != columns:
        raise InvalidCertificate(
            f"the network takes {network.dimension} columns, but the data has {columns}"
        )
    layers = []
    parts = zip(network.layers, network.scales, network.activations, strict=True)
    for (weights, biases), scale, activation in parts:
        flat, common = common_denominator(chain(biases, *weights))
        width, inputs = len(biases), len(weights[0])
        rows = [flat[start : start + inputs] for start in range(width, len(flat), inputs)]
        layers.append(Layer(rows, flat[:width], common, scale, activation, network.leak))
    return layers


def network_features(network: Network, data: LabelledRows) -> LabelledRows:
    """The data after each layer's `x -> scale * activation(W x + b)`."""
    if network.irrational:
        raise InvalidCertificate("this claim needs exact features, and a smooth network has none")
    layers = integer_layers(network, data.columns)

    def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
        for code, row in data.rows(wanted):
            for layer in layers:
                row = layer.exactly(row)
            yield code, row

    return LabelledRows(network.widths[-1], data.class_count, stream)
