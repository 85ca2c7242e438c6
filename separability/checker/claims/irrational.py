"""The checks of claims about irrational features, which must hold throughout their enclosures.

The checker chooses its own precision, and doubles it until a claim is confirmed or refuted. An
overlap's weights cannot be exact here; the test shows that exact ones lie near them.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from operator import mul

from separability.checker.arithmetic import require_affordable
from separability.checker.claims.multiclass import ClassesTests, Term, check_classes, integer_scores
from separability.checker.claims.two_class import TwoClassTests, check_two_class, signed_weights
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.maps.network import Ball, integer_layers
from separability.checker.maps.smooth import SMOOTH
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Claim
from separability.evidence.classes import ClassesClaim, MarginClaim, TwoClassClaim
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.network import Network
from separability.support.limits import PRECISION_BITS

_FIRST_BITS = 96
_KEPT_FEATURES = 1 << 21


class _Features:
    """Enclosures of each row's features, in a precision that only rises."""

    def __init__(self, network: Network, columns: int) -> None:
        layers = integer_layers(network, columns)
        first = next(k for k, layer in enumerate(layers) if layer.activation in SMOOTH)
        self._rational, self._irrational = layers[:first], layers[first:]
        self.columns, self.bits = network.widths[-1], _FIRST_BITS
        self.may_be_exact = network.activations[-1] not in SMOOTH
        self._known: dict[int, Ball] = {}

    def last_rational(self, row: Row) -> Row:
        """What the first smooth layer is given."""
        for layer in self._rational:
            row = layer.exactly(row)
        return row

    def identity(self, row: Row) -> tuple[Fraction, ...]:
        """The sums of the first smooth layer. Where they are equal, so are the features."""
        row = self.last_rational(row)
        return tuple(Fraction(top, row.denominator) for top in self._irrational[0].sums(row))

    def ball(self, row: Row) -> Ball:
        if (ball := self._known.get(row.number)) is None:
            ball = Ball(self.last_rational(row), ())
            for layer in self._irrational:
                ball = layer.enclosed(ball, self.bits)
            if len(self._known) * self.columns < _KEPT_FEATURES:
                self._known[row.number] = ball
        return ball

    def require(self, test: Callable[[], bool | None], fault: str) -> None:
        """Raise the precision while the test gives None, and refuse the claim unless it holds."""
        while (holds := test()) is None and self.bits < 2 * PRECISION_BITS:
            self.bits, self._known = 2 * self.bits, {}
        if not holds:
            unsure = f", as far as {self.bits:,} bits of the features show" * (holds is None)
            raise InvalidCertificate(fault + unsure)


def check_irrational(claim: Claim, network: Network, data: LabelledRows) -> str:
    """Check a claim about the features that a network with a smooth layer gives these rows."""
    features = _Features(network, data.columns)
    two = TwoClassTests(
        partial(_check_separator, features),
        partial(_check_overlap, features),
        partial(_check_upper_end, features),
    )
    if isinstance(claim, TwoClassClaim):
        proved = check_two_class(claim, data, two)
    elif isinstance(claim, ClassesClaim):
        several = ClassesTests(
            partial(_check_scores, features), partial(_check_conflict, features), two
        )
        proved = check_classes(claim, data, several)
    else:
        raise InvalidCertificate("this claim needs exact features, and a smooth network has none")
    return f"{proved}, by enclosures of the true features to {features.bits:,} bits"


def _check_separator(
    features: _Features, hyperplane: Hyperplane, data: LabelledRows, margin: Fraction
) -> int:
    zero = Hyperplane((Fraction(0),) * features.columns, Fraction(0))
    return _check_leads(features, (zero, hyperplane), data, margin)


def _check_scores(features: _Features, scores: Sequence[Hyperplane], held: HeldRows) -> None:
    _check_leads(features, scores, held.all(), Fraction(0))


def _check_leads(
    features: _Features, scores: Sequence[Hyperplane], data: LabelledRows, distance: Fraction
) -> int:
    """Confirm that each row is this far on its side of each boundary of its class. Count them."""
    planes = integer_scores(scores, data.class_count, features.columns)

    def clears(row: Row, own: list[int], rival: list[int]) -> bool | None:
        *normal, offset = (a - b for a, b in zip(own, rival, strict=True))
        ball = features.ball(row)
        height = ball.centre.dot(normal) + offset * ball.centre.denominator
        needed = distance and (distance * ball.centre.denominator) ** 2 * sum(x * x for x in normal)
        low, high = height - ball.spread(normal), height + ball.spread(normal)
        if low > 0 and low * low >= needed:
            return True
        return None if high > 0 and high * high >= needed else False

    sizes: Counter[int] = Counter()
    fault = "is not strictly on its side" + " by the margin's lower end" * (distance > 0)
    for code, row in data.rows():
        sizes[code] += 1
        for rival in planes[:code] + planes[code + 1 :]:
            test = partial(clears, row, planes[code], rival)
            features.require(test, f"{row_name(row.number)} {fault}")
    if len(sizes) < data.class_count:
        raise InvalidCertificate("a class has no rows")
    return sizes.total()


