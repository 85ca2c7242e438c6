"""An exact simplex, which shares no code with the solver, and the signed rows that it is given."""

from fractions import Fraction

import numpy as np
import scipy.sparse
from flint import fmpq, fmpq_mat


def fraction(x):
    return (
        Fraction(int(x))
        if isinstance(x, np.integer | np.bool_)
        else Fraction(*x.as_integer_ratio())
    )


def exact(X):
    return [[fraction(v) for v in row] for row in (X.toarray() if scipy.sparse.issparse(X) else X)]


def in_cone(Z, b):
    """Is b a non-negative combination of the rows of Z? Phase 1 of the simplex, by Bland's rule."""
    n, m, T = len(Z), len(b), []
    for j in range(m):
        row = [fmpq(*Fraction(v).as_integer_ratio()) for v in [z[j] for z in Z] + [b[j]]]
        T.append([-v for v in row] if row[-1] < 0 else row)
    basis, cost = list(range(n, n + m)), [sum((r[k] for r in T), fmpq(0)) for k in range(n + 1)]
    while cost[-1] != 0:
        if (e := next((k for k in range(n) if cost[k] > 0), None)) is None:
            return False
        *_, i = min((T[i][-1] / T[i][e], basis[i], i) for i in range(m) if T[i][e] > 0)
        p, basis[i] = T[i][e], e
        T[i] = P = [v / p for v in T[i]]
        for k in range(m):
            if k != i and (f := T[k][e]) != 0:
                T[k] = [a - f * c for a, c in zip(T[k], P, strict=True)]
        f = cost[e]
        cost = [a - f * c for a, c in zip(cost, P, strict=True)]
    return True


def truth(Z):
    met = in_cone([[*z, 1] for z in Z], [0] * len(Z[0]) + [1])
    return "inseparable" if met else "separable"


def signed(E, y, intercept):
    return [[v if t else -v for v in [*r, *[1] * intercept]] for r, t in zip(E, y, strict=True)]


def kesler(E, y, classes, intercept):
    return [
        [((k == own) - (k == rival)) * v for k in range(1, classes) for v in [*r, *[1] * intercept]]
        for r, own in zip(E, map(int, y), strict=True)
        for rival in range(classes)
        if rival != own
    ]


def rank(rows):
    if not rows or not rows[0]:
        return 0
    return fmpq_mat([[fmpq(*Fraction(v).as_integer_ratio()) for v in r] for r in rows]).rank()


def height(plane, row):
    return sum(a * b for a, b in zip(plane.normal, row, strict=True)) + plane.offset
