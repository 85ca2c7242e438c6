"""The distribution that a random network is drawn from."""

import math
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Self

import numpy as np

from separability.errors import InputError
from separability.evidence.network import DEFAULT_LEAK, SMOOTH_ACTIVATIONS
from separability.features.networks.options import OPTIONS
from separability.points import Matrix, Points
from separability.support.validation import require_float

MAX_GAIN = 1e150
"""A gain must lie between the reciprocal of this and this."""


@dataclass(frozen=True)
class NetworkDistribution:
    """Everything about a random network but its shape. `random_network` describes the options.

    `max_bias` is λ in the first layer. `radius` is the largest norm R of the data, which only the
    layer rule uses. `gain` multiplies the first layer's weights and biases, and so also λ and R.
    """

    max_bias: float
    radius: float
    bias: str = "symmetric"
    bias_rule: str = "layer"
    weights: str = "gaussian"
    scaled: bool = True
    tied: bool = False
    activation: str = "relu"
    leak: float = 0.0
    gain: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            option = OPTIONS["max_bias" if name == "radius" else name]
            object.__setattr__(self, name, option.check(name, value))
        if not 1 / MAX_GAIN <= self.gain <= MAX_GAIN:
            raise InputError(
                f"the gain is {self.gain:g}; give one from {1 / MAX_GAIN:g} to {MAX_GAIN:g}"
            )
        if self.leak and self.activation != "leaky":
            raise InputError(f"{self.activation} has no leak rate; leave it out, or choose leaky")

    @classmethod
    def for_data(cls, radius: float, **options: Any) -> Self:
        """The distribution with these options. Any that is None gets its default for the radius."""
        given = {name: value for name, value in options.items() if value is not None}
        activation = given.get("activation", cls.activation)
        if "gain" not in given:
            given["gain"] = default_gain(activation, radius)
        leak = DEFAULT_LEAK if activation == "leaky" else 0.0
        defaults: dict[str, Any] = {"max_bias": radius, "radius": radius, "leak": leak}
        return cls(**defaults | given)

    def stored(self) -> dict[str, object]:
        """The settings that identify a sweep's stored trials.

        A gain of 1 is left out, so that folders of the first release, which had no gain, match.
        """
        return {k: value for k, value in asdict(self).items() if (k, value) != ("gain", 1)}

    def max_biases(self, depth: int) -> list[float]:
        """λ for each layer.

        A scaled ReLU layer with symmetric biases has E|Φ(x)|² = |x|² + λ²/3. The layer rule gives
        each layer the radius that this predicts for its input: R_l² = R_(l-1)² + λ_l²/3, and
        λ_(l+1) = R_l. After a smooth layer it takes the radius 1.

        >>> limits = NetworkDistribution(max_bias=360, radius=360).max_biases(3)
        >>> [round(limit, 2) for limit in limits]
        [360.0, 415.69, 480.0]
        """
        limits, radius = [self.gain * self.max_bias], self.gain * self.radius
        while len(limits) < depth:
            radius = math.hypot(radius, limits[-1] / math.sqrt(3))
            if self.activation in SMOOTH_ACTIVATIONS:
                radius = 1.0
            limits.append(radius if self.bias_rule == "layer" else limits[0])
        if not limits[0] < 1e300:
            raise InputError("the gain makes the biases overflow; give a smaller one")
        if not limits[-1] < 1e300:
            raise InputError(f"the layer rule overflows at depth {depth}; use the bias rule 'same'")
        return limits


def default_gain(activation: str, radius: float) -> float:
    """The gain for data of this radius, unless the user gives one.

    It is 1 for a piecewise linear activation. A smooth one would saturate on large inputs, so it
    gets the power of two that is nearest in ratio to 1 / `radius`.

    >>> default_gain("relu", 360), default_gain("tanh", 360), default_gain("cos", 0.3)
    (1.0, 0.00390625, 4.0)
    """
    if activation not in SMOOTH_ACTIVATIONS or not require_float("radius", radius, 0.0):
        return 1.0
    fraction, exponent = math.frexp(radius)  # exact, whereas a logarithm differs between machines
    if abs(exponent) >= math.log2(MAX_GAIN):
        raise InputError(f"the radius {radius:g} is too extreme for any gain; rescale the data")
    nearest_exponent = exponent - 1 if 2 * fraction * fraction < 1 else exponent
    return 2.0**-nearest_exponent


def data_radius(points: Points) -> float:
    """The largest norm of a row, rounded up to nine digits so that all machines agree on it."""
    with np.errstate(all="ignore"):
        radius = float(np.max(list(points.scan(_largest_norm))))
    if not radius < 1e299:
        raise InputError("the data's radius is beyond 1e299, too large for a bias; rescale it")
    if radius == 0 and points.exact(np.arange(min(points.shape[0], 100))).numerators.any():
        raise InputError("the data's radius is below 1e-323, too small for a bias; rescale it")
    return float(Context(9, ROUND_CEILING).create_decimal(f"{radius:.12g}"))


def _largest_norm(_: int, block: Matrix) -> float:
    if isinstance(block, np.ndarray):
        square = np.einsum("ij,ij->i", block, block).max(initial=0)
        if 1e-200 < square < 1e200:
            return math.sqrt(square)
    largest = float(abs(block).max()) if block.size else 0.0
    if largest == 0:
        return 0.0
    unit = block / largest  # without this scaling, the squares might overflow or underflow
    return largest * math.sqrt((unit * unit).sum(axis=1).max())
