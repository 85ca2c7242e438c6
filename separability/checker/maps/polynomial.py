"""The checker's own monomials, in integers."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

from separability.checker.arithmetic import require_affordable
from separability.checker.dataset import LabelledRows, Wanted
from separability.checker.readers import Row
from separability.errors import InputError, InvalidCertificate
from separability.evidence.maps import Polynomial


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
            for degree in range(1, max_degree + 1):
                scale = bottom ** (max_degree - degree)
                for factors in combinations_with_replacement(entries, degree):
                    values.append(math.prod(factors, start=scale))
            yield (
                code,
                row._replace(numerators=values, denominator=bottom**max_degree, indices=None),
            )

    return LabelledRows(width, data.class_count, stream)
