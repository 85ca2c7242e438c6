"""Random networks."""

from collections.abc import Sequence

import numpy as np

from separability.errors import InputError
from separability.evidence.network import DEFAULT_LEAK, Network
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons
from separability.support.validation import require_int, require_memory

_BYTES_A_LAYER = 1000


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
    seed: int = 0,
    trial: int = 0,
) -> Network:
    """Draw the network that a sweep with this `seed` uses in this `trial`.

    `width` is that of all `depth` layers, or a list with one for each. `max_bias` is λ in the
    first layer and `radius` is the largest norm of the data; each defaults to the other.

    - `bias`: uniform on [-λ, λ] (`symmetric`), [0, 2λ] (`positive`) or [-2λ, 0] (`negative`); or
      `zero`, `fixed-positive` (λ) or `fixed-negative` (-λ).
    - `bias_rule`: λ follows the predicted radius of each layer's input (`layer`), or is the `same`.
    - `weights`: `gaussian`, or uniform on the unit `sphere`. With `tied`, layers of one shape
      share them. With `scaled`, a layer of n neurons is multiplied by sqrt(2/n).
    - `activation`: `relu`, `leaky` (with the rate `leak`), `step` or `linear`.

    >>> random_network(dimension=2, width=40, depth=2, max_bias=360, seed=7)
    <Network 2 -> 40 -> 40, relu>
    """
    if isinstance(width, list | tuple | range | np.ndarray):
        widths = [require_int("a width", each) for each in width]
        if not widths or depth not in (None, len(widths)):
            raise InputError(f"{len(widths)} widths were given; give one for each layer")
    else:
        depth = require_int("the depth", 1 if depth is None else depth)
        require_memory(depth * _BYTES_A_LAYER, "the network", "choose a smaller depth")
        widths = [require_int("the width", width)] * depth
    max_bias = radius if max_bias is None else max_bias
    if max_bias is None:
        raise InputError("the biases have no size; give max_bias, or the data's radius")
    if leak is None:
        leak = DEFAULT_LEAK if activation == "leaky" else 0.0
    radius = max_bias if radius is None else radius
    distribution = NetworkDistribution(
        max_bias, radius, bias, bias_rule, weights, scaled, tied, activation, leak
    )
    neurons = Neurons(
        require_int("the dimension", dimension),
        require_int("the seed", seed, 0),
        require_int("the trial", trial, 0),
    )
    return neurons.network(widths, distribution)
