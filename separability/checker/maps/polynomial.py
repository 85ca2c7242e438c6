"""The checker's own monomials, in integers."""

import math
from collections.abc import Iterator, Sequence

from separability.checker.arithmetic import require_affordable
from separability.checker.dataset import LabelledRows, Wanted
from separability.checker.readers import Row
from separability.errors import InputError, InvalidCertificate
from separability.evidence.maps import Polynomial


def _monomials(entries: Sequence[int], degree: int, lower: list[int]) -> list[int]:
    """The monomials of this degree in lexicographic order, from `lower`, those of one degree less.

    >>> _monomials([2, 3], 3, [4, 6, 9])
    [8, 12, 18, 27]
    """
    monomials = []
    for k, entry in enumerate(entries):
        # The monomials that use no entry before the k-th are the last `count` of `lower`.
        count = math.comb(len(entries) - k + degree - 2, degree - 1)
        monomials += [entry * each for each in lower[-count:]]
    return monomials


def polynomial_features(polynomial: Polynomial, data: LabelledRows) -> LabelledRows:
    """The monomials of each row. Their denominator is the row's, to the power of the degree."""
    max_degree = polynomial.degree
    try:
        width = polynomial.width(data.columns)
    except InputError as error:
        raise InvalidCertificate(str(error)) from None

    def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
        for code, row in data.rows(wanted):
            entries, bottom = row.dense(data.columns), row.denominator
            require_affordable(width, max_degree * max(map(abs, [bottom, *entries])).bit_length())
            values: list[int] = []
            monomials = [1]
            for degree in range(1, max_degree + 1):
                monomials = _monomials(entries, degree, monomials)
                scale = bottom ** (max_degree - degree)
                values += monomials if scale == 1 else [scale * each for each in monomials]
            yield (
                code,
                row._replace(numerators=values, denominator=bottom**max_degree, indices=None),
            )

    return LabelledRows(width, data.class_count, stream)
