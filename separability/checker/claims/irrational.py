"""The checks of claims about the features of a smooth network, which are irrational.

Each feature is enclosed in an interval, and a claim must hold for all values in the intervals. The
checker chooses its own precision, and doubles it until the claim is confirmed or refuted. The true
weights of an overlap are irrational too, so Krawczyk's test shows that they are near those given.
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

Matrix = Sequence[Sequence[int]]

_FIRST_BITS = 96
_MAX_CACHED_FEATURES = 1 << 21


class _Features:
    """Enclosures of each row's features. Once their precision is raised, it stays raised."""

    def __init__(self, network: Network, columns: int) -> None:
        layers = integer_layers(network, columns)
        first = next(k for k, layer in enumerate(layers) if layer.activation in SMOOTH)
        self._rational, self._irrational = layers[:first], layers[first:]
        self.columns, self.bits = network.widths[-1], _FIRST_BITS
        self.may_be_exact = network.activations[-1] not in SMOOTH
        self._known: dict[int, Ball] = {}

    def last_rational(self, row: Row) -> Row:
        """The exact input of the first smooth layer, for this row of the data."""
        for layer in self._rational:
            row = layer.exactly(row)
        return row

    def identity(self, row: Row) -> tuple[Fraction, ...]:
        """W x + b in the first smooth layer. Rows that agree in this have equal features."""
        row = self.last_rational(row)
        return tuple(Fraction(top, row.denominator) for top in self._irrational[0].sums(row))

    def ball(self, row: Row) -> Ball:
        """An enclosure of this row's features, at the current precision."""
        if (ball := self._known.get(row.number)) is None:
            ball = Ball(self.last_rational(row), ())
            for layer in self._irrational:
                ball = layer.enclosed(ball, self.bits)
            if len(self._known) * self.columns < _MAX_CACHED_FEATURES:
                self._known[row.number] = ball
        return ball

    def require(self, test: Callable[[], bool | None], fault: str) -> None:
        """Refuse the claim, with the message `fault`, unless the test returns True.

        A test returns None if the enclosures are too wide. It is then run with twice the bits.
        """
        while (holds := test()) is None and self.bits < 2 * PRECISION_BITS:
            self.bits, self._known = 2 * self.bits, {}
        if holds is None:
            raise InvalidCertificate(f"{fault}, as far as {self.bits:,} bits of the features show")
        if not holds:
            raise InvalidCertificate(fault)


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
    """A separator is the score of the positive class, if the negative class scores zero."""
    zero = Hyperplane((Fraction(0),) * features.columns, Fraction(0))
    return _check_own_score_wins(features, (zero, hyperplane), data, margin)


def _check_scores(features: _Features, scores: Sequence[Hyperplane], held: HeldRows) -> None:
    _check_own_score_wins(features, scores, held.all(), Fraction(0))


def _check_own_score_wins(
    features: _Features, scores: Sequence[Hyperplane], data: LabelledRows, distance: Fraction
) -> int:
    """Confirm that every row scores most for its own class, and return the number of rows.

    Each row must also be at least `distance` from every hyperplane on which its class ties.
    """
    planes = integer_scores(scores, data.class_count, features.columns)

    def wins(row: Row, own: list[int], rival: list[int]) -> bool | None:
        *normal, offset = (a - b for a, b in zip(own, rival, strict=True))
        ball = features.ball(row)
        height = ball.centre.dot(normal) + offset * ball.centre.denominator
        needed = distance and (distance * ball.centre.denominator) ** 2 * sum(x * x for x in normal)
        low, high = height - ball.spread(normal), height + ball.spread(normal)
        if low > 0 and low * low >= needed:
            return True
        return None if high > 0 and high * high >= needed else False

    sizes: Counter[int] = Counter()
    fault = "is not strictly on its side"
    if distance > 0:
        fault += " by the margin's lower end"
    for code, row in data.rows():
        sizes[code] += 1
        for rival in planes[:code] + planes[code + 1 :]:
            test = partial(wins, row, planes[code], rival)
            features.require(test, f"{row_name(row.number)} {fault}")
    if len(sizes) < data.class_count:
        raise InvalidCertificate("a class has no rows")
    return sizes.total()