def _equations(
    features: _Features, rows: Sequence[Row]
) -> tuple[list[list[int]], list[list[int]], int]:
    """Centres and radii of each feature on these rows, and their denominator."""
    balls = list(map(features.ball, rows))
    common = math.lcm(*{ball.centre.denominator for ball in balls})
    factors = [common // ball.centre.denominator for ball in balls]
    centres, radii = (
        [
            [x * f for x, f in zip(column, factors, strict=True)]
            for column in zip(*part, strict=True)
        ]
        for part in ([ball.centre.numerators for ball in balls], [ball.radii for ball in balls])
    )
    return centres, radii, common


def _check_upper_end(
    features: _Features, margin: MarginClaim, data: LabelledRows, intercept: bool
) -> None:
    rows, signed, total = signed_weights(margin.hull_points, data, intercept)
    weights = list(map(abs, signed))

    def near() -> bool | None:
        centres, radii, common = _equations(features, rows)
        gaps = [(abs(dot(signed, c)), dot(weights, r)) for c, r in zip(centres, radii, strict=True)]
        reach = margin.upper * common * total * (2 if intercept else 1)
        if sum(max(gap - spread, 0) ** 2 for gap, spread in gaps) > reach**2:
            return False
        return sum((gap + spread) ** 2 for gap, spread in gaps) <= reach**2 or None

    features.require(near, "the hull points are too far apart for the margin's upper end")


def _check_overlap(
    features: _Features, points: HullPoints, data: LabelledRows, intercept: bool
) -> None:
    rows, signed, _ = signed_weights(points, data, intercept)
    pairs = zip(rows, signed, strict=True)
    terms = [Term(row, int(w > 0), int(w < 0), abs(w)) for row, w in pairs if w]
    _check_conflict(features, terms, intercept)


def _check_conflict(features: _Features, terms: list[Term], intercept: bool) -> None:
    """Confirm that positive weights on the differences of scores cancel, whatever the scores."""
    rows, weights = [term.row for term in terms], [term.weight for term in terms]
    totals: Counter[object] = Counter()
    for row, own, rival, weight in terms:
        identity = features.identity(row)
        totals[own, identity] += weight
        totals[rival, identity] -= weight
    if not any(totals.values()):
        return
    # The equations of all classes sum to zero, so those of one follow from the others.
    classes = sorted({code for term in terms for code in (term.own, term.rival)})[:-1]
    factors = [[(term.own == code) - (term.rival == code) for term in terms] for code in classes]

    def cancels() -> bool | None:
        centres, radii, _ = _equations(features, rows)
        columns = [([1] * len(terms), [0] * len(terms))] * intercept
        for centre, radius in zip(centres, radii, strict=True):
            if any(radius) or len({*centre, *([] if intercept else [0])}) > 1:
                columns.append((centre, radius))
        system = [
            (
                [f * x for f, x in zip(own, c, strict=True)],
                [abs(f) * x for f, x in zip(own, r, strict=True)],
            )
            for own in factors
            for c, r in columns
        ]
        system = [(c, r) for c, r in system if any(c) or any(r)]
        if not any(any(r) or dot(c, weights) for c, r in system):
            return True
        if len(system) + 1 != len(terms):
            # More bits may show that a ReLU or a step is exactly constant on these rows.
            return None if len(system) >= len(terms) and features.may_be_exact else False
        require_affordable(len(terms) ** 2, features.bits)
        return has_positive_solution(
            [c for c, _ in system], [r for _, r in system], weights, features.bits
        )

    features.require(cancels, "no exact weights near the given ones make the rows cancel")


Matrix = Sequence[Sequence[int]]


def has_positive_solution(
    centres: Matrix, radii: Matrix, guess: Sequence[int], bits: int
) -> bool | None:
    """Whether each (k - 1, k) matrix A within the radii has A u = 0 for some u > 0 near the guess.

    None means that the radii are too wide, or the bits too few, to say. docs/proofs/networks.md
    has the proof: with the equation Σ u = Σ x added, and any R, it is enough that
    `|R A x| + |I - R A| x < x` for the positive guess x.
    """
    size = len(guess)
    # R is in units of 2^-bits, so each equation is brought to one size first.
    longest = max(abs(entry).bit_length() for row in centres for entry in row) if centres else 0
    shifts = [longest - max(map(abs, row)).bit_length() for row in centres]
    system = [[entry << shift for entry in row] for row, shift in zip(centres, shifts, strict=True)]
    residuals = [*(dot(row, guess) for row in system), 0]
    spreads = [*(dot(row, guess) << shift for row, shift in zip(radii, shifts, strict=True)), 0]
    system.append([1 << longest] * size)
    inverse = _inverse([[(entry << bits) >> longest for entry in row] for row in system], bits)
    if inverse is None:
        return None
    one, columns = 1 << bits + longest, list(zip(*system, strict=True))
    for i, row in enumerate(inverse):
        defects = [abs(dot(row, column) - one * (i == j)) for j, column in enumerate(columns)]
        unknown = dot(defects, guess) + 2 * dot([abs(entry) for entry in row], spreads)
        if unknown + abs(dot(row, residuals)) >= one * guess[i]:
            return False if 16 * unknown < one * guess[i] else None
    return True


def dot(left: Sequence[int], right: Sequence[int]) -> int:
    return sum(map(mul, left, right))


def _inverse(matrix: list[list[int]], bits: int) -> list[list[int]] | None:
    """Gauss-Jordan elimination in units of 2^-bits. The test does not rest on its accuracy."""
    size = len(matrix)
    rows = [row + [(i == j) << bits for j in range(size)] for i, row in enumerate(matrix)]
    for k in range(size):
        # Finished columns are dropped, so the pivot is always in the first.
        best = max(range(k, size), key=lambda i: abs(rows[i][0]))
        rows[k], rows[best] = rows[best], rows[k]
        if not (pivot := rows[k][0]):
            return None
        top = [(entry << bits) // pivot for entry in rows[k][1:]]
        for i, (factor, *rest) in enumerate(rows):
            rows[i] = [x - (factor * t >> bits) for x, t in zip(rest, top, strict=True)]
        rows[k] = top
    return rows
