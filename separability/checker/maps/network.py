"""The checker's own forward pass: a network's true features, in integers."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

from separability.checker.arithmetic import common_denominator
from separability.checker.dataset import LabelledRows, Wanted
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.network import Network


@dataclass(frozen=True)
class _Layer:
    """Weights and biases over one denominator."""

    weights: list[list[int]]
    biases: list[int]
    denominator: int
    scale: Fraction


def network_features(network: Network, data: LabelledRows) -> LabelledRows:
    """The data after each layer's `x -> scale * activation(W x + b)`."""
    if network.dimension != data.columns:
        raise InvalidCertificate(
            f"the network takes {network.dimension} columns, but the data has {data.columns}"
        )
    layers = []
    for (weights, biases), scale in zip(network.layers, network.scales, strict=True):
        flat, common = common_denominator(chain(biases, *weights))
        width, inputs = len(biases), len(weights[0])
        rows = [flat[start : start + inputs] for start in range(width, len(flat), inputs)]
        layers.append(_Layer(rows, flat[:width], common, scale))

    def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
        for code, row in data.rows(wanted):
            for layer in layers:
                row = _apply(layer, network, row)
            yield code, row

    return LabelledRows(network.widths[-1], data.class_count, stream)


def _apply(layer: _Layer, network: Network, row: Row) -> Row:
    values = [
        row.dot(weights) + bias * row.denominator
        for weights, bias in zip(layer.weights, layer.biases, strict=True)
    ]
    if network.activation == "step":
        values, denominator = [int(value > 0) for value in values], 1
    else:
        slopes = {"relu": (0, 1), "leaky": network.leak.as_integer_ratio(), "linear": (1, 1)}
        below, above = slopes[network.activation]
        values = [value * (above if value > 0 else below) for value in values]
        denominator = layer.denominator * row.denominator * above
    top, bottom = layer.scale.as_integer_ratio()
    values = [value * top for value in values]
    return row._replace(numerators=values, denominator=denominator * bottom, indices=None)
