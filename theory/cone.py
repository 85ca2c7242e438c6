"""The cone of overlaps under a kernel, and the faces on which Gaussian vectors project.

Features fail to separate when some u ≠ 0 of D = {u: σ_i u_i ≥ 0, Σu_i = 0} is orthogonal to them
all. For n features drawn from N(0, K), Crofton's formula gives that the probability
2·P(V - n is positive and odd), where V is the dimension of the face of K^½D on which a standard
Gaussian vector projects. For several classes u has a row for each point, and D is Kesler's cone.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert, solve_triangular
from scipy.linalg.lapack import dposv, dpstrf, dtrtri
from scipy.optimize import nnls

from theory.neighbours import Floats, Indices

BALANCE = 30.0  # the weight of the equation Σu_i = 0, beside a kernel of trace 1
LEAST_SQUARED_MARGIN = 1e-14  # in the same units, with rows of mean square 1
MOST_EXCHANGES = 60
LEAST_BATCH = 64
CALL_WORK = 2e6  # what a step costs in Python, in floating-point operations

MOST_FACES, LEAST_FACES = 200, 8
FACE_WORK = 4e10  # in floating-point operations
MOST_ROUNDS = 3
ROUND_WORK = 1.5e10  # rounds times neurons times N²
ROUND_SHARE = 0.25  # of the faces and their work, for each round of reweighting


@dataclass(frozen=True)
class Rays:
    """One ray for each point and each class that it is not in, from that class to its own.

    `directions` has a column less than there are classes, so for two classes it holds the signs.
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
        """The number of equations that one feature sets."""
        return self.directions.shape[1]


@dataclass(frozen=True)
class Face:
    """The rays that span a face, and their positive multipliers."""

    rows: Indices
    multipliers: Floats


