"""The least hinge loss by a textbook simplex method in fractions. It shares no code with ours."""

from fractions import Fraction

import numpy as np


def least_hinge_loss(X, y, intercept=True, counts=None):
    """Maximise Σ λ subject to Σ λ z = 0, written as two inequalities, and 0 ≤ λ ≤ c."""
    X, y = np.asarray(X, dtype=object).tolist(), [bool(label > 0) for label in y]
    counts = [1] * len(y) if counts is None else list(map(int, counts))
    sizes = {side: sum(m for i, m in enumerate(counts) if y[i] == side) for side in (True, False)}
    signed = [[Fraction(v) * (2 * y[i] - 1) for v in x + [1] * intercept] for i, x in enumerate(X)]
    n = len(signed)
    rows = [[side * v for v in column] + [0] for column in np.array(signed).T for side in (1, -1)]
    for i in range(n):
        rows.append([int(i == j) for j in range(n)] + [Fraction(counts[i], 2 * sizes[y[i]])])
    table = np.array([list(map(Fraction, row)) for row in [*rows, [-1] * n + [0]]])
    free, basic = list(range(n)), list(range(n, n + len(rows)))
    while entering := [j for j in range(n) if table[-1, j] < 0]:
        j = min(entering, key=free.__getitem__)  # Bland's rule
        limiting = [i for i in range(len(rows)) if table[i, j] > 0]
        i = min(limiting, key=lambda i: (table[i, -1] / table[i, j], basic[i]))
        pivot, column = table[i, j], table[:, j].copy()
        table[:, j], table[i, j], column[i] = Fraction(0), Fraction(1), 0
        table[i] /= pivot
        for k in np.flatnonzero(column):
            table[k] -= column[k] * table[i]
        free[j], basic[i] = basic[i], free[j]
    return table[-1, -1]
