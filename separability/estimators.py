"""scikit-learn estimators: the proved hard-margin classifier, and random features."""

import itertools
import math
import warnings
from fractions import Fraction
from typing import Any, Self

import numpy as np
from scipy import sparse

try:
    from sklearn import base
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn; install it with: pip install 'separability[sklearn]'"
    ) from error

from separability.errors import InputError
from separability.evidence.geometry import Hyperplane
from separability.families.two_class import TwoClass
from separability.features.maps import apply_maps
from separability.features.networks.distribution import data_radius
from separability.features.networks.neurons import random_network
from separability.points import ArrayPoints, Floats, Points, SubsetPoints, dense
from separability.points.base import as_signs
from separability.points.rows import spread_sample
from separability.solver import Separable, Undecided, Verdict
from separability.solver.propose.newton import fit_classifier
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import sides
from separability.support.budget import Budget, LimitReached
from separability.support.validation import require_bool, require_choice

__all__ = ["HardMarginClassifier", "RandomFeatures"]

_MAX_SOFT_MARGIN_ENTRIES = 20_000_000
"""Data with more entries than this is sampled for the soft-margin fit."""


def _default_parameters(estimator_class: type) -> dict[str, Any]:
    """A pickle from an earlier release lacks the newer parameters, which take these values."""
    return vars(estimator_class())


def _points(X: Any) -> Points:
    """A validated array as the solver's points. Long doubles are rounded to doubles."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    return ArrayPoints(X if X.dtype.itemsize <= 8 else X.astype(np.float64))


def _unit_normal(hyperplane: Hyperplane) -> Floats:
    """The normal and the offset as doubles, scaled so that scores are distances."""
    largest = max(map(abs, hyperplane.normal)) or Fraction(1)
    values = np.array([entry / largest for entry in (*hyperplane.normal, hyperplane.offset)], float)
    return values / (np.linalg.norm(values[:-1]) or 1)


class HardMarginClassifier(base.ClassifierMixin, base.BaseEstimator):  # type: ignore[misc]
    """The maximum-margin hyperplane, proved to have every training row on its side.

    More than two classes get a hyperplane for each pair, and vote.

    - `intercept`: if false, each hyperplane passes through the origin.
    - `on_failure`: what to do if a pair is inseparable or undecided. `"warn"` uses a squared-hinge
      fit with a warning, `"ignore"` uses it silently, and `"raise"` raises an error.
    - `time_limit`: seconds for all the proofs of one fit.

    `fit` sets these attributes. All but the first two have an entry for each pair of classes, in
    the order (0, 1), (0, 2), ..., (1, 2), ...

    - `classes_`: the labels, sorted.
    - `verdict_`: "separable" if every pair is, "inseparable" if some pair is, else "undecided".
    - `hyperplanes_`: the exact hyperplane, positive on the later class. `predict` uses these.
    - `margins_`: proved lower and upper bounds on the margin, or None without a separator.
    - `coef_`, `intercept_`: the hyperplane in doubles, with a normal of length 1.

    >>> model = HardMarginClassifier().fit([[0, 0], [0, 1], [3, 0], [3, 1]], ["a", "a", "b", "b"])
    >>> model.verdict_, model.predict([[1.4, 9], [1.6, 9]]).tolist()
    ('separable', ['a', 'b'])
    """

    def __init__(
        self, *, intercept: bool = True, on_failure: str = "warn", time_limit: float | None = None
    ) -> None:
        self.intercept = intercept
        self.on_failure = on_failure
        self.time_limit = time_limit

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_default_parameters(HardMarginClassifier) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Decide each pair of classes, and find its hyperplane."""
        require_choice("on_failure", self.on_failure, ("warn", "ignore", "raise"))
        intercept, budget = require_bool("intercept", self.intercept), Budget(self.time_limit)
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class; give rows of at least two")
        points, planes, verdicts = _points(X), [], set()
        margins: list[tuple[Fraction, Fraction] | None] = []
        for low, high in itertools.combinations(range(len(classes)), 2):
            rows = np.flatnonzero((codes == low) | (codes == high))
            part = points if len(classes) == 2 else SubsetPoints(points, rows)
            signs = as_signs(codes[rows] == high)
            family = TwoClass(part, signs, intercept)
            verdict = family.decide("auto", budget)
            verdicts.add(verdict.name)
            if isinstance(verdict, Separable):
                bracket = family.bracket(verdict, budget)
                if bracket.limit is not None:
                    message = f"the hyperplane separates, but may not be the best: {bracket.limit}"
                    warnings.warn(message, ConvergenceWarning, stacklevel=2)
                planes.append(bracket.hyperplane)
                margins.append((bracket.lower, bracket.upper))
            else:
                self._report_failure(verdict, classes[[low, high]].tolist())
                planes.append(_soft_margin_plane(family))
                margins.append(None)
        self.classes_, self.hyperplanes_, self.margins_ = classes, tuple(planes), tuple(margins)
        self.verdict_ = next(v for v in ("inseparable", "undecided", "separable") if v in verdicts)
        doubles = np.array(list(map(_unit_normal, planes)))
        self.coef_, self.intercept_ = doubles[:, :-1], doubles[:, -1]
        return self

    def _report_failure(self, verdict: Verdict, labels: list[Any]) -> None:
        message = f"the classes {labels[0]!r} and {labels[1]!r} are {verdict.name}"
        if isinstance(verdict, Undecided):
            message += f": {verdict.reason}"
        if self.on_failure == "raise":
            if isinstance(verdict, Undecided):
                raise LimitReached(message)
            raise InputError(f"{message}; see why with separability.diagnose")
        if self.on_failure == "warn":
            warnings.warn(f"{message}; using a soft margin", ConvergenceWarning, stacklevel=3)

    def decision_function(self, X: Any) -> Floats:
        """Each row's signed distance from the hyperplane, if there are two classes.

        With more classes, each class's number of votes, plus a fraction that breaks ties by the
        distances.
        """
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        points, budget = _points(X), Budget()
        exact_sides = np.column_stack(
            [sides(points, Plane.from_exact(p), budget) for p in self.hyperplanes_]
        )
        # Rounding may change a distance a little, but never the side.
        rounded = X @ self.coef_.T + self.intercept_
        distances = exact_sides * np.maximum(np.abs(rounded), math.ulp(0))
        if len(self.classes_) == 2:
            return distances[:, 0]
        votes, total_distances = np.zeros((2, len(exact_sides), len(self.classes_)))
        for k, (low, high) in enumerate(itertools.combinations(range(len(self.classes_)), 2)):
            votes[:, high] += exact_sides[:, k] > 0
            votes[:, low] += exact_sides[:, k] <= 0
            total_distances[:, high] += distances[:, k]
            total_distances[:, low] -= distances[:, k]
        # The fraction is within ±π/8, so it never outweighs a vote.
        return votes + np.arctan(total_distances) / 4

    def predict(self, X: Any) -> Any:
        """The class on whose side each row is. A row on a hyperplane goes to the earlier class."""
        scores = self.decision_function(X)
        winners = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[winners]


