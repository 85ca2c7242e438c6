"""`check`, beside the plain way to do its sums: one row at a time, in Python's integers."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import repeat
from operator import mul
from typing import Any

import numpy as np

import separability as sep
from benchmarks import problems
from benchmarks.timing import Contest, measure
from tests import workloads

CAP = 60.0
PLAIN = "row by row"


def _whole(row: list[float]) -> list[int]:
    places = 53 - math.frexp(min(filter(None, map(abs, row))))[1]
    return list(map(int, map(math.ldexp, [*row, 1.0], repeat(places))))


def _cleared(planes: Sequence[sep.Hyperplane]) -> list[list[int]]:
    rows: list[list[Fraction]] = [[*plane.normal, plane.offset] for plane in planes]
    common = math.lcm(*(x.denominator for row in rows for x in row))
    return [[int(x * common) for x in row] for row in rows]


def _plain_separator(claim: Any, X: np.ndarray, y: np.ndarray) -> bool:
    (plane,) = _cleared([claim.evidence])
    heights = (sum(map(mul, _whole(row.tolist()), plane)) for row in X)
    return all(label * height > 0 for label, height in zip(y.tolist(), heights, strict=True))


def _plain_classes(claim: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """The scores, and then each class against the rest where it is separable."""
    rows, planes = (
        list(zip(map(_whole, X.tolist()), y.tolist(), strict=True)),
        _cleared(claim.joint),
    )
    for row, label in rows:
        scores = [sum(map(mul, row, plane)) for plane in planes]
        if scores.pop(label) <= max(scores):
            return False
    for code, alone in enumerate(claim.one_vs_rest):
        if alone.verdict == "separable":
            (plane,) = _cleared([alone.evidence])
            if any(sum(map(mul, row, plane)) * (1 if code == k else -1) <= 0 for row, k in rows):
                return False
    return True


def _contest(work: str, X: np.ndarray, y: np.ndarray, plain: Any) -> Contest:
    certificate = sep.verify(X, y).certificate()
    ours = measure("separability", lambda: sep.check(certificate, X, y).valid, True, CAP)
    theirs = measure(PLAIN, partial(plain, certificate.claim, X, y), True, CAP)
    return Contest("checking", work, ours, [theirs], {})


def checking() -> Iterator[Contest]:
    yield _contest("200,000 x 100", *problems.gaussian(200_000, 100, True), _plain_separator)
    X, y = workloads.clusters(0, columns=32, classes=100, spread=3)
    yield _contest("5,000 x 32 in 100 classes", X.astype(float), y, _plain_classes)
