"""The experiment that compares training one hidden layer with drawing it at random."""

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

MAX_TRAINING_STEPS = 500
WIDTHS = {"rings": (4, 6, 8, 12, 16, 24, 32, 48), "rings:100": (4, 8, 16, 32, 64, 96, 112, 128)}
TRIALS = 100


class Attempt(NamedTuple):
    """One drawn and one trained layer of a width. The CPU seconds include proving the verdict."""

    trained_separable: bool
    trained_seconds: float
    random_seconds: float
    bias_shift: float
    """How far training moved the mean bias, in units of the radius."""


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """A job for the store. Each trial trains the network that a sweep draws in that trial."""

    source: SweepData
    trials: int

    @property
    def widths(self) -> tuple[int, ...]:
        return WIDTHS[self.source.name]

    @property
    def key(self) -> str:
        return f"trained {self.source.digest[:16]} {self.widths} {MAX_TRAINING_STEPS}"

    def run(self, trial: int) -> list[Attempt]:
        """Time a random network, and the training that starts from it, at each width."""
        from separability.solver.warm_start import WarmStartSolver

        points, signs, radius = self.source.points, self.source.labels, self.source.radius

        def separable(layer: LayerWeights) -> bool:
            return WarmStartSolver(signs).decide(FeaturePoints(points, [layer])).name == "separable"

        def draw(width: int) -> LayerWeights:
            neurons = Neurons(points.shape[1], 0, trial)
            return neurons.layers([width], NetworkDistribution(radius, radius))[0]

        values = dense(points.floats(slice(None)))
        separable(train(values, signs, draw(2), radius, steps=1))  # a warm-up, not timed
        attempts = []
        for width in self.widths:
            start = time.thread_time()
            layer = draw(width)
            separable(layer)  # only timed here; the experiment "narrow" has these verdicts
            drawn = time.thread_time()
            trained = train(values, signs, layer, radius)
            success = separable(trained)
            shift = float(np.mean(trained.biases - layer.biases)) / radius
            attempts.append(Attempt(success, time.thread_time() - drawn, drawn - start, shift))
        return attempts


def train(
    values: Floats,
    signs: Signs,
    start: LayerWeights,
    radius: float,
    steps: int = MAX_TRAINING_STEPS,
) -> LayerWeights:
    """Train a ReLU layer and a readout by L-BFGS on the squared hinge loss; return the layer.

    Training stops as soon as every row is classified correctly.
    """
    from scipy.optimize import minimize

    inputs = np.column_stack([values / radius, np.ones(len(values))])
    first = np.column_stack([start.weights, start.biases / radius])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        layer, readout = parameters[: first.size].reshape(first.shape), parameters[first.size : -1]
        hidden = np.maximum(inputs @ layer.T, 0)
        slacks = np.maximum(1 - signs * (hidden @ readout + parameters[-1]), 0)
        # The chain rule: first the derivatives with respect to each row's score.
        by_score = -signs * slacks
        by_layer = (np.outer(by_score, readout) * (hidden > 0)).T @ inputs
        gradient = np.concatenate([by_layer.ravel(), by_score @ hidden, [by_score.sum()]])
        return slacks @ slacks / 2, gradient

    def stop_when_right(intermediate_result: Any) -> None:
        if intermediate_result.fun < 0.5:  # then every slack is below 1, so no row is wrong
            raise StopIteration

    guess = np.concatenate([first.ravel(), np.zeros(len(first) + 1)])
    options = {"maxiter": steps}
    fit = minimize(
        loss, guess, jac=True, method="L-BFGS-B", callback=stop_when_right, options=options
    )
    layer = fit.x[: first.size].reshape(first.shape)
    return LayerWeights(np.ascontiguousarray(layer[:, :-1]), layer[:, -1] * radius)
