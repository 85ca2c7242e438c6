"""Brute force by Fourier-Motzkin elimination, which shares nothing with the product."""

import itertools
import json
import math

import separability as sep


def feasible(strict, weak=()):
    """Whether some w has a positive product with each strict row, and no negative with a weak."""
    system = {(tuple(row), True) for row in strict} | {(tuple(row), False) for row in weak}
    while system and next(iter(system))[0]:
        following = {(row[1:], kind) for row, kind in system if row[0] == 0}
        above = [each for each in system if each[0][0] > 0]
        below = [each for each in system if each[0][0] < 0]
        for (p, first), (q, second) in itertools.product(above, below):
            row = [p[0] * b - q[0] * a for a, b in zip(p[1:], q[1:], strict=True)]
            divisor = math.gcd(*row) or 1
            following.add((tuple(x // divisor for x in row), first or second))
        system = following
    return not any(kind for _, kind in system)


def signed(X, y, intercept):
    return [
        [(1 if label else -1) * x for x in [*row, 1][: len(row) + intercept]]
        for row, label in zip(X, y, strict=True)
    ]


def separated_rows(rows):
    return tuple(i for i, row in enumerate(rows) if feasible([row], rows))


def status(rows, column):
    up, down = ([sign * (j == column) for j in range(len(rows[0]))] for sign in (1, -1))
    if feasible([up], rows + [[-x for x in row] for row in rows]):
        return "unidentified"
    return ["finite", "+inf", "-inf", "either"][feasible([up], rows) + 2 * feasible([down], rows)]


def fewest(rows):
    for size in range(len(rows), -1, -1):
        if any(map(feasible, itertools.combinations(rows, size))):
            return len(rows) - size
    raise AssertionError("no rows at all are separable")


def stored(result):
    """A result's certificate as it is read from a file."""
    return json.loads(json.dumps(result.certificate().to_json()))


def confirm(fields, X, y):
    return sep.check(sep.Certificate.from_json(fields), X, y)