def _feature_columns(
    features: _Features, rows: Sequence[Row]
) -> tuple[list[list[int]], list[list[int]], int]:
    """For each feature, its centres and its radii on these rows; and their common denominator."""
    balls = list(map(features.ball, rows))
    common = math.lcm(*{ball.centre.denominator for ball in balls})
    factors = [common // ball.centre.denominator for ball in balls]

    def scaled_columns(by_row: Matrix) -> list[list[int]]:
        return [list(map(mul, column, factors)) for column in zip(*by_row, strict=True)]

    centres = scaled_columns([ball.centre.numerators for ball in balls])
    return centres, scaled_columns([ball.radii for ball in balls]), common


def _check_upper_end(
    features: _Features, margin: MarginClaim, data: LabelledRows, intercept: bool
) -> None:
    """Confirm that the hull points are near enough for the margin's upper end."""
    rows, signed, total = signed_weights(margin.hull_points, data, intercept)
    weights = list(map(abs, signed))

    def near() -> bool | None:
        centres, radii, common = _feature_columns(features, rows)
        gaps = [(abs(dot(signed, c)), dot(weights, r)) for c, r in zip(centres, radii, strict=True)]
        max_gap = margin.upper * common * total * (2 if intercept else 1)
        if sum(max(gap - spread, 0) ** 2 for gap, spread in gaps) > max_gap**2:
            return False
        if sum((gap + spread) ** 2 for gap, spread in gaps) <= max_gap**2:
            return True
        return None

    features.require(near, "the hull points are too far apart for the margin's upper end")


def _check_overlap(
    features: _Features, points: HullPoints, data: LabelledRows, intercept: bool
) -> None:
    """An overlap is a conflict between the scores of two classes."""
    rows, signed, _ = signed_weights(points, data, intercept)
    pairs = zip(rows, signed, strict=True)
    terms = [Term(row, int(w > 0), int(w < 0), abs(w)) for row, w in pairs if w]
    _check_conflict(features, terms, intercept)


def _check_conflict(features: _Features, terms: list[Term], intercept: bool) -> None:
    """Confirm that positive weights on the differences of scores cancel, whatever the scores."""
    rows, weights = [term.row for term in terms], [term.weight for term in terms]
    # If the weights cancel among rows with equal features, no enclosure is needed.
    totals: Counter[object] = Counter()
    for row, own, rival, weight in terms:
        identity = features.identity(row)
        totals[own, identity] += weight
        totals[rival, identity] -= weight
    if not any(totals.values()):
        return
    # The equations of all classes sum to zero, so those of one follow from the others.
    classes = sorted({code for term in terms for code in (term.own, term.rival)})[:-1]
    signs_by_class = [
        [(term.own == code) - (term.rival == code) for term in terms] for code in classes
    ]

    def cancels() -> bool | None:
        centres, radii, _ = _feature_columns(features, rows)
        columns = [([1] * len(terms), [0] * len(terms))] if intercept else []
        for centre, radius in zip(centres, radii, strict=True):
            # An exact feature adds no equation if it is zero, or a multiple of the intercept.
            is_redundant = len(set(centre)) <= 1 if intercept else not any(centre)
            if any(radius) or not is_redundant:
                columns.append((centre, radius))
        # There is one equation, of centres c and radii r, for each class and each column.
        system = []
        for signs in signs_by_class:
            for centre, radius in columns:
                c, r = list(map(mul, signs, centre)), list(map(mul, map(abs, signs), radius))
                if any(c) or any(r):
                    system.append((c, r))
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


def has_positive_solution(
    centres: Matrix, radii: Matrix, guess: Sequence[int], bits: int
) -> bool | None:
    """Krawczyk's test: whether A u = 0 has a solution u > 0 near the positive guess x.

    The answer is for every matrix A of shape (k - 1, k) within `radii` of `centres`. None means
    that the radii are too wide, or the bits too few, to say.

    With the equation Σ u = Σ x added, it is enough that `|R A x| + |I - R A| x < x` for some matrix
    R, for which an approximate inverse is used. docs/proofs/networks.md has the proof.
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
        uncertainty = dot(defects, guess) + 2 * dot([abs(entry) for entry in row], spreads)
        if uncertainty + abs(dot(row, residuals)) >= one * guess[i]:
            return False if 16 * uncertainty < one * guess[i] else None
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
