"""The check that a degree is the least at which a polynomial separates."""

from collections.abc import Sequence

from separability.checker.claims import CHECKS
from separability.checker.dataset import LabelledRows
from separability.checker.maps.polynomial import polynomial_features
from separability.errors import InvalidCertificate
from separability.evidence.maps import FeatureMap
from separability.evidence.polynomial import LeastDegreeClaim, Polynomial


def check_least_degree(
    claim: LeastDegreeClaim, maps: Sequence[FeatureMap], data: LabelledRows
) -> str:
    """`data` is before the maps. Whatever a lower degree separates, a higher one does too."""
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