class Cone:
    """K^½D for a centred `kernel`, which is overwritten. `work` counts the operations spent."""

    def __init__(self, kernel: Floats, rays: Rays) -> None:
        kernel *= len(kernel) / np.trace(kernel)
        kernel += BALANCE
        if rays.scores > 1:
            kernel = kernel[np.ix_(rays.points, rays.points)]
        kernel *= rays.directions @ rays.directions.T
        self.rays, self._gram = rays, kernel
        self.work = 0.0
        self._batch = LEAST_BATCH
        self._cycles = 0

    def dimension(self, face: Face) -> int:
        """V, which is less than the face's rays because the multipliers must balance."""
        return max(len(face.rows) - self.rays.scores, 0)

    def is_pointed(self) -> bool:
        """Whether the kernel itself separates the classes, as far as doubles can tell."""
        face = self._descend(np.ones(len(self._gram)), shift=1.0)
        gram = self._gram[np.ix_(face.rows, face.rows)]
        return bool(face.multipliers @ gram @ face.multipliers > LEAST_SQUARED_MARGIN)

    def project(self, field: Floats) -> Face:
        """The u of D that minimises ½uᵀKu - u·field. For V, draw the field from N(0, K).

        The field has a row for each point and a column for each score.
        """
        products = (field[self.rays.points] * self.rays.directions).sum(axis=1)
        face = self._exchange(products) if self._cycles < 3 else None
        self._cycles = 0 if face else self._cycles + 1
        face = face or self._descend(products)
        self._batch = max(LEAST_BATCH, len(face.rows) // 2)
        return face

    def response(self, face: Face) -> tuple[Indices, Floats]:
        """The face's points, and the matrix χ by which u answers a change of the field on them."""
        lower, order = _cholesky(self._gram[np.ix_(face.rows, face.rows)])
        rows = face.rows[order[: lower.shape[1]]]
        inverse = dtrtri(lower[: len(rows)], lower=True)[0]
        directions = self.rays.directions[rows]
        return self.rays.points[rows], (inverse.T @ inverse) * (directions @ directions.T)

    def _exchange(self, products: Floats) -> Face | None:
        """Block principal pivoting, which is quick but may cycle; then None."""
        rows = _largest(products, self._batch)
        for _ in range(MOST_EXCHANGES):
            if not len(rows):
                return None
            block = self._gram[rows]
            self.work += CALL_WORK + len(rows) ** 3 / 3 + 120 * block.size
            _, weights, failed = dposv(block[:, rows].T, products[rows], overwrite_a=True)
            if failed:
                return None
            gains = products - weights @ block
            gains[rows] = 0
            entering = _largest(gains, self._batch)
            if not len(entering) and weights.min() > 0:
                return Face(rows, weights)
            rows = np.concatenate([rows[weights > 0], entering])
        return None

    def _descend(self, products: Floats, shift: float = 0.0) -> Face:
        """Lawson and Hanson's method on a working set, with `shift` added to the Gram matrix."""
        face, best = Face(np.empty(0, dtype=np.intp), np.empty(0)), 0.0
        rows = np.arange(0, len(products), max(1, len(products) // (2 * self._batch)))
        while True:
            lower, order = _cholesky(self._gram[np.ix_(rows, rows)] + shift)
            rows, rank = rows[order], lower.shape[1]
            target = solve_triangular(lower[:rank], products[rows[:rank]], lower=True)
            weights = nnls(lower.T, target, maxiter=100 * len(rows))[0]
            self.work += 4 * CALL_WORK + 12 * lower.size * np.count_nonzero(weights)
            # Each round lowers the objective, until rounding is all that is left to gain.
            if (reached := weights @ products[rows]) <= best and len(face.rows):
                return face
            face, best = Face(rows[weights > 0], weights[weights > 0]), reached
            gains = products - face.multipliers @ self._gram[face.rows] - shift * weights.sum()
            gains[face.rows] = 0
            entering = _largest(gains, max(self._batch, len(face.rows) // 2))
            if np.isin(entering, rows).all():
                return face
            rows = np.concatenate([face.rows, entering])


def _largest(values: Floats, most: int) -> Indices:
    """The places of the largest positive values."""
    places = np.flatnonzero(values > 0)
    return places if len(places) <= most else places[np.argpartition(-values[places], most)[:most]]


def _cholesky(gram: Floats) -> tuple[Floats, Indices]:
    """A factor with as many columns as the numerical rank, and the order of its rows."""
    lower, order, rank, _ = dpstrf(gram.T, lower=True, overwrite_a=True)
    return np.tril(lower[:, :rank]), order - 1


def square_root(rows: Floats) -> Floats:
    """Rows with the same inner products, and no more columns than their numerical rank."""
    size = np.abs(rows).max()
    if size == 0:
        return rows[:, :1]
    rows = rows / size
    lower, order = _cholesky(rows @ rows.T)
    return size * lower[np.argsort(order)]


def sample_faces(
    cone: Cone,
    features: Floats,
    spread: Floats | float,
    generator: np.random.Generator,
    effort: float,
    share: float = 1.0,
) -> list[Face]:
    """Faces for fields Σ g_j·spread_j·f_j with standard normal g, until the work is spent."""
    draws, scores = math.ceil(share * max(LEAST_FACES, MOST_FACES * effort)), cone.rays.scores
    fields = (generator.standard_normal((draws * scores, features.shape[1])) * spread) @ features.T
    faces: list[Face] = []
    most = cone.work + share * effort * FACE_WORK
    for field in fields.reshape(draws, scores, -1):
        faces.append(cone.project(field.T))
        if cone.work >= most and len(faces) >= share * LEAST_FACES:
            break
    return faces


def self_consistent_faces(
    cone: Cone, features: Floats, generator: np.random.Generator, effort: float
) -> list[Face]:
    """Faces under the kernel and the field that the cavity method gives to unequal neurons.

    A neuron f with leverage ℓ = fᵀχf and mean square q of f·u enters the kernel with the weight
    1/ℓ, and the field's covariance with q/ℓ². Both depend on the faces, so they are iterated.
    """
    spread = np.ones(features.shape[1])
    rounds = int(effort * ROUND_WORK / (features.size * len(features)))
    for _ in range(min(max(rounds, 1), MOST_ROUNDS)):
        faces = sample_faces(cone, features, spread, generator, effort, ROUND_SHARE)
        if not (faces := [face for face in faces if cone.dimension(face)]):
            break
        leverages, squares = _influence(cone, faces, features)
        scaled = features / np.sqrt(leverages)
        cone = Cone(scaled @ scaled.T, cone.rays)
        spread = np.sqrt(squares / squares.mean()) / leverages
    return sample_faces(cone, features, spread, generator, effort)


def _influence(cone: Cone, faces: list[Face], features: Floats) -> tuple[Floats, Floats]:
    """ℓ and q for each neuron, up to a factor each."""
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
