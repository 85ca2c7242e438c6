"""One trial of one curve: draw the neurons once, then measure every width."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separability.evidence.numerals import decimal_text
from separability.features.networks.neurons import Neurons
from separability.features.networks.widening import Widening
from separability.points import Points, Signs, dense
from separability.questions.minimal_widths import minimal_width
from separability.questions.sweep.grid import Curve
from separability.questions.sweep.sources import SweepData
from separability.questions.sweep.spec import Spec
from separability.questions.sweep.svm import svm_correct
from separability.questions.synthetic import random_labels
from separability.support.budget import Budget

VERDICTS = {"s": "separable", "i": "inseparable", "u": "undecided"}
_MARGIN_DIGITS = 6

# Neighbouring units of work are curves of one trial, which share their draws.
_neurons = lru_cache(maxsize=2)(Neurons)


class Outcome(NamedTuple):
    """What one trial gave at each width. A metric that was not asked for is an empty list."""

    verdicts: str
    """One key of `VERDICTS` for each width."""
    minimal_width: int | None
    """Proved, where widths nest and it is at most the widest."""
    correct: list[int]
    margins: list[tuple[str, str] | None]
    svm_correct: list[int]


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
        """Whether one search for the minimal width settles all widths."""
        return self.curve.depth == 1 and len(self.curve.widths) > 1

    @cached_property
    def key(self) -> str:
        """Equal for jobs whose trials are equal, so that they share their results."""
        curve, spec = self.curve, self.spec
        distribution = (
            curve.distribution
            if curve.depth > 1
            else replace(curve.distribution, bias_rule="layer", tied=False)
        )
        facts = [self.source.digest, curve.depth, curve.widths, curve.layers, distribution.stored()]
        facts += [spec.seed, spec.measured, spec.random_labels, spec.time_limit]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]

    def labels(self, trial: int) -> NDArray[Any]:
        """The labels of this trial: signs, or the numbers of several classes."""
        source = self.source
        if not self.spec.random_labels:
            return source.labels
        return random_labels(len(source.labels), source.classes, self.spec.seed, trial)

    def run(self, trial: int) -> Outcome:
        """Measure this trial at every width."""
        from separability.solver.warm_start import WarmStartSolver

        points, curve, metrics = self.source.points, self.curve, self.spec.measured
        labels, neurons = self.labels(trial), _neurons(points.shape[1], self.spec.seed, trial)
        budget, least = Budget(self.spec.time_limit), None
        count_right: Callable[[Points, Any], int]
        if labels.max() > 1:
            from separability.families.repeated import JointSolver, joint_rows_right

            solver: WarmStartSolver = JointSolver(labels, budget)
            count_right = joint_rows_right
        else:
            solver, count_right = WarmStartSolver(labels, budget), rows_right
        if self.nested:
            found = minimal_width(points, solver, neurons, curve.distribution, curve.widths[-1])
            below, above = found.inseparable_up_to, found.separable_from or np.inf
            codes = ["i" if n <= below else "s" if n >= above else "u" for n in curve.widths]
            least = found.separable_from if above == below + 1 else None
        else:
            distribution = curve.distribution
            widest = neurons.layers(curve.shape(curve.widths[-1]), distribution)  # one draw for all
            widening = Widening(points, widest)
            networks = (neurons.layers(curve.shape(width), distribution) for width in curve.widths)
            codes = [solver.decide(widening.features(layers)).name[0] for layers in networks]
        outcome = Outcome("".join(codes), least, [], [], [])
        if len(metrics) == 1:
            return outcome
        neurons.layers(curve.shape(curve.widths[-1]), curve.distribution)
        for index, width in enumerate(curve.widths):
            # Afresh, since shared products differ in their last bits from grid to grid.
            features = neurons.features(points, curve.shape(width), curve.distribution)
            separable = codes[index] == "s"
            if "accuracy" in metrics:
                outcome.correct.append(len(labels) if separable else count_right(features, labels))
            if "margin" in metrics:
                outcome.margins.append(self._margin(features, labels) if separable else None)
            if "svm" in metrics:
                outcome.svm_correct.append(svm_correct(dense(features.floats(slice(None))), labels))
        return outcome

    def _margin(self, features: Points, signs: Signs) -> tuple[str, str] | None:
        from separability.solver import Separable, bracket_margin
        from separability.solver.warm_start import WarmStartSolver

        # A cold start, or the last digits would depend on the other widths of the grid.
        budget = Budget(self.spec.time_limit)
        verdict = WarmStartSolver(signs, budget).decide(features)
        if not isinstance(verdict, Separable) or (signs == signs[0]).all():
            return None
        bracket = bracket_margin(features, signs, verdict, budget=budget)
        lower = decimal_text(bracket.lower, _MARGIN_DIGITS)
        return lower, decimal_text(bracket.upper, _MARGIN_DIGITS, up=True)


def rows_right(features: Points, signs: Signs) -> int:
    """Rows that a good hyperplane, or the constant classifier, gets right; counted exactly."""
    from separability.solver.propose.newton import fit_classifier
    from separability.solver.prove.proofs import Plane
    from separability.solver.prove.separator import low_rows, sides

    larger_class = (len(signs) + abs(int(signs.sum(dtype=np.int64)))) // 2
    values = dense(features.floats(slice(None)))
    if not np.isfinite(values).all() or not np.isfinite(fit := fit_classifier(values, signs)).all():
        return larger_class
    plane = Plane.from_floats(fit)
    if features.irrational:  # Only the rows that the error bound proves right.
        right = len(signs) - len(low_rows(features, signs, plane, 0.0, Budget()).rows)
    else:
        right = int(np.count_nonzero(sides(features, plane) == signs))
    return max(right, larger_class)
