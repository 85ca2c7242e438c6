"""Samples of the cone's faces, for Gaussian features and for neurons of unequal leverage."""

import math

import numpy as np

from theory.cone import Cone, Face
from theory.neighbours import Floats

MOST_FACES, LEAST_FACES = 200, 8
FACE_WORK = 4e10  # in floating-point operations
MOST_ROUNDS = 3
ROUND_WORK = 1.5e10  # rounds times neurons times N²
ROUND_SHARE = 0.25  # of the faces and their work, for each round of reweighting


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
