"""The true features of a network, as Points.

Rounded features lie: rounding destroys the exact dependences that decide separability. So the
floats come with an error bound, and exact rows come from an exact forward pass.
"""

import copy
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Self

import numpy as np

from separability.errors import InputError
from separability.features.networks.forward import (
    Activation,
    CachedProducts,
    LayerWeights,
    Stage,
    exact_forward,
    float_forward,
)
from separability.points import ExactRows, Floats, Indices, Points, to_fraction
from separability.support.validation import require_memory

if TYPE_CHECKING:
    from separability.evidence.network import Network

__all__ = ["FeaturePoints", "LayerWeights"]


class FeaturePoints(Points):
    """The outputs of the last layer on each row of `points`."""

    def __init__(
        self,
        points: Points,
        layers: Sequence[LayerWeights],
        activation: str = "relu",
        leak: float | Fraction = 0,
        shared: CachedProducts | None = None,
    ) -> None:
        if layers[0].weights.shape[1] != points.shape[1]:
            raise InputError(
                f"the network takes {layers[0].weights.shape[1]} columns but the data has "
                f"{points.shape[1]}; choose the columns that it was made for"
            )
        self._inputs = points
        self._activation = Activation.named(activation, to_fraction(leak))
        self._use(float_forward(points, layers, self._activation, shared))

    def _use(self, stages: list[Stage]) -> None:
        self._stages = stages
        self.shape = stages[-1].values.shape
        self.absolute_error = stages[-1].errors

    @classmethod
    def of(cls, points: Points, network: "Network") -> Self:
        """The features under a saved or user-made network."""
        layers = [
            LayerWeights.from_numbers(weights, biases, scale)
            for (weights, biases), scale in zip(network.layers, network.scales, strict=True)
        ]
        return cls(points, layers, network.activation, network.leak)

    def first(self, width: int) -> Self:
        """The first neurons of the last layer, at the same scale, without a new forward pass."""
        narrower = copy.copy(self)
        narrower._use([*self._stages[:-1], self._stages[-1].first(width)])
        return narrower

    def floats(self, rows: slice | Indices) -> Floats:
        return self._stages[-1].values[rows]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        neurons = [stage.active(rows, self._activation) for stage in self._stages[:-1]]
        neurons.append(np.arange(self.shape[1]) if columns is None else columns)
        layers = [stage.layer for stage in self._stages]
        return exact_forward(self._inputs.exact(rows), layers, neurons, self._activation)

    def snapshot(self, rows: Indices) -> Points:
        kept = copy.copy(self)
        kept._inputs = self._inputs.snapshot(rows)
        kept._use([stage.on(rows) for stage in self._stages])
        return kept

    def varying_columns(self, rows: Indices) -> Indices:
        return self._stages[-1].active(rows, self._activation)

    def equations(self, rows: Indices) -> tuple[Floats, Floats]:
        return self._equations(rows, len(self._stages) - 1)

    def _equations(self, rows: Indices, depth: int) -> tuple[Floats, Floats]:
        """Neurons whose kink misses the rows are affine in the layer before, which may be fewer."""
        if depth < 0:
            return self._inputs.equations(rows)
        stage = self._stages[depth]
        kinked, affine = stage.shapes(rows, self._activation)
        values = stage.values[rows]
        square = np.count_nonzero(kinked | affine) + 2 == len(rows)
        # The layer before stands for at least as many columns as the input, with rare exceptions.
        if not square and np.count_nonzero(affine) > min(self._inputs.shape[1], 2):
            before, radii = self._equations(rows, depth - 1)
            if before.shape[1] < np.count_nonzero(affine):
                own = np.broadcast_to(stage.errors[kinked], (len(rows), int(kinked.sum())))
                return np.hstack([values[:, kinked], before]), np.hstack([own, radii])
        values = values[:, kinked | affine]
        return values, np.broadcast_to(stage.errors[kinked | affine], values.shape)


def mapped(points: Points, network: "Network") -> Points:
    """The network's true features of these points, if they fit in memory."""
    size = 8 * points.shape[0] * sum(network.widths)
    require_memory(size, "the network's output", "use fewer rows or a narrower network")
    return FeaturePoints.of(points, network)
