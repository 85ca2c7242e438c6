"""The cone of overlaps under a kernel, and samples of the faces on which Gaussian vectors project.

Features fail to separate the classes when some u ≠ 0 of the cone D = {u: σ_i u_i ≥ 0, Σu_i = 0} is
orthogonal to all of them. For n features drawn from N(0, K), Crofton's formula says that this has
the probability 2·P(V - n is positive and odd). Here V is the dimension of the face of K^½D on which
a standard Gaussian vector projects. So the minimal width is distributed almost as V is.

For several classes u has a row for each point, and D is the cone of Kesler's construction.
docs/proofs/prediction.md describes the whole model.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert, solve_triangular
from scipy.linalg.lapack import dposv, dtrtri
from scipy.optimize import nnls

from theory.arrays import Floats, Indices, pivoted_cholesky

BALANCE_WEIGHT = 30.0
"""The weight of the penalty that enforces Σu_i = 0, for a kernel whose diagonal has mean 1."""
MIN_SQUARED_MARGIN = 1e-14
"""A smaller squared margin, under a kernel whose diagonal has mean 1, is taken for rounding."""
MAX_EXCHANGES = 60
MAX_PIVOTING_FAILURES = 3
"""Block pivoting is no longer tried once it has failed this many times in a row."""
MIN_BATCH = 64
CALL_WORK = 2e6
"""Python's overhead for one step, expressed in floating-point operations."""

MAX_FACES, MIN_FACES = 200, 8
FACE_WORK = 4e10
"""The budget for one sample of faces at effort 1, in floating-point operations."""
MAX_ROUNDS = 3
ROUND_WORK = 1.5e10
"""The budget for reweighting at effort 1, in rounds times neurons times N²."""
ROUND_SHARE = 0.25
"""The share of a full sample of faces, and of its budget, that one round of reweighting uses."""


@dataclass(frozen=True)
class Rays:
    """The rays that generate the cone: one for each point and each class that the point is not in.

    For each ray, `points` holds its point and `pairs` its two classes. The classes are the corners
    of a simplex, and a row of `directions` leads from the other class to the point's own. For two
    classes `directions` is one column of signs.
    """

    points: Indices
    directions: Floats
    pairs: Indices

    @classmethod
    def of(cls, classes: Indices) -> "Rays":
        """The rays of points whose classes are numbered from 0."""
        count = classes.max() + 1
        points, others = np.nonzero(classes[:, None] != np.arange(count))
        corners = -helmert(count).T / math.sqrt(2)
        pairs = np.sort(np.column_stack([classes[points], others]), axis=1)
        return cls(points, corners[classes[points]] - corners[others], pairs)

    @property
    def scores(self) -> int:
        """The number of classes minus 1, which is how many equations one feature imposes on u."""
        return self.directions.shape[1]


@dataclass(frozen=True)
class Face:
    """A face of the cone: the indices of the rays that span it, and their positive multipliers."""

    rows: Indices
    multipliers: Floats


