"""Sparse integer vectors, of which the evidence of a diagnosis is made."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from separability.errors import InvalidCertificate
from separability.evidence.codec import Codec, codec_for, long_integer, read_key
from separability.evidence.numerals import rational_text

Vector = dict[int, int]
"""The entries that are not zero, by their index."""

NonZeroInteger = Annotated[int, long_integer("an integer other than 0", bool)]


def two_lists(index_key: str, value_key: str) -> Codec:
    """The codec that stores a vector as its sorted indices and their values, under these keys."""
    index_list, value_list = tuple[int, ...], tuple[NonZeroInteger, ...]

    def write(vector: Vector) -> dict[str, Any]:
        indices = sorted(vector)
        return {index_key: indices, value_key: [rational_text(vector[j]) for j in indices]}

    def read(stored: Any, key: str) -> Vector:
        lists = codec_for(dict).read(stored, key)
        indices = read_key(lists, index_key, index_list)
        values = read_key(lists, value_key, value_list)
        vector = dict(zip(indices, values, strict=False))
        if not len(vector) == len(indices) == len(values):
            raise InvalidCertificate(f"expected distinct {index_key!r}, and as many {value_key!r}")
        return vector

    return Codec(write, read)


ColumnVector = Annotated[Vector, two_lists("columns", "values")]
"""A value for each column, such as the coefficients of a separator."""
RowWeights = Annotated[Vector, two_lists("rows", "weights")]
"""A weight for each row."""


def dot(left: Vector, right: Vector) -> int:
    """The inner product, at the cost of the vector with fewer entries."""
    if len(left) > len(right):
        left, right = right, left
    return sum([value * right[j] for j, value in left.items() if j in right])


def combine(terms: Iterable[tuple[int, Vector]]) -> Vector:
    """The sum of `factor * vector` over the pairs given, without its zeros.

    >>> combine([(2, {0: 1, 1: 3}), (-3, {1: 2})])
    {0: 2}
    """
    total: dict[int, int] = defaultdict(int)
    for factor, vector in terms:
        for j, value in vector.items():
            total[j] += factor * value
    return {j: value for j, value in total.items() if value}
