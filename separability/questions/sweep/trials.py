"""One trial of one curve: draw the neurons once, then measure every width."""

import hashlib
import json
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, LimitReached
from separability.evidence.numerals import decimal_text
from separability.features.networks.neurons import Neurons
from separability.features.networks.widening import Widening
from separability.points import Floats, Points, Signs, dense
from separability.questions.minimal_widths import minimal_width_in_time
from separability.questions.sweep.grid import Curve
from separability.questions.sweep.sources import SweepData, class_codes
from separability.questions.sweep.spec import Spec
from separability.questions.synthetic import random_labels
from separability.support.budget import Budget

if TYPE_CHECKING:
    from separability.solver.warm_start import WarmStartSolver

VERDICTS = {"s": "separable", "i": "inseparable", "u": "undecided"}
_RELEASED_FIELDS = 5
_MARGIN_DIGITS = 6
_MAX_SVM_FEATURE = 1e60
"""LIBLINEAR forms fourth powers of the features, and never returns once those overflow."""

# A worker usually runs the same trial of several curves in a row, and these share their neurons.
_neurons = lru_cache(maxsize=2)(Neurons)


class Outcome(NamedTuple):
    """What one trial gave at each width. A metric that was not asked for is an empty list."""

    verdicts: str
    """One key of `VERDICTS` for each width."""
    minimal_width: int | None
    """The least width that separates, if the curve is `nested` and that width was found."""
    correct: list[int]
    """The number of rows that a good linear classifier gets right."""
    margins: list[tuple[str, str] | None]
    """The lower and the upper end of the margin, as decimals; None if there is no margin."""
    svm_correct: list[int]
    """The number of rows that the study's SVM gets right."""
    hinge_losses: list[tuple[float, float]]
    """The lower and the upper end of the least hinge loss."""
    digests: list[str]
    """A hash of what the user's function gave, if the networks come from one."""
    rounded: list[tuple[int, str]]
    """For each separation that rests on rounding: the index of its width, and the warning."""
    held_out: list[tuple[int, int, int] | None]
    """The fields of a `HeldOut`; None if no row is held out, or if the time ran out."""
    warnings: list[str]
    """The warnings about the networks that the user's function gave."""
    function_seconds: list[float]
    """How long the user's function took, which decides how much a resumed sweep calls again."""
    trained: list[int]
    """The widths at which the user's function gave a network that shows that it was trained."""

    @classmethod
    def of(cls, *fields: Any) -> Self:
        """The outcome that starts with these fields, and has an empty list for each other one."""
        return cls._make([*fields, *([] for _ in cls._fields[len(fields) :])])

    def stored(self) -> list[Any]:
        """The fields for the store, without unused ones at the end that earlier releases lack."""
        fields = list(self)
        while len(fields) > _RELEASED_FIELDS and not fields[-1]:
            fields.pop()
        return fields


