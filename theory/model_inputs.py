"""What the models of the width and of the margin both do to their points and features."""

import math

import numpy as np
from numpy.typing import ArrayLike

from theory.arrays import Floats, Indices
from theory.errors import NoPrediction, TheoryError

MAX_RAYS = 6000
"""At effort 1, the limit on the number of points times the number of classes minus 1."""


def distinct_points(points: ArrayLike, labels: ArrayLike, effort: float) -> tuple[Floats, Indices]:
    """The points without repeats, and their classes, numbered from 0."""
    values, given = np.asarray(points, dtype=float), np.asarray(labels)
    if values.ndim != 2 or given.shape != values.shape[:1] or not np.isfinite(values).all():
        raise TheoryError("the points must be N rows of finite numbers, with one label for each")
    classes, codes = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise NoPrediction("the data has fewer than two classes")
    rows = np.unique(np.column_stack([values, codes]), axis=0)  # sorts equal points together
    if (rows[1:, :-1] == rows[:-1, :-1]).all(axis=1).any():
        raise NoPrediction("one point is in two classes")
    limit = MAX_RAYS * math.sqrt(max(effort, 1)) / (len(classes) - 1)
    if len(rows) > limit:
        raise NoPrediction(f"{len(rows):,} points are too costly; it stops at {int(limit):,}")
    return rows[:, :-1], rows[:, -1].astype(np.intp)


def centred_columns(features: Floats) -> Floats:
    """Subtract each column's mean, and scale so that no entry is much above 1."""
    features = np.subtract(features, features[0], dtype=float)
    if not 0 < (size := max(features.max(), -features.min())) < math.inf:
        raise NoPrediction("the sampled features are constant or overflow")
    features /= size
    features -= features.mean(axis=0)
    return features
