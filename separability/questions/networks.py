"""`random_network`: the network that a seed stands for."""

from collections.abc import Sequence

import numpy as np

from separability.errors import InputError
from separability.evidence.network import Network
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons, require_room_for
from separability.support.validation import require_int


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

    `width` is that of all `depth` layers, or a list with one for each. `max_bias` is λ in the
    first layer and `radius` is the largest norm of the data; each defaults to the other.

    - `bias`: uniform on [-λ, λ] (`symmetric`), [0, 2λ] (`positive`) or [-2λ, 0] (`negative`); or
      `zero`, `fixed-positive` (λ) or `fixed-negative` (-λ).
    - `bias_rule`: λ follows the predicted radius of each layer's input (`layer`), or is the `same`.
    - `weights`: `gaussian`, or uniform on the unit `sphere`. With `tied`, layers of one shape
      share them. With `scaled`, a layer of n neurons is multiplied by sqrt(2/n).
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