@dataclass(frozen=True, eq=False)
class CurveJob:
    """The trials of one curve. A trial depends on nothing but its number and this job's `key`."""

    source: SweepData
    curve: Curve
    spec: Spec

    @property
    def trials(self) -> int:
        return self.spec.trials

    @property
    def nested(self) -> bool:
        """Whether a wider network contains each narrower one, so one search decides all widths."""
        return self.curve.depth == 1 and len(self.curve.widths) > 1

    @cached_property
    def key(self) -> str:
        """The job's name in the store. Jobs with equal trials have one key, and run only once."""
        curve, spec = self.curve, self.spec
        distribution = curve.distribution
        if curve.depth == 1:  # these two settings only affect later layers
            distribution = replace(distribution, bias_rule="layer", tied=False)
        facts = [self.source.digest, curve.depth, curve.widths, curve.layers, distribution.stored()]
        facts += [spec.seed, spec.measured, spec.random_labels, spec.time_limit]
        facts += filter(None, [self.source.split_digest])
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]

    def parameters(self, width: int) -> dict[str, Any]:
        """The settings of the networks at this width."""
        return self.curve.parameters(width)

    def labels(self, trial: int) -> NDArray[Any]:
        """The labels of this trial: signs for two classes, and class numbers for more."""
        source = self.source
        if not self.spec.random_labels:
            return source.labels
        return random_labels(len(source.labels), source.classes, self.spec.seed, trial)

    def run(self, trial: int) -> list[Any]:
        """Draw this trial's neurons, and measure every metric at every width."""
        points, curve = self.source.points, self.curve
        labels, neurons = self.labels(trial), _neurons(points.shape[1], self.spec.seed, trial)
        outcome = Outcome.of(*self._decide(labels, neurons))
        if self.spec.measured == ("probability",):
            return outcome.stored()
        neurons.layers(curve.shape(curve.widths[-1]), curve.distribution)  # one draw for all widths
        for width, verdict in zip(curve.widths, outcome.verdicts, strict=True):
            # Each width's features are computed from scratch. Taken from a wider product, their
            # last bits would depend on the other widths of the grid.
            features = neurons.features(points, curve.shape(width), curve.distribution)
            self.measure(outcome, features, labels, verdict)
        return outcome.stored()

    def measure(
        self, outcome: Outcome, features: Points, labels: NDArray[Any], verdict: str
    ) -> None:
        """Add the metrics of one width to the outcome. `verdict` is a key of `VERDICTS`."""
        metrics, separable = self.spec.measured, verdict == "s"
        if "accuracy" in metrics:
            outcome.correct.append(len(labels) if separable else correct_rows(features, labels))
        if "margin" in metrics:
            outcome.margins.append(self._margin(features, labels) if separable else None)
        if "svm" in metrics:
            outcome.svm_correct.append(svm_correct(dense(features.floats(slice(None))), labels))
        if "hinge_loss" in metrics:
            outcome.hinge_losses.append(self._hinge_loss(features, labels, verdict))
        if "held_out" in metrics:
            outcome.held_out.append(self._held_out(features, labels))

    def _decide(self, labels: NDArray[Any], neurons: Neurons) -> tuple[str, int | None]:
        """The fields `verdicts` and `minimal_width` of an `Outcome`."""
        points, curve, distribution = self.source.points, self.curve, self.curve.distribution
        budget = Budget(self.spec.time_limit)
        if self.nested:
            found = minimal_width_in_time(
                points, partial(solver_for, labels), neurons, distribution, curve.widths, budget
            )
            below, above = found.inseparable_up_to, found.separable_from or np.inf
            codes = ["i" if n <= below else "s" if n >= above else "u" for n in curve.widths]
            return "".join(codes), found.separable_from if above == below + 1 else None
        widest = neurons.layers(curve.shape(curve.widths[-1]), distribution)
        widening, solver = Widening(points, widest), solver_for(labels, budget)
        networks = (neurons.layers(curve.shape(width), distribution) for width in curve.widths)
        verdicts = (solver.decide(widening.features(layers)) for layers in networks)
        return "".join(verdict.name[0] for verdict in verdicts), None

    def _margin(self, features: Points, signs: Signs) -> tuple[str, str] | None:
        from separability.solver import Separable, bracket_margin
        from separability.solver.warm_start import WarmStartSolver

        # A new solver has no warm start, through which the other widths of the grid would change
        # the margin's last digits.
        budget = Budget(self.spec.time_limit)
        verdict = WarmStartSolver(signs, budget).decide(features)
        if not isinstance(verdict, Separable) or (signs == signs[0]).all():
            return None
        bracket = bracket_margin(features, signs, verdict, budget=budget)
        lower = decimal_text(bracket.lower, _MARGIN_DIGITS)
        return lower, decimal_text(bracket.upper, _MARGIN_DIGITS, up=True)

    def _held_out(self, features: Points, labels: NDArray[Any]) -> tuple[int, int, int] | None:
        from separability.questions.held_out import held_out

        split, budget = self.source.split, Budget(self.spec.time_limit)
        assert split is not None
        try:
            found = held_out(features, class_codes(labels), split, budget)
        except LimitReached:
            return None
        return None if found is None else (found.right, found.rows, found.independent_rows)

    def _hinge_loss(self, features: Points, signs: Signs, verdict: str) -> tuple[float, float]:
        if verdict != "i":
            return 0.0, 0.0 if verdict == "s" else 1.0
        from separability.solver.hinge import bracket_hinge_loss

        bracket = bracket_hinge_loss(features, signs, Budget(self.spec.time_limit))
        return float(bracket.lower), float(bracket.upper)


def solver_for(labels: NDArray[Any], budget: Budget) -> "WarmStartSolver":
    """The solver for two classes, or the one for all classes at once."""
    if labels.max() > 1:
        from separability.families.joint_solver import JointSolver

        return JointSolver(labels, budget)
    from separability.solver.warm_start import WarmStartSolver

    return WarmStartSolver(labels, budget)


def correct_rows(features: Points, labels: NDArray[Any]) -> int:
    """How many rows a good linear classifier is proved to get right, at least the largest class."""
    if labels.max() > 1:
        from separability.families.joint_solver import joint_rows_right

        return joint_rows_right(features, labels)
    return _correct_rows_of_two_classes(features, labels)


def _correct_rows_of_two_classes(features: Points, signs: Signs) -> int:
    from separability.solver.propose.newton import fit_classifier
    from separability.solver.prove.proofs import Plane
    from separability.solver.prove.separator import low_rows, sides

    larger_class = (len(signs) + abs(int(signs.sum(dtype=np.int64)))) // 2
    values = dense(features.floats(slice(None)))
    if not np.isfinite(values).all() or not np.isfinite(fit := fit_classifier(values, signs)).all():
        return larger_class
    plane = Plane.from_floats(fit)
    if features.irrational:  # count only the rows that the error bound proves right
        right = len(signs) - len(low_rows(features, signs, plane, 0.0, Budget()).rows)
    else:
        right = int(np.count_nonzero(sides(features, plane) == signs))
    return max(right, larger_class)


def require_svm() -> None:
    """Refuse the metric `svm`, before any work, if scikit-learn is not installed."""
    if find_spec("sklearn") is None:
        raise InputError("the SVM needs scikit-learn; install separability[sklearn]")


def svm_correct(values: Floats, signs: Signs) -> int:
    """How many rows `LinearSVC` gets right, with the settings of Cutuli, Miao and Zhu.

    Their study called a network separable if this SVM made no error. That is no proof.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if (signs == signs[0]).all():
        return len(signs)
    if not np.abs(values).max() < _MAX_SVM_FEATURE:
        raise InputError(
            f"a feature exceeds {_MAX_SVM_FEATURE:g}, too large for the SVM; rescale the data, "
            "or leave out the metric svm"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LinearSVC(dual=False, C=0.3, max_iter=100_000).fit(values, signs)
    return int(np.count_nonzero(model.predict(values) == signs))
