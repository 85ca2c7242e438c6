"""Sparse integer vectors, of which the evidence of a diagnosis is made."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from separability.errors import InvalidCertificate
from separability.evidence import codec as f
from separability.evidence.numerals import rational_text

Vector = dict[int, int]
"""Non-zero integers by column, or weights by row."""

COLUMNS = ("columns", "values")
ROWS = ("rows", "weights")


def vector_json(vector: Vector, keys: tuple[str, str]) -> dict[str, Any]:
    """Two lists, under `COLUMNS` or `ROWS`."""
    places = sorted(vector)
    return {keys[0]: places, keys[1]: [rational_text(vector[place]) for place in places]}


def read_vector(fields: f.Fields, keys: tuple[str, str]) -> Vector:
    """The inverse of `vector_json`."""
    places, values = f.items(fields, keys[0], int), f.numbers(fields, keys[1])
    if not len(values) == len(places) == len(set(places)):
        raise InvalidCertificate(f"expected distinct {keys[0]!r}, and as many {keys[1]!r}")
    if any(value.denominator != 1 or not value for value in values):
        raise InvalidCertificate(f"{keys[1]!r}: expected integers other than 0")
    return {place: value.numerator for place, value in zip(places, values, strict=True)}


def read_vectors(fields: f.Fields, key: str, keys: tuple[str, str]) -> tuple[Vector, ...]:
    return tuple(read_vector(item, keys) for item in f.items(fields, key, dict))


def dot(left: Vector, right: Vector) -> int:
    if len(left) > len(right):
        left, right = right, left
    return sum([value * right[j] for j, value in left.items() if j in right])


def combine(terms: Iterable[tuple[int, Vector]]) -> Vector:
    """A linear combination, without its zeros.

    >>> combine([(2, {0: 1, 1: 3}), (-3, {1: 2})])
    {0: 2}
    """
    total: dict[int, int] = defaultdict(int)
    for factor, vector in terms:
        for j, value in vector.items():
            total[j] += factor * value
    return {j: value for j, value in total.items() if value}
