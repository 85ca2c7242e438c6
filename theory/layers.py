"""The distribution of a random layer of any activation, and samples of its neurons."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from theory.arrays import Floats, with_fewest_columns
from theory.errors import TheoryError

STEP_SLOPES = (0.0, 0.0)
"""The `slopes` of a step activation, which is flat on both sides of 0."""


def relu(heights: Floats) -> Floats:
    """The rectifier max(h, 0) of each pre-activation h."""
    return np.maximum(heights, 0)


@dataclass(frozen=True)
class RandomLayer:
    """The distribution of independent random neurons activation(gain·(w·x + t)).

    A layer of n such neurons passes its outputs to the next layer multiplied by √(2/n).
    """

    biases: tuple[float, float]
    """The ends of the interval on which the bias t is uniform."""
    activation: Callable[[Floats], Floats] = relu
    """Any function that acts on each entry of an array; ReLU by default."""
    gain: float = 1.0
    """A factor on the pre-activation w·x + t."""
    unit_weights: bool = False
    """Whether the weights w are uniform on the unit sphere. By default they are standard normal."""

    def __post_init__(self) -> None:
        low, high = self.biases
        if not (math.isfinite(high - low) and low <= high):
            raise TheoryError(f"the biases must be two finite ends in order, not {self.biases}")
        if not 0 < self.gain < math.inf:
            raise TheoryError(f"the gain must be a finite number above 0, not {self.gain}")

    @property
    def slopes(self) -> tuple[float, float] | None:
        """The activation's slopes below and above 0, or None unless it is affine on each side."""
        probes = np.array([[-2, -1.5, -1, -0.5], [0.5, 1, 1.5, 2]])
        rises = 2 * np.diff(np.asarray(self.activation(probes), dtype=float))
        if np.ptp(rises, axis=1).max() > 1e-12 * np.abs(rises).max():
            return None
        return float(rises[0, 0]), float(rises[1, 0])

    @property
    def is_linear(self) -> bool:
        """Whether the activation is one affine function on the whole line."""
        slopes = self.slopes
        return slopes is not None and slopes[0] == slopes[1] != 0

    def heights(self, inputs: Floats, neurons: int, generator: np.random.Generator) -> Floats:
        """Draw new neurons, and return their pre-activations, of shape (points, neurons)."""
        weights = np.empty((inputs.shape[1] + 1, neurons))
        generator.standard_normal(out=weights[:-1])
        if self.unit_weights:
            weights[:-1] /= np.linalg.norm(weights[:-1], axis=0)
        weights[-1] = generator.uniform(*self.biases, neurons)
        return np.column_stack([self.gain * inputs, np.full(len(inputs), self.gain)]) @ weights


def last_inputs(
    points: Floats, layers: Sequence[RandomLayer], neurons: int, generator: np.random.Generator
) -> Floats:
    """Stand-ins for the inputs of the last layer, when all earlier layers are infinitely wide.

    Each earlier layer is approximated by a sample of `neurons` neurons. Its outputs are replaced by
    rows with the same inner products and fewer columns, since Gaussian weights see only the inner
    products.
    """
    for layer in layers[:-1]:
        outputs = layer.activation(layer.heights(points, neurons, generator))
        points = with_fewest_columns(outputs * math.sqrt(2 / neurons))
    return points
