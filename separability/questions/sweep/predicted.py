"""A sweep's predicted curve. It comes from a model, without trials, and is not a bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from separability.features.networks.activations import SMOOTH
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.options import BIASES
from separability.points import Floats, dense
from separability.questions.sweep.trials import CurveJob
from separability.version import __version__
from theory import Prediction, RandomLayer, predict_width
from theory.prediction import FINEST_LEVEL
from theory.statistics import least_width

KEY_PREFIX = "predicted"
_LABELLINGS = 5
"""With random labels, the curve is the mean over the labels of this many trials."""
_MAX_DATA_ENTRIES = 5e7


class PredictedCurve(NamedTuple):
    """A probability for each width, and a width for each target.

    If the model does not cover the curve, all of them are None and `reason` says why.
    """

    probabilities: Sequence[float | None]
    widths: Sequence[int | None]
    reason: str | None


@dataclass(frozen=True, eq=False)
class PredictionJob:
    """A prediction as a job with one trial, so that it runs in a worker and is stored."""

    job: CurveJob
    trials: int = 1

    @property
    def key(self) -> str:
        return f"{KEY_PREFIX} {__version__} {self.job.key} {self.job.spec.target}"

    def run(self, trial: int) -> PredictedCurve:
        """Predict the curve at its widths and targets."""
        widths, targets, found = self.job.curve.widths, self.job.spec.target, self._predictions()
        if reason := next((each.reason for each in found if each.reason), None):
            return PredictedCurve([None] * len(widths), [None] * len(targets), reason)

        def probability(width: int) -> float:
            return float(np.mean([each.probability(width) for each in found]))

        def width_for(target: float) -> int | None:
            if not FINEST_LEVEL <= target <= 1 - FINEST_LEVEL:
                return None
            # `least_width` searches a falling function, so both sides are negated.
            return least_width(lambda width: -probability(width), -target)

        probabilities = [round(probability(width), 6) for width in widths]
        return PredictedCurve(probabilities, [width_for(target) for target in targets], None)

    def _predictions(self) -> list[Prediction]:
        """One prediction for each labelling, or a single one that gives the reason for none."""
        job = self.job
        curve, points, distribution = job.curve, job.source.points, job.curve.distribution
        if len(set(curve.layers or ())) > 1:
            return [Prediction(reason="the layers differ in width")]
        if curve.depth > 1 and (distribution.weights == "sphere" or not distribution.scaled):
            return [Prediction(reason="deep networks need scaled layers with Gaussian weights")]
        if points.shape[0] * points.shape[1] > _MAX_DATA_ENTRIES:
            return [Prediction(reason=f"the data has more than {_MAX_DATA_ENTRIES:,.0f} entries")]
        values, layers = dense(points.floats(slice(None))), random_layers(distribution, curve.depth)
        return [
            predict_width(values, job.labels(trial), layers, seed=job.spec.seed)
            for trial in range(_LABELLINGS if job.spec.random_labels else 1)
        ]


def random_layers(distribution: NetworkDistribution, depth: int) -> list[RandomLayer]:
    """The layers of these networks, in the form that `theory.predict_width` takes."""
    name, (low, high) = distribution.activation, BIASES[distribution.bias]
    function = (
        SMOOTH[name].approximate if name in SMOOTH else partial(_piecewise_linear, distribution)
    )
    gains = [distribution.gain] + [1.0] * (depth - 1)
    return [
        RandomLayer(
            (low * limit / gain, high * limit / gain),
            function,
            gain,
            distribution.weights == "sphere",
        )
        for limit, gain in zip(distribution.max_biases(depth), gains, strict=True)
    ]


def _piecewise_linear(distribution: NetworkDistribution, sums: Floats) -> Floats:
    if distribution.activation == "step":
        return np.where(sums > 0, 1.0, 0.0)
    leak = 1.0 if distribution.activation == "linear" else distribution.leak
    return np.where(sums > 0, sums, leak * sums)
