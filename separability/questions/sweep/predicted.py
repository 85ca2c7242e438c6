"""A sweep's predicted probabilities and margins. They come from models, and are not bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separability.features.networks.activations import SMOOTH
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.options import BIASES
from separability.points import Floats, dense
from separability.questions.folder import Row
from separability.questions.sweep.trials import CurveJob
from separability.version import __version__
from theory import Prediction, RandomLayer, infinite_width_margin, predict_margin, predict_width
from theory.margins import MarginPrediction
from theory.prediction import FINEST_LEVEL
from theory.statistics import least_width

KEY_PREFIX = "predicted"
_LABELLINGS = 5
"""With random labels, the curve is the mean over the labels of this many trials."""
_MAX_DATA_ENTRIES = 5e7
_TOO_LARGE = f"the data has more than {_MAX_DATA_ENTRIES:,.0f} entries"
_UNEQUAL_LAYERS = "the layers differ in width"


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

    def add_columns(
        self, stored: list[Any], summary: list[Row], widths: list[Row]
    ) -> Iterator[tuple[str, str]]:
        """Add the stored result to the curve's rows, and yield what is missing with the reason."""
        predicted = PredictedCurve(*stored)
        for row, probability in zip(summary, predicted.probabilities, strict=True):
            row["predicted"] = probability
        for row, width in zip(widths, predicted.widths, strict=True):
            row["predicted_width"] = width
        if predicted.reason:
            yield "prediction", predicted.reason

    def _predictions(self) -> list[Prediction]:
        """One prediction for each labelling, or a single one that gives the reason for none."""
        job = self.job
        curve, points, distribution = job.curve, job.source.points, job.curve.distribution
        if len(set(curve.layers or ())) > 1:
            return [Prediction(reason=_UNEQUAL_LAYERS)]
        if curve.depth > 1 and (distribution.weights == "sphere" or not distribution.scaled):
            return [Prediction(reason="deep networks need scaled layers with Gaussian weights")]
        if points.shape[0] * points.shape[1] > _MAX_DATA_ENTRIES:
            return [Prediction(reason=_TOO_LARGE)]
        values, layers = dense(points.floats(slice(None))), random_layers(distribution, curve.depth)
        return [
            predict_width(values, job.labels(trial), layers, seed=job.spec.seed)
            for trial in range(_LABELLINGS if job.spec.random_labels else 1)
        ]


class PredictedMargins(NamedTuple):
    """A median margin for each width, and the margin at infinite width. Any of them may be None."""

    medians: Sequence[float | None]
    limit: float | None
    reason: str | None
    """Why there is no limit, or else why no width has a median."""


@dataclass(frozen=True, eq=False)
class MarginPredictionJob:
    """The predicted margins of a curve, as a job with one trial."""

    job: CurveJob
    trials: int = 1

    @property
    def key(self) -> str:
        return f"{KEY_PREFIX} margins {__version__} {self.job.key}"

    def run(self, trial: int) -> PredictedMargins:
        """Predict the margins. With random labels, each is the median over several labellings."""
        job, nothing = self.job, [None] * len(self.job.curve.widths)
        if not job.curve.distribution.scaled:
            return PredictedMargins(nothing, None, "the layers are not scaled")
        if job.source.points.shape[0] * job.source.points.shape[1] > _MAX_DATA_ENTRIES:
            return PredictedMargins(nothing, None, _TOO_LARGE)
        found = [self._predict(k) for k in range(_LABELLINGS if job.spec.random_labels else 1)]
        medians = [_median(each) for each in zip(*(each.margins for each in found), strict=True)]
        reasons = [each.limit.reason for each in found]
        if not any(medians):
            reasons += [each.reasons[-1] for each in found]
        limit = _median([each.limit.value for each in found])
        return PredictedMargins(medians, limit, next(filter(None, reasons), None))

    def add_columns(
        self, stored: list[Any], summary: list[Row], widths: list[Row]
    ) -> Iterator[tuple[str, str]]:
        """Add the stored result to the curve's rows, and yield what is missing with the reason."""
        medians, limit, reason = stored
        for row, median in zip(summary, medians, strict=True):
            row |= {"margin_predicted": median, "margin_limit": limit}
        if reason:
            yield (
                "prediction of its margin" if limit else "prediction or limit of its margin",
                reason,
            )

    def _predict(self, trial: int) -> MarginPrediction:
        job, curve = self.job, self.job.curve
        values = dense(job.source.points.floats(slice(None)))
        question = values, job.labels(trial), random_layers(curve.distribution, curve.depth)
        if len(set(curve.layers or ())) > 1:
            limit = infinite_width_margin(*question, seed=job.spec.seed)
            return MarginPrediction((None,), (_UNEQUAL_LAYERS,), limit)
        return predict_margin(*question, curve.widths, seed=job.spec.seed)


def _median(values: Sequence[float | None]) -> float | None:
    """The median to six digits, or None if any value is missing."""
    return None if None in values else float(f"{np.median(np.array(values)):.6g}")


def prediction_jobs(job: CurveJob) -> list[PredictionJob | MarginPredictionJob]:
    """The predictions that the spec asks for, in the order of their columns."""
    if "predicted" not in job.spec.metrics:
        return []
    if "margin" not in job.spec.metrics:
        return [PredictionJob(job)]
    return [PredictionJob(job), MarginPredictionJob(job)]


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
