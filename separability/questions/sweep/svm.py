"""The study's test of separability: a linear SVM that must classify every point. No proof."""

import warnings
from importlib.util import find_spec

import numpy as np

from separability.errors import InputError
from separability.points import Floats, Signs

_LARGEST = 1e60
"""LIBLINEAR forms fourth powers of the features, and never returns once those overflow."""


def require_svm() -> None:
    """Refuse, before any work, to run the SVM without its library."""
    if find_spec("sklearn") is None:
        raise InputError("the SVM needs scikit-learn; install separability[sklearn]")


def svm_correct(values: Floats, signs: Signs) -> int:
    """Rows that `LinearSVC` gets right with the study's settings."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if (signs == signs[0]).all():
        return len(signs)
    if not np.abs(values).max() < _LARGEST:
        raise InputError(
            f"a feature exceeds {_LARGEST:g}, too large for the SVM; rescale the data, or leave "
            "out the metric svm"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LinearSVC(dual=False, C=0.3, max_iter=100_000).fit(values, signs)
    return int(np.count_nonzero(model.predict(values) == signs))
