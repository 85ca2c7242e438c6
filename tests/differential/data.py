"""Small random problems with ties, copies, large offsets and gaps below the digits of a double."""

from fractions import Fraction

import numpy as np

from tests.differential.oracle import exact, fraction


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def grid(rng, n, d, density=1.0):
    X = rng.integers(-pick(rng, 0, 1, 3, 50), pick(rng, 2, 4, 50), (n, d)).astype(float)
    if rng.random() < 0.25:
        X = rng.normal(size=(n, d))
    X *= rng.random((n, d)) < density
    for _ in range(pick(rng, 0, 0, 1, 3)):  # copies and midpoints
        i, j, k = rng.integers(n, size=3)
        X[i] = (X[j] + X[k]) / 2 if rng.random() < 0.7 else X[j]
    return X


def labels(rng, X, classes=2):
    scores = X @ rng.integers(-2, 3, (X.shape[1], classes)) + rng.integers(-1, 2, classes) * pick(
        rng, 0, 1
    )
    y = (scores + 1e-9 * rng.random(scores.shape)).argmax(axis=1)  # ties fall either way
    noisy = rng.random(len(y)) < pick(rng, 0, 0, 0.05, 0.3, 1)
    y[noisy] = rng.integers(classes, size=noisy.sum())
    if len(set(y)) < classes:
        y[rng.choice(len(y), classes, replace=False)] = range(classes)
    return y


def distorted(rng, X, y=None):
    """Other units, offsets and types, and changes below the digits of a double."""
    X, (n, d) = X.copy(), X.shape
    if rng.random() < 0.3:
        X[:, rng.integers(d)] += pick(rng, 2000.0, 1e9, 2.0**50)
    if rng.random() < 0.3:
        X *= pick(
            rng, 0.1, 1 / 3, 10.0 ** rng.integers(-8, 8, d), 2.0 ** rng.integers(-1070, 900, d)
        )
    if (kind := pick(rng, "float", "float", "ulp", "fraction", "fraction", "int")) == "float":
        return X
    way = rng.choice([-1, 1], n) if y is None or rng.random() < 0.4 else np.where(y % 2, 1, -1)
    j, touched = rng.integers(d), np.flatnonzero(rng.random(n) < pick(rng, 0.15, 1))
    if kind == "ulp":
        X[touched, j] = np.nextafter(X[touched, j], way[touched] * np.inf)
        return X
    if kind == "int":
        if np.abs(X).max() > 100:
            return X
        X = np.rint(X).astype(np.int64) << 55
        X[touched, j] += way[touched]
        return X
    X = np.array(exact(X), dtype=object) / pick(rng, 1, 10, 3)
    X[touched, j] += way[touched].astype(object) * Fraction(1, 10 ** pick(rng, 9, 17, 40, 400))
    return X


def dependent_data(rng):
    n, k, m = rng.integers(8, 40), rng.integers(1, 5), rng.integers(1, 4)
    kind = pick(rng, np.float64, np.float64, np.float32)
    A = (rng.normal(size=(n, k)) * 10.0 ** rng.integers(-3, 4, k) + pick(rng, 0, 0, 1e3)).astype(
        kind
    )
    C, c = rng.normal(size=(k, m)).astype(kind), (rng.normal(size=m) * pick(rng, 0, 1)).astype(kind)
    if rng.random() < 0.3:
        C = np.rint(2 * C)
    X = np.hstack([A, A @ C + c]).astype(float)
    if rng.random() < 0.3:  # decimals, as a text file holds them
        digits = pick(rng, 7, 12, 15, 17, 25)
        X = np.array([[Fraction(f"{v:.{digits}g}") for v in row] for row in X], dtype=object)
    E = exact(X)
    left = [
        r[k] - sum(a * fraction(b) for a, b in zip(r[:k], C[:, 0], strict=True)) - fraction(c[0])
        for r in E
    ]
    y = np.array([v > 0 for v in left], int) if rng.random() < 0.7 else labels(rng, A)
    y[rng.integers(n, size=pick(rng, 0, 0, 1, 2))] ^= 1
    if len(set(y)) < 2:
        y[0] ^= 1
    if X.dtype != object and rng.random() < 0.2:
        X = X * 2.0 ** rng.integers(-900, 900, k + m)
    return X[:, rng.permutation(k + m)], y
