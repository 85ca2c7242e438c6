"""The check of both ends of the least hinge loss. docs/proofs/hinge.md has the argument."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from separability.checker.arithmetic import common_denominator, product_with, weighted_sum
from separability.checker.dataset import LabelledRows, row_name
from separability.errors import InvalidCertificate
from separability.evidence.classes import HingeLossClaim, margin_text
from separability.evidence.geometry import BalancedShares, Hyperplane


def check_hinge_loss(claim: HingeLossClaim, data: LabelledRows, intercept: bool) -> str:
    """Confirm the bracket, and say what is proved."""
    if claim.hyperplane.offset and not intercept:
        raise InvalidCertificate("the hinge loss's hyperplane does not pass through the origin")
    loss, sizes = _loss(claim.hyperplane, data)
    if loss > claim.upper:
        raise InvalidCertificate("the hyperplane's hinge loss is more than the upper end")
    if _balanced_weight(claim.balance, data, sizes, intercept) < claim.lower:
        raise InvalidCertificate("the balanced shares weigh less than the hinge loss's lower end")
    return f"the least hinge loss is {margin_text(claim.lower, claim.upper)}"


def _loss(hyperplane: Hyperplane, data: LabelledRows) -> tuple[Fraction, list[int]]:
    """The hyperplane's hinge loss, and the number of observations in each class."""
    if len(hyperplane.normal) != data.columns:
        raise InvalidCertificate(
            f"expected a normal of {data.columns} numbers for the hinge loss, "
            f"found {len(hyperplane.normal)}"
        )
    (*normal, offset), unit = common_denominator([*hyperplane.normal, hyperplane.offset])
    sizes, product = [0, 0], product_with(normal)
    sums: Counter[tuple[int, int]] = Counter()  # by the rows' class and denominator
    for code, row in data.rows():
        sizes[code] += row.count
        value = product(row) + offset * row.denominator
        shortfall = unit * row.denominator - (value if code else -value)
        sums[code, row.denominator] += row.count * max(shortfall, 0)
    if 0 in sizes:
        raise InvalidCertificate("one of the two classes has no rows")
    parts = (Fraction(total, bottom * sizes[code]) for (code, bottom), total in sums.items())
    return sum(parts, Fraction(0)) / (2 * unit), sizes


def _balanced_weight(
    balance: BalancedShares, data: LabelledRows, sizes: Sequence[int], intercept: bool
) -> Fraction:
    """Confirm that the shares balance, and return their weight once the largest is scaled to 1."""
    numbers, whole = (*balance.whole_rows, *balance.rows), len(balance.whole_rows)
    if len(balance.rows) != len(balance.shares):
        raise InvalidCertificate("expected one share for each row that is not listed as whole")
    if len(set(numbers)) != len(numbers):
        raise InvalidCertificate("a row is listed twice")
    shares, unit = common_denominator(balance.shares)
    for number, share in zip(balance.rows, shares, strict=True):
        if share < 0:
            raise InvalidCertificate(f"{row_name(number)} has a negative share")
    chosen = data.select(numbers)
    rows = [row for _, row in chosen]
    # These are the rows' weights in the loss, with their signs, times 2 sizes[0] sizes[1].
    weights = [row.count * (sizes[0] if code else -sizes[1]) for code, row in chosen]
    # The whole rows are summed apart, since the other rows' weights can be very long.
    full, partial = weights[:whole], [w * s for w, s in zip(weights[whole:], shares, strict=True)]
    first, first_bottom = weighted_sum(rows[:whole], full)
    second, second_bottom = weighted_sum(rows[whole:], partial)
    for column in sorted(first.keys() | second.keys()):
        if first.get(column, 0) * unit * second_bottom + second.get(column, 0) * first_bottom:
            raise InvalidCertificate(
                f"the shares of the two classes differ in feature {column + 1}"
            )
    if intercept and unit * sum(full) + sum(partial):
        raise InvalidCertificate("the shares of the two classes differ in weight")
    total = unit * sum(map(abs, full)) + sum(map(abs, partial))
    largest = max([unit if whole else 1, *shares])
    return Fraction(total, 2 * sizes[0] * sizes[1] * largest)