class Cone:
    """The cone K^½D for a centred kernel matrix K. The array `kernel` is overwritten.

    `work` counts the floating-point operations spent on projections so far.
    """

    def __init__(self, kernel: Floats, rays: Rays) -> None:
        kernel *= len(kernel) / np.trace(kernel)
        kernel += BALANCE_WEIGHT
        if rays.scores > 1:
            kernel = kernel[np.ix_(rays.points, rays.points)]
        kernel *= rays.directions @ rays.directions.T
        self.rays, self._gram = rays, kernel
        self.work = 0.0
        self._batch = MIN_BATCH
        self._pivoting_failures = 0

    def dimension(self, face: Face) -> int:
        """The face's dimension V: its number of rays, minus the equations Σu_i = 0."""
        return max(len(face.rows) - self.rays.scores, 0)

    def is_pointed(self) -> bool:
        """Whether the kernel itself separates the classes, as far as doubles can tell."""
        face = self._lawson_hanson(np.ones(len(self._gram)), shift=1.0)
        gram = self._gram[np.ix_(face.rows, face.rows)]
        return bool(face.multipliers @ gram @ face.multipliers > MIN_SQUARED_MARGIN)

    def project(self, field: Floats) -> Face:
        """The face that holds the u of D which minimises ½uᵀKu - u·field.

        The field has a row for each point and a column for each score. To sample V, draw it from
        N(0, K).
        """
        products = (field[self.rays.points] * self.rays.directions).sum(axis=1)
        face = None
        if self._pivoting_failures < MAX_PIVOTING_FAILURES:
            face = self._block_pivoting(products)
        self._pivoting_failures = 0 if face else self._pivoting_failures + 1
        face = face or self._lawson_hanson(products)
        self._batch = max(MIN_BATCH, len(face.rows) // 2)
        return face

    def response(self, face: Face) -> tuple[Indices, Floats]:
        """The face's points, and the derivative χ of u with respect to the field on them."""
        lower, order = pivoted_cholesky(self._gram[np.ix_(face.rows, face.rows)])
        rows = face.rows[order[: lower.shape[1]]]
        inverse = dtrtri(lower[: len(rows)], lower=True)[0]
        directions = self.rays.directions[rows]
        return self.rays.points[rows], (inverse.T @ inverse) * (directions @ directions.T)

    def _block_pivoting(self, products: Floats) -> Face | None:
        """Project by block principal pivoting, which is quick. Returns None if it fails."""
        rows = _largest_positive(products, self._batch)
        for _ in range(MAX_EXCHANGES):
            if not len(rows):
                return None
            block = self._gram[rows]
            self.work += CALL_WORK + len(rows) ** 3 / 3 + 120 * block.size
            _, weights, failed = dposv(block[:, rows].T, products[rows], overwrite_a=True)
            if failed:
                return None
            gains = products - weights @ block
            gains[rows] = 0
            entering = _largest_positive(gains, self._batch)
            if not len(entering) and weights.min() > 0:
                return Face(rows, weights)
            rows = np.concatenate([rows[weights > 0], entering])
        return None

    def _lawson_hanson(self, products: Floats, shift: float = 0.0) -> Face:
        """Project by Lawson and Hanson's method on a working set. It is slower, but never cycles.

        `shift` is added to every entry of the Gram matrix.
        """
        face, best = Face(np.empty(0, dtype=np.intp), np.empty(0)), 0.0
        rows = np.arange(0, len(products), max(1, len(products) // (2 * self._batch)))
        while True:
            lower, order = pivoted_cholesky(self._gram[np.ix_(rows, rows)] + shift)
            rows, rank = rows[order], lower.shape[1]
            target = solve_triangular(lower[:rank], products[rows[:rank]], lower=True)
            weights = nnls(lower.T, target, maxiter=100 * len(rows))[0]
            self.work += 4 * CALL_WORK + 12 * lower.size * np.count_nonzero(weights)
            # In exact arithmetic each round improves the objective. If one does not, only
            # rounding error is left, so stop.
            if (reached := weights @ products[rows]) <= best and len(face.rows):
                return face
            face, best = Face(rows[weights > 0], weights[weights > 0]), reached
            gains = products - face.multipliers @ self._gram[face.rows] - shift * weights.sum()
            gains[face.rows] = 0
            entering = _largest_positive(gains, max(self._batch, len(face.rows) // 2))
            if np.isin(entering, rows).all():
                return face
            rows = np.concatenate([face.rows, entering])


def _largest_positive(values: Floats, limit: int) -> Indices:
    """The indices of the largest positive values, at most `limit` of them."""
    places = np.flatnonzero(values > 0)
    if len(places) <= limit:
        return places
    return places[np.argpartition(-values[places], limit)[:limit]]


def sample_faces(
    cone: Cone,
    features: Floats,
    spread: Floats | float,
    generator: np.random.Generator,
    effort: float,
    share: float = 1.0,
) -> list[Face]:
    """Sample faces until there are enough, or the budget is spent.

    Each field is Σ g_j·spread_j·f_j, for the columns f_j of `features` and standard normal g_j.
    `share` scales both the number of faces and the budget.
    """
    draws, scores = math.ceil(share * max(MIN_FACES, MAX_FACES * effort)), cone.rays.scores
    fields = (generator.standard_normal((draws * scores, features.shape[1])) * spread) @ features.T
    faces: list[Face] = []
    limit = cone.work + share * effort * FACE_WORK
    for field in fields.reshape(draws, scores, -1):
        faces.append(cone.project(field.T))
        if cone.work >= limit and len(faces) >= share * MIN_FACES:
            break
    return faces


def self_consistent_faces(
    cone: Cone, features: Floats, generator: np.random.Generator, effort: float
) -> list[Face]:
    """Sample faces, with each neuron reweighted by its leverage as the cavity method prescribes.

    A neuron f has the leverage ℓ = fᵀχf, and q is the mean square of f·u. It enters the kernel with
    the weight 1/ℓ, and the field's covariance with q/ℓ². Both ℓ and q depend on the faces, so they
    are found by iteration.
    """
    spread = np.ones(features.shape[1])
    rounds = int(effort * ROUND_WORK / (features.size * len(features)))
    for _ in range(min(max(rounds, 1), MAX_ROUNDS)):
        faces = sample_faces(cone, features, spread, generator, effort, ROUND_SHARE)
        if not (faces := [face for face in faces if cone.dimension(face)]):
            break
        leverages, squares = _leverages_and_squares(cone, faces, features)
        scaled = features / np.sqrt(leverages)
        cone = Cone(scaled @ scaled.T, cone.rays)
        spread = np.sqrt(squares / squares.mean()) / leverages
    return sample_faces(cone, features, spread, generator, effort)


def _leverages_and_squares(
    cone: Cone, faces: list[Face], features: Floats
) -> tuple[Floats, Floats]:
    """Each neuron's leverage ℓ and mean square q over these faces, each up to a common factor."""
    rays = cone.rays
    used = np.unique(rays.points[np.concatenate([face.rows for face in faces])])
    response = np.zeros((len(used), len(used)))
    solutions = np.zeros((len(used), len(faces), rays.scores))
    for index, face in enumerate(faces):
        terms = face.multipliers[:, None] * rays.directions[face.rows]
        np.add.at(solutions[:, index], used.searchsorted(rays.points[face.rows]), terms)
        points, block = cone.response(face)
        places = used.searchsorted(points)
        np.add.at(response, np.ix_(places, places), block)
    features = features[used] - features[used].mean(axis=0)
    leverages = np.abs(np.einsum("ij,ij->j", response @ features, features))
    squares = np.square(solutions.reshape(len(used), -1).T @ features).sum(axis=0)
    return leverages / leverages.mean() + 1e-6, squares
