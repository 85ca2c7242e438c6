"""One hidden layer trained by gradient steps, beside one that is drawn at random."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.forward import LayerWeights
from separability.features.networks.neurons import Neurons
from separability.features.networks.points import FeaturePoints
from separability.points import Floats, Signs, dense
from separability.questions.sweep.sources import SweepData

MOST_STEPS = 500
WIDTHS = {"rings": (4, 6, 8, 12, 16, 24, 32, 48), "rings:100": (4, 8, 16, 32, 64, 96, 112, 128)}
TRIALS = 100


class Attempt(NamedTuple):
    """Both ways at one width. The CPU seconds include the proof of the verdict."""

    trained_separable: bool
    trained_seconds: float
    random_seconds: float
    bias_shift: float
    """How far training moved the mean bias, in units of the radius."""


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """Each trial trains the network that the same trial of a sweep draws."""

    source: SweepData
    trials: int

    @property
    def widths(self) -> tuple[int, ...]:
        return WIDTHS[self.source.name]

    @property
    def key(self) -> str:
        return f"trained {self.source.digest[:16]} {self.widths} {MOST_STEPS}"

    def run(self, trial: int) -> list[Attempt]:
        """Time a random network, and the training that starts from it, at each width."""
        from separability.solver.warm_start import WarmStartSolver

        points, signs, radius = self.source.points, self.source.labels, self.source.radius

        def separable(layer: LayerWeights) -> bool:
            return WarmStartSolver(signs).decide(FeaturePoints(points, [layer])).name == "separable"

        def draw(width: int) -> LayerWeights:
            return Neurons(points.shape[1], 0, trial).layers(
                [width], NetworkDistribution(radius, radius)
            )[0]

        values = dense(points.floats(slice(None)))
        separable(train(values, signs, draw(2), radius, steps=1))  # loading code is not timed
        attempts = []
        for width in self.widths:
            start = time.thread_time()
            separable(layer := draw(width))
            drawn = time.thread_time()
            success = separable(trained := train(values, signs, layer, radius))
            shift = float(np.mean(trained.biases - layer.biases)) / radius
            attempts.append(Attempt(success, time.thread_time() - drawn, drawn - start, shift))
        return attempts


def train(
    values: Floats, signs: Signs, start: LayerWeights, radius: float, steps: int = MOST_STEPS
) -> LayerWeights:
    """L-BFGS on the squared hinge of a ReLU layer and its readout, until no row is wrong."""
    from scipy.optimize import minimize

    inputs = np.column_stack([values / radius, np.ones(len(values))])
    first = np.column_stack([start.weights, start.biases / radius])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        layer, readout = parameters[: first.size].reshape(first.shape), parameters[first.size : -1]
        hidden = np.maximum(inputs @ layer.T, 0)
        slacks = np.maximum(1 - signs * (hidden @ readout + parameters[-1]), 0)
        pull = -signs * slacks
        inner = (np.outer(pull, readout) * (hidden > 0)).T @ inputs
        return slacks @ slacks / 2, np.concatenate([inner.ravel(), pull @ hidden, [pull.sum()]])

    def stop_when_right(intermediate_result: Any) -> None:
        if intermediate_result.fun < 0.5:  # so every slack is below 1
            raise StopIteration

    guess = np.concatenate([first.ravel(), np.zeros(len(first) + 1)])
    options = {"maxiter": steps}
    fit = minimize(
        loss, guess, jac=True, method="L-BFGS-B", callback=stop_when_right, options=options
    )
    layer = fit.x[: first.size].reshape(first.shape)
    return LayerWeights(np.ascontiguousarray(layer[:, :-1]), layer[:, -1] * radius)
