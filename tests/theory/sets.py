"""Data sets for the theory tests."""

from fractions import Fraction

import numpy as np

from theory import Dataset


def tiny(scale=1):
    return Dataset([[2 * scale, 0], [-2 * scale, 0], [scale, 0]], [1, 1, -1])


def even_rings():
    """Radii 120, 240 and 360, each with the same 100 equally spaced angles."""
    angles = 2 * np.pi * np.arange(100) / 100
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return Dataset(
        np.vstack([120 * circle, 240 * circle, 360 * circle]), np.repeat([1, -1, 1], 100)
    )


def noisy_rings(dimension, each=100, seed=0):
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(3 * each, dimension))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = np.repeat([120, 240, 360], each)[:, None] * directions
    return Dataset(points + rng.normal(size=points.shape), np.repeat([1, -1, 1], each))


def lattice(seed):
    """A few small rational points: ties in norm, repeated points and often the origin."""
    rng = np.random.default_rng(seed)
    dimension = (1, 2, 3, 5, 12)[seed % 5]
    points = rng.integers(-3, 4, size=(int(rng.integers(2, 14)), dimension))
    points[0] *= seed % 3 > 0
    points[1] = points[0] + 1
    sign_of = {tuple(point): int(rng.choice([-1, 1])) for point in points}
    sign_of[tuple(points[1])] = -sign_of[tuple(points[0])]
    points = np.vstack([points, points[rng.integers(len(points), size=2)]])
    rows = [[Fraction(value, 7) for value in point] for point in points.tolist()]
    return Dataset(rows, [sign_of[tuple(point)] for point in points])


def clumps(seed, dimension=2, each=30):
    """Four tight clusters in the XOR pattern."""
    rng = np.random.default_rng(seed)
    centres = np.zeros((4, dimension))
    centres[:, :2] = [[1, 1], [-1, -1], [1, -1], [-1, 1]]
    points = np.repeat(centres, each, axis=0) + rng.normal(0, 0.01, (4 * each, dimension))
    return Dataset(points, np.repeat([1, 1, -1, -1], each))
