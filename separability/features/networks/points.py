"""The unrounded output of a network, as `Points`.

Rounded features can give a wrong verdict, because rounding destroys the exact linear dependences
that decide separability. So the doubles come with an error bound, and exact rows come from an exact
forward pass. After a smooth activation the features are irrational. There are then no exact rows,
but enclosures of any precision.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from separability.evidence.network import Network
from separability.features.networks.activations import Smooth, named_activation
from separability.features.networks.forward import (
    CachedProducts,
    LayerWeights,
    Stage,
    enclose_forward,
    exact_forward,
    float_forward,
    require_room,
)
from separability.features.networks.precise import precise_forward
from separability.points import ExactRows, Floats, Indices, Points
from separability.points.arrays import RoundedPoints
from separability.points.enclosures import Enclosable, Enclosure, NoExactRows
from separability.support.budget import Budget

_ENCLOSED_ENTRIES = 20_000
"""About this many features are enclosed, at 64 bits, between two checks of the time limit."""


def layer_weights(network: Network) -> list[LayerWeights]:
    """The layers of a saved or user-made network."""
    parts = zip(network.layers, network.scales, network.activations, strict=True)
    return [
        LayerWeights.from_numbers(weights, biases, scale, named_activation(name, network.leak))
        for (weights, biases), scale, name in parts
    ]


class FeaturePoints(Enclosable):
    """The outputs of the last layer on each row of `points`."""

    def __init__(
        self, points: Points, layers: Sequence[LayerWeights], shared: CachedProducts | None = None
    ) -> None:
        smooth = [isinstance(layer.activation, Smooth) for layer in layers]
        self._inputs, self.irrational = points, any(smooth)
        self._rational_depth = smooth.index(True) if self.irrational else len(layers)
        self._use(float_forward(points, layers, shared))

    def _use(self, stages: list[Stage]) -> None:
        self._stages = stages
        self.shape = stages[-1].values.shape
        self.absolute_error = stages[-1].errors
        self._enclosed_bits = 0
        self._enclosed_rows: dict[int, Enclosure] = {}

    @classmethod
    def of(cls, points: Points, network: Network) -> Self:
        """The features under a saved or user-made network."""
        return cls(points, layer_weights(network))

    def first(self, width: int) -> Self:
        """The first neurons of the last layer, at the same scale, without a new forward pass."""
        narrower = copy.copy(self)
        narrower._use([*self._stages[:-1], self._stages[-1].first(width)])
        return narrower

    def floats(self, rows: slice | Indices) -> Floats:
        return self._stages[-1].values[rows]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        if self.irrational:
            raise NoExactRows
        neurons = [stage.active(rows) for stage in self._stages[:-1]]
        neurons.append(np.arange(self.shape[1]) if columns is None else columns)
        layers = [stage.layer for stage in self._stages]
        return exact_forward(self._inputs.exact(rows), layers, neurons)

    def enclose(self, rows: Indices, bits: int, budget: Budget) -> Enclosure:
        if self._enclosed_bits != bits:
            self._enclosed_bits, self._enclosed_rows = bits, {}
        known = self._enclosed_rows
        layers = [stage.layer for stage in self._stages[self._rational_depth :]]
        fresh = np.array([row for row in dict.fromkeys(rows.tolist()) if row not in known], np.intp)
        neurons = sum(len(layer.biases) for layer in layers)
        step = max(_ENCLOSED_ENTRIES * 64 // bits // neurons, 1)
        for first in range(0, len(fresh), step):
            batch = fresh[first : first + step]
            found = enclose_forward(self._last_rational(batch), layers, bits, budget)
            known.update(
                zip(batch.tolist(), map(Enclosure, found.units, found.inexact), strict=True)
            )
        parts, shape = [known[row] for row in rows.tolist()], (len(rows), self.shape[1])
        units = np.array([part.units for part in parts], dtype=object).reshape(shape)
        return Enclosure(units, np.array([part.inexact for part in parts], bool).reshape(shape))

    def identities(self, rows: Indices) -> list[int]:
        """A number for each row. Rows share it if they give the first smooth layer equal sums."""
        names: dict[tuple[int, ...], int] = {}
        layer = self._stages[self._rational_depth].layer
        linear = replace(layer, activation=named_activation("linear"))
        sums = exact_forward(self._last_rational(rows), [linear], [np.arange(len(layer.biases))])
        return [names.setdefault(tuple(row), len(names)) for row in sums.numerators.tolist()]

    def _last_rational(self, rows: Indices) -> ExactRows:
        """The exact inputs of the first smooth layer."""
        layers = [stage.layer for stage in self._stages[: self._rational_depth]]
        neurons = [np.arange(len(layer.biases)) for layer in layers]
        return exact_forward(self._inputs.exact(rows), layers, neurons)

    def snapshot(self, rows: Indices) -> Points:
        kept = copy.copy(self)
        kept._inputs = self._inputs.snapshot(rows)
        kept._use([stage.on(rows) for stage in self._stages])
        return kept

    def precise(self, rows: Indices) -> Points:
        layers = [stage.layer for stage in self._stages]
        if (found := precise_forward(self._inputs.take(rows), layers)) is None:
            return super().precise(rows)
        # The outputs were rounded once, which `RoundedPoints` allows for.
        points = RoundedPoints(found[0], self.take(rows).exact)
        points.absolute_error, points.irrational = found[1], self.irrational
        return points

    def varying_columns(self, rows: Indices) -> Indices:
        return self._stages[-1].active(rows)

    def equations(self, rows: Indices) -> tuple[Floats, Floats]:
        return self._equations(rows, len(self._stages) - 1)

    def _equations(self, rows: Indices, depth: int) -> tuple[Floats, Floats]:
        """Columns, with their errors, whose affine span on these rows holds this layer's neurons.

        A neuron that stays on one side of its kink is an affine function of the previous layer. If
        that layer needs fewer columns than there are such neurons, its columns replace them.
        """
        if depth < 0:
            return self._inputs.equations(rows)
        stage = self._stages[depth]
        nonlinear, affine = stage.nonlinear_and_affine(rows)
        values = stage.values[rows]
        is_square = np.count_nonzero(nonlinear | affine) + 2 == len(rows)
        # The previous layer rarely needs fewer columns than the input has, so it is not tried for
        # fewer affine neurons than that. For irrational features it is never tried, because the
        # checker knows only the equations of the last layer.
        if not (is_square or self.irrational) and affine.sum() > min(self._inputs.shape[1], 2):
            previous, radii = self._equations(rows, depth - 1)
            if previous.shape[1] < np.count_nonzero(affine):
                own = np.broadcast_to(stage.errors[nonlinear], (len(rows), int(nonlinear.sum())))
                return np.hstack([values[:, nonlinear], previous]), np.hstack([own, radii])
        values = values[:, nonlinear | affine]
        return values, np.broadcast_to(stage.errors[nonlinear | affine], values.shape)


def network_features(points: Points, network: Network) -> Points:
    """The network's unrounded output on these points. Refuses one that does not fit in memory."""
    require_room(points.shape[0], network.widths)
    return FeaturePoints.of(points, network)
