"""Check a certificate against data. Nothing here uses the solver, or trusts a rounded number."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass, replace
from fractions import Fraction
from typing import Any

from separability.checker.arithmetic import BITS_PER_DIGIT
from separability.checker.claims.diagnosis import check_diagnosis
from separability.checker.claims.irrational import check_irrational
from separability.checker.claims.large_network import check_screened, is_screened
from separability.checker.claims.multiclass import check_classes
from separability.checker.claims.regression import check_regression
from separability.checker.claims.two_class import check_two_class
from separability.checker.dataset import LabelledRows
from separability.checker.maps.formula import refuse_formula
from separability.checker.maps.network import network_features
from separability.checker.maps.polynomial import polynomial_features
from separability.checker.readers import Data
from separability.checker.readers.heading import read_heading
from separability.checker.scope import Scope, labelled_scope
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.evidence.classes import LeastDegreeClaim
from separability.evidence.maps import FeatureMap, Polynomial
from separability.evidence.network import Network
from separability.support import limits
from separability.support.budget import Budget

CHECKS: dict[str, Callable[[Any, LabelledRows], str]] = {
    "two-class": check_two_class,
    "several-classes": check_classes,
    "diagnosis": check_diagnosis,
}
"""The check of each kind of claim about labelled rows. It gets the rows after the feature maps."""

TABLE_CHECKS: dict[str, Callable[[Certificate, Data], tuple[str, Scope]]] = {
    "regression": check_regression,
}
"""The checks of claims that pick their outcome and rows from a table, and so return a scope."""

MAPS: dict[str, Callable[[Any, LabelledRows], LabelledRows]] = {
    "formula": refuse_formula,
    "network": network_features,
    "polynomial": polynomial_features,
}
"""The function that applies each kind of feature map to labelled rows."""

# The factor c in the limit of `refuse_long_numbers` is made from these. It counts bits.
_ROW_BITS_FACTOR = 16
_ROW_BITS_SLACK = 256
_MIN_BITS_WITH_MAPS = 200_000  # A feature map lengthens the numbers of a row.


def confirm(certificate: Certificate, data: Data, budget: Budget) -> tuple[str, Scope]:
    """What the certificate proves, in words, and the rows and columns that this is about.

    Raises `InvalidCertificate` if it does not prove its claim about this data.
    """
    if (found := data.digest()) != certificate.digest:
        raise InvalidCertificate(
            f"it was made for other data: expected the digest {certificate.digest:.23}..., "
            f"found {found:.23}..."
        )
    refuse_long_numbers(certificate, data)
    if certificate.kind in TABLE_CHECKS:
        proved, scope = TABLE_CHECKS[certificate.kind](certificate, data)
        heading = read_heading(data)
    else:
        proved = _check_labelled(certificate, LabelledRows.of(data, certificate.classes, budget))
        heading = read_heading(data)
        scope = labelled_scope(certificate, data, heading)
    left_out = {"skipped at the top": heading.hidden_rows, **scope.rows_left_out}
    return proved, replace(scope, rows_left_out={why: n for why, n in left_out.items() if n})


def _check_labelled(certificate: Certificate, rows: LabelledRows) -> str:
    """Apply the feature maps to the rows, and check the claim on the result."""
    if isinstance(certificate.claim, LeastDegreeClaim):
        return check_least_degree(certificate.claim, certificate.maps, rows)
    for place, feature_map in enumerate(certificate.maps, 1):
        is_last = place == len(certificate.maps)
        if is_last and isinstance(feature_map, Network):
            if feature_map.irrational:
                return check_irrational(certificate.claim, feature_map, rows)
            if is_screened(certificate.claim, feature_map, rows):
                return check_screened(certificate.claim, feature_map, rows)
        rows = MAPS[feature_map.kind](feature_map, rows)
    return CHECKS[certificate.kind](certificate.claim, rows)


def check_least_degree(
    claim: LeastDegreeClaim, maps: Sequence[FeatureMap], data: LabelledRows
) -> str:
    """Check the claim at the polynomial's degree and at one less, on rows that are not yet mapped.

    Lower degrees need no check: what a degree separates, every higher degree does too.
    """
    if len(maps) != 1 or not isinstance(polynomial := maps[0], Polynomial) or polynomial.degree < 2:
        raise InvalidCertificate("expected one map, to the monomials of a degree above 1")
    above, below, degree = claim.at_degree, claim.below, polynomial.degree
    if (above.verdict, below.verdict) != ("separable", "inseparable"):
        raise InvalidCertificate("expected a separator, and an overlap at one degree less")
    if above.intercept != below.intercept:
        raise InvalidCertificate("one of the two degrees has an intercept, and the other has none")
    separated = CHECKS[above.kind](above, polynomial_features(polynomial, data))
    overlapping = CHECKS[below.kind](below, polynomial_features(Polynomial(degree - 1), data))
    return (
        f"the least degree that separates is {degree}. At degree {degree}, {separated}. "
        f"At degree {degree - 1}, {overlapping}"
    )


def refuse_long_numbers(certificate: Certificate, data: Data) -> None:
    """Refuse a number that is longer than any proof about this data needs, since it is slow.

    The long numbers of a real proof are determinants. Each row adds about its own length to a
    determinant, and a determinant of k rows comes with about k others that are as long. So the
    longest length L and the sum S of all lengths satisfy L² ≤ c S, where c is a small multiple of
    the length of the data's numbers.
    """
    lengths = _bit_lengths((certificate.claim, certificate.maps))
    longest, total = max(lengths, default=0), sum(lengths)
    if longest <= limits.SHORT_DIGITS * BITS_PER_DIGIT:
        return
    c = _MIN_BITS_WITH_MAPS if certificate.maps else 0
    for row in data.rows() if certificate.classes else ():  # A regression has no labelled rows.
        bits = max(map(abs, row.numerators), default=0).bit_length() + row.denominator.bit_length()
        c = max(c, _ROW_BITS_FACTOR * (bits + _ROW_BITS_SLACK))
        if longest**2 <= c * total:
            break
    if longest**2 > c * total:
        raise InvalidCertificate(
            f"a number has {longest / BITS_PER_DIGIT:,.0f} digits, more than the limit for a "
            "certificate of this size about this data"
        )


def _bit_lengths(evidence: object) -> list[int]:
    """The length in bits of every integer and fraction in the evidence, at any depth."""
    lengths, waiting = [], [evidence]
    while waiting:
        if type(part := waiting.pop()) is Fraction or type(part) is int:
            lengths.append(part.numerator.bit_length() + part.denominator.bit_length())
        elif isinstance(part, tuple | list):
            if set(map(type, part)) != {float}:  # A network can have millions of doubles.
                waiting += part
        elif isinstance(part, dict):
            waiting += part.values()
        elif is_dataclass(part):
            waiting += vars(part).values()
    return lengths
