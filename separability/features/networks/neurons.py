"""The neurons of one trial, which nest: a wider network contains every narrower one."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from separability.evidence.network import Network
from separability.features.networks.distribution import BIASES, Law
from separability.features.networks.points import FeaturePoints, Layer
from separability.features.networks.streams import Purpose, on_grid, stream
from separability.points import Floats, Points
from separability.support.validation import require_memory

_STRIP = 32
"""Inputs of a later layer that share one stream. Part of every stored result."""
_BYTES_A_STORED_WEIGHT = 100


def weight_count(dimension: int, widths: Sequence[int]) -> int:
    """The number of weights and biases in a network of this shape."""
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise((dimension, *widths)))


class Neurons:
    """An endless weight matrix and bias vector for each layer, fixed by the seed and the trial.

    A layer of n neurons with m inputs takes the top left n by m corner. What has been drawn is
    kept, so ask for the widest network first.
    """

    def __init__(self, dimension: int, seed: int, trial: int) -> None:
        self.dimension, self.seed, self.trial = dimension, seed, trial
        self._weights: dict[int, Floats] = {}
        self._uniforms: dict[int, Floats] = {}

    def layers(self, widths: Sequence[int], law: Law) -> list[Layer]:
        """The layers of the network with these widths."""
        shapes = list(zip(widths, (self.dimension, *widths), strict=False))
        low, high = BIASES[law.bias]
        layers = []
        for index, limit in enumerate(law.max_biases(len(widths))):
            width, inputs = shapes[index]
            source = shapes.index(shapes[index]) if law.tied else index
            weights = self._normal(source, width, inputs)
            if law.weights == "sphere":
                norms = np.linalg.norm(weights, axis=1, keepdims=True)
                weights = on_grid(weights / np.where(norms > 0, norms, 1))
            biases = (low + (high - low) * self._uniform(index, width)) * limit
            layers.append(Layer(weights, biases, math.sqrt(2 / width) if law.scaled else 1.0))
        return layers

    def features(self, points: Points, widths: Sequence[int], law: Law) -> FeaturePoints:
        """The true features of the points under that network."""
        return FeaturePoints(points, self.layers(widths, law), law.activation, law.leak)

    def network(self, widths: Sequence[int], law: Law) -> Network:
        """That network, in the form that is saved and certified."""
        size = weight_count(self.dimension, widths) * _BYTES_A_STORED_WEIGHT
        require_memory(size, "the network", "choose a smaller width or depth")
        layers = self.layers(widths, law)
        return Network(
            [(layer.weights, layer.biases) for layer in layers],
            law.activation,
            leak=law.leak,
            scales=[layer.scale for layer in layers],
        )

    def _normal(self, layer: int, width: int, inputs: int) -> Floats:
        drawn = self._weights.get(layer)
        if drawn is None or drawn.shape[0] < width or drawn.shape[1] < inputs:
            # The first layer's inputs never change in number, so one strip holds them all.
            strip = _STRIP if layer else self.dimension
            strips = [
                stream(self.seed, Purpose.WEIGHTS, self.trial, layer, k).randn(width, strip)
                for k in range(math.ceil(inputs / strip))
            ]
            drawn = self._weights[layer] = on_grid(np.hstack(strips))
        return drawn[:width, :inputs]

    def _uniform(self, layer: int, width: int) -> Floats:
        drawn = self._uniforms.get(layer)
        if drawn is None or len(drawn) < width:
            draws = stream(self.seed, Purpose.BIASES, self.trial, layer).random_sample(width)
            drawn = self._uniforms[layer] = on_grid(draws)
        return drawn[:width]