def _soft_margin_plane(family: TwoClass) -> Hyperplane:
    """A squared-hinge fit, for classes without a separator. Nothing is proved about it."""
    count, columns = family.points.shape
    rows = spread_sample(np.arange(count), max(_MAX_SOFT_MARGIN_ENTRIES // columns, 100))
    values, signs = dense(family.points.floats(rows)), family.signs[rows]
    if family.intercept:
        return Plane.from_floats(fit_classifier(values, signs)).exact
    # On the rows and their mirror images, the best offset is 0.
    fit = fit_classifier(np.vstack([values, -values]), np.append(signs, -signs))
    return Plane.from_floats(np.append(fit[:-1], 0.0)).exact


class RandomFeatures(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.BaseEstimator,  # type: ignore[misc]
):
    """The output of a random network, in doubles. The parameters are those of `random_network`.

    `max_bias` defaults to the largest norm of a training row, and an integer `random_state` is the
    seed. After `fit`, `network_` is the network. `transform` rounds its features; to decide on the
    true ones, pass it to `verify(X, y, network=...)`.

    >>> RandomFeatures(width=5, random_state=0).fit_transform([[0, 1], [2, 3]]).shape
    (2, 5)
    """

    def __init__(
        self,
        width: int | tuple[int, ...] = 100,
        *,
        depth: int | None = None,
        max_bias: float | None = None,
        bias: str = "symmetric",
        bias_rule: str = "layer",
        weights: str = "gaussian",
        scaled: bool = True,
        tied: bool = False,
        activation: str = "relu",
        leak: float | None = None,
        gain: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.depth = depth
        self.max_bias = max_bias
        self.bias = bias
        self.bias_rule = bias_rule
        self.weights = weights
        self.scaled = scaled
        self.tied = tied
        self.activation = activation
        self.leak = leak
        self.gain = gain
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_default_parameters(RandomFeatures) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the network. Only the number of columns and the largest norm of `X` are used."""
        X = validate_data(self, X, accept_sparse="csr")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings = self.get_params()
        del settings["random_state"]
        radius = data_radius(_points(X))
        self.network_ = random_network(X.shape[1], radius=radius, seed=int(seed), **settings)
        self._n_features_out = self.network_.widths[-1]
        return self

    def transform(self, X: Any) -> Floats:
        """The last layer's output on each row."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return apply_maps(_points(X), [self.network_]).floats(slice(None))
