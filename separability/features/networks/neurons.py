"""Drawing random networks. For one seed and trial, a wider network contains every narrower one."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from separability.errors import InputError
from separability.evidence.network import Network
from separability.features.networks.activations import named_activation
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.forward import LayerWeights
from separability.features.networks.options import BIASES
from separability.features.networks.points import FeaturePoints
from separability.features.networks.streams import Purpose, on_grid, stream
from separability.points import Floats, Points
from separability.support.validation import require_int, require_memory

_BYTES_PER_LAYER = 1000
_INPUTS_PER_STREAM = 32
"""After the first layer, the weights are drawn in strips of this many columns, each from its own
random stream, so that a layer can gain inputs. Changing this would change every seed's network."""
_BYTES_PER_STORED_WEIGHT = 100


def require_room_for(depth: int) -> None:
    """Refuse so many layers that even listing them would exhaust the memory."""
    require_memory(depth * _BYTES_PER_LAYER, "the network", "choose a smaller depth")


def weight_count(dimension: int, widths: Sequence[int]) -> int:
    """The number of weights and biases in a network of this shape."""
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise((dimension, *widths)))


class Neurons:
    """An infinite weight matrix and bias vector for each layer, fixed by the seed and the trial.

    A layer of n neurons with m inputs takes the top left n by m corner of its matrix. The draws
    are cached, so it is quickest to ask for the widest network first.
    """

    def __init__(self, dimension: int, seed: int, trial: int) -> None:
        self.dimension, self.seed, self.trial = dimension, seed, trial
        self._weights: dict[int, Floats] = {}
        self._uniforms: dict[int, Floats] = {}

    def layers(
        self, widths: Sequence[int], distribution: NetworkDistribution
    ) -> list[LayerWeights]:
        """The layers of the network with these widths."""
        shapes = list(zip(widths, (self.dimension, *widths), strict=False))
        low, high = BIASES[distribution.bias]
        activation, layers = named_activation(distribution.activation, distribution.leak), []
        for index, limit in enumerate(distribution.max_biases(len(widths))):
            width, inputs = shapes[index]
            source = shapes.index(shapes[index]) if distribution.tied else index
            weights = self._normal(source, width, inputs)
            if distribution.weights == "sphere":
                norms = np.linalg.norm(weights, axis=1, keepdims=True)
                weights = on_grid(weights / np.where(norms > 0, norms, 1))
            biases = (low + (high - low) * self._uniform(index, width)) * limit
            if index == 0 and distribution.gain != 1:
                weights = weights * distribution.gain
            scale = math.sqrt(2 / width) if distribution.scaled else 1.0
            layers.append(LayerWeights(weights, biases, scale, activation))
        return layers

    def features(
        self, points: Points, widths: Sequence[int], distribution: NetworkDistribution
    ) -> FeaturePoints:
        """The unrounded output on these points of the network with these widths."""
        return FeaturePoints(points, self.layers(widths, distribution))

    def network(self, widths: Sequence[int], distribution: NetworkDistribution) -> Network:
        """The network with these widths, in the form that is saved and certified."""
        size = weight_count(self.dimension, widths) * _BYTES_PER_STORED_WEIGHT
        require_memory(size, "the network", "choose a smaller width or depth")
        layers = self.layers(widths, distribution)
        return Network(
            [(layer.weights, layer.biases) for layer in layers],
            distribution.activation,
            leak=distribution.leak,
            scales=[layer.scale for layer in layers],
        )

    def _normal(self, layer: int, width: int, inputs: int) -> Floats:
        """The top left corner of this layer's matrix of standard normal draws."""
        drawn = self._weights.get(layer)
        if drawn is None or drawn.shape[0] < width or drawn.shape[1] < inputs:
            # The first layer's inputs never change in number, so one strip holds them all.
            strip = _INPUTS_PER_STREAM if layer else self.dimension
            strips = [
                stream(self.seed, Purpose.WEIGHTS, self.trial, layer, k).randn(width, strip)
                for k in range(math.ceil(inputs / strip))
            ]
            drawn = self._weights[layer] = on_grid(np.hstack(strips))
        return drawn[:width, :inputs]

    def _uniform(self, layer: int, width: int) -> Floats:
        """The first `width` of this layer's draws for biases, which are uniform on [0, 1]."""
        drawn = self._uniforms.get(layer)
        if drawn is None or len(drawn) < width:
            draws = stream(self.seed, Purpose.BIASES, self.trial, layer).random_sample(width)
            drawn = self._uniforms[layer] = on_grid(draws)
        return drawn[:width]


def random_network(
    dimension: int,
    width: int | Sequence[int],
    depth: int | None = None,
    *,
    max_bias: float | None = None,
    radius: float | None = None,
    bias: str = "symmetric",
    bias_rule: str = "layer",
    weights: str = "gaussian",
    scaled: bool = True,
    tied: bool = False,
    activation: str = "relu",
    leak: float | None = None,
    gain: float | None = None,
    seed: int = 0,
    trial: int = 0,
) -> Network:
    """Draw the network that a sweep with this `seed` uses in this `trial`.

    `dimension` is the number of input columns. `width` is the number of neurons in each of the
    `depth` layers, or a list with a number for each layer. `max_bias` is λ in the first layer and
    `radius` is the largest norm of a row of data; each defaults to the other.

    - `bias`: uniform on [-λ, λ] (`symmetric`), [0, 2λ] (`positive`) or [-2λ, 0] (`negative`); or
      `zero`, `fixed-positive` (λ) or `fixed-negative` (-λ).
    - `bias_rule`: with `layer`, each later layer's λ is the predicted radius of its input. With
      `same`, every layer has the first layer's λ.
    - `weights`: `gaussian`, or uniform on the unit `sphere`. With `tied`, layers of one shape
      share their weights. With `scaled`, a layer of n neurons is multiplied by sqrt(2/n).
    - `activation`: `relu`, `leaky` (with the rate `leak`), `step` or `linear`; or the smooth
      `tanh`, `sigmoid`, `gelu` or `cos`.
    - `gain`: multiplies the first layer's weights and biases. It is 1 by default, but for a smooth
      activation the power of two nearest 1 / `radius`.

    >>> random_network(dimension=2, width=40, depth=2, max_bias=360, seed=7)
    <Network 2 -> 40 -> 40, relu>
    """
    if isinstance(width, list | tuple | range | np.ndarray):
        widths = [require_int("a width", each) for each in width]
        if not widths or depth not in (None, len(widths)):
            raise InputError(f"{len(widths)} widths were given; give one for each layer")
    else:
        depth = require_int("the depth", 1 if depth is None else depth)
        require_room_for(depth)
        widths = [require_int("the width", width)] * depth
    radius = max_bias if radius is None else radius
    if radius is None:
        raise InputError("the biases have no size; give max_bias, or the data's radius")
    distribution = NetworkDistribution.for_data(
        radius,
        max_bias=max_bias,
        bias=bias,
        bias_rule=bias_rule,
        weights=weights,
        scaled=scaled,
        tied=tied,
        activation=activation,
        leak=leak,
        gain=gain,
    )
    neurons = Neurons(
        require_int("the dimension", dimension),
        require_int("the seed", seed, 0),
        require_int("the trial", trial, 0),
    )
    return neurons.network(widths, distribution)
