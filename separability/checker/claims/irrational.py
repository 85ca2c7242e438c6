"""The checks of claims about irrational features, which must hold throughout their enclosures.

The checker chooses its own precision, and doubles it until a claim is confirmed or refuted. An
overlap's weights cannot be exact here; the test shows that exact ones lie near them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from separability.checker.arithmetic import common_denominator, require_affordable
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.intervals import has_positive_solution
from separability.checker.maps.network import Ball, integer_layers
from separability.checker.maps.smooth import SMOOTH
from separability.checker.readers import Row
from separability.errors import InvalidCertificate
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.kinds import Claim
from separability.evidence.multiclass import ClassesClaim, KeslerMultipliers
from separability.evidence.network import PRECISION_BITS, Network
from separability.evidence.two_class import MarginClaim, TwoClassClaim, margin_text

_FIRST_BITS = 96
_KEPT_FEATURES = 1 << 21

Term = tuple[Row, int, int]
"""A row, its class, and a rival class that it is to score above."""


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
        """Rows with one identity have equal features."""
        row = self.last_rational(row)
        entries = row.dense(len(self._irrational[0].weights[0]))
        return tuple(Fraction(entry, row.denominator) for entry in entries)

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
    if isinstance(claim, TwoClassClaim):
        proved = _check_two_class(claim, features, data)
    elif isinstance(claim, ClassesClaim):
        proved = _check_classes(claim, features, data)
    else:
        raise InvalidCertificate("this claim needs exact features, and a smooth network has none")
    origin = "" if claim.intercept else "through the origin, "
    return f"{origin}{proved}, by enclosures of the true features to {features.bits:,} bits"


def _check_two_class(claim: TwoClassClaim, features: _Features, data: LabelledRows) -> str:
    if data.class_count != 2:
        raise InvalidCertificate(f"expected two classes, found {data.class_count}")
    if isinstance(claim.evidence, HullPoints):
        if claim.margin is not None:
            raise InvalidCertificate("an overlap has no margin")
        terms = _hull_terms(claim.evidence, data, claim.intercept)
        _check_multipliers(terms, claim.evidence.weights, features, claim.intercept)
        return f"no hyperplane separates {len(terms):,} of the rows"
    zero = Hyperplane((Fraction(0),) * features.columns, Fraction(0))
    lower = Fraction(0) if claim.margin is None else claim.margin.lower
    count = _check_scores((zero, claim.evidence), lower, features, data, claim.intercept)
    proved = f"all {count:,} rows are strictly on their side of the hyperplane"
    if claim.margin is None:
        return proved
    _check_upper_end(claim.margin, features, data, claim.intercept)
    return f"{proved}, and the maximum margin is {margin_text(lower, claim.margin.upper)}"


def _check_classes(claim: ClassesClaim, features: _Features, data: LabelledRows) -> str:
    classes, held = range(data.class_count), HeldRows(data)
    pairs = [held.versus(high, low) for low, high in itertools.combinations(classes, 2)]
    implied = not claim.pairs and claim.verdict == "separable"
    questions = [*map(held.versus, classes), *([] if implied else pairs)]
    claims = (*claim.one_vs_rest, *claim.pairs)
    if len(claim.one_vs_rest) != len(classes) or len(claims) != len(questions):
        raise InvalidCertificate(
            f"expected a claim for each pair and each of {len(classes)} classes"
        )
    if any(each.intercept != claim.intercept for each in claims):
        raise InvalidCertificate("some comparisons have an intercept, and some have none")
    if isinstance(joint := claim.joint, KeslerMultipliers):
        if len(joint.rows) != len(joint.rivals) or not set(joint.rivals) <= set(classes):
            raise InvalidCertificate("expected a class as the rival of each row")
        chosen = zip(held.all().select(joint.rows), joint.rivals, strict=True)
        terms = [(row, code, rival) for (code, row), rival in chosen]
        _check_multipliers(terms, joint.weights, features, claim.intercept)
        proved = f"no linear classifier gets {len(set(joint.rows)):,} of the rows right"
    else:
        count = _check_scores(joint, Fraction(0), features, held.all(), claim.intercept)
        proved = f"one linear classifier gets all {count:,} rows right"
    for each, question in zip(claims, questions, strict=True):
        _check_two_class(each, features, question)
    apart, alone = (
        sum(each.verdict == "separable" for each in some)
        for some in (claim.pairs, claim.one_vs_rest)
    )
    return (
        f"{proved}; exactly {len(pairs) if implied else apart} of the {len(pairs)} pairs are "
        f"separable, and {alone} of the {len(classes)} classes from the rest"
    )


def _check_scores(
    scores: Sequence[Hyperplane],
    distance: Fraction,
    features: _Features,
    data: LabelledRows,
    intercept: bool,
) -> int:
    """Confirm that each row is this far on its side of each boundary of its class."""
    if [len(score.normal) for score in scores] != [features.columns] * data.class_count:
        raise InvalidCertificate(f"expected normals of {features.columns} numbers, for each class")
    if distance < 0 or (not intercept and any(score.offset for score in scores)):
        raise InvalidCertificate("a margin is negative, or a hyperplane misses the origin")
    numbers, _ = common_denominator(x for score in scores for x in (*score.normal, score.offset))
    width = features.columns + 1
    planes = [numbers[start : start + width] for start in range(0, len(numbers), width)]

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


def _hull_terms(points: HullPoints, data: LabelledRows, intercept: bool) -> list[Term]:
    if not len(points.weights) == len(points.rows) == len(set(points.rows)):
        raise InvalidCertificate("expected different rows, and a weight for each")
    terms = [(row, code, 1 - code) for code, row in data.select(points.rows)]
    weights, common = common_denominator(points.weights)
    sums = [sum(w for w, term in zip(weights, terms, strict=True) if term[1] == c) for c in (0, 1)]
    if min(weights, default=0) < 0 or set(sums if intercept else [sum(sums)]) != {common}:
        raise InvalidCertificate("the weights of a hull point are negative, or do not sum to 1")
    return terms


def _equations(
    terms: list[Term], features: _Features
) -> tuple[list[list[int]], list[list[int]], int]:
    """Centres and radii of each feature on the terms' rows, and their denominator."""
    balls = [features.ball(row) for row, _, _ in terms]
    common = math.lcm(*{ball.centre.denominator for ball in balls})
    factors = [common // ball.centre.denominator for ball in balls]
    centres, radii = (
        [
            [x * f for x, f in zip(column, factors, strict=True)]
            for column in zip(*rows, strict=True)
        ]
        for rows in ([ball.centre.numerators for ball in balls], [ball.radii for ball in balls])
    )
    return centres, radii, common


def _check_upper_end(
    margin: MarginClaim, features: _Features, data: LabelledRows, intercept: bool
) -> None:
    terms = _hull_terms(margin.hull_points, data, intercept)
    weights, total = common_denominator(margin.hull_points.weights)
    signed = [
        weight if code else -weight for weight, (_, code, _) in zip(weights, terms, strict=True)
    ]

    def near() -> bool | None:
        centres, radii, common = _equations(terms, features)
        gaps = [
            (abs(_dot(signed, c)), _dot(weights, r)) for c, r in zip(centres, radii, strict=True)
        ]
        reach = margin.upper * common * total * (2 if intercept else 1)
        if reach < 0 or sum(max(gap - spread, 0) ** 2 for gap, spread in gaps) > reach**2:
            return False
        return sum((gap + spread) ** 2 for gap, spread in gaps) <= reach**2 or None

    features.require(near, "the hull points are too far apart for the margin's upper end")


def _check_multipliers(
    terms: list[Term], multipliers: Sequence[Fraction], features: _Features, intercept: bool
) -> None:
    """Confirm that positive weights on the differences of scores cancel, whatever the scores."""
    weights, _ = common_denominator(multipliers)
    if not 0 < len(terms) == len(weights) or min(weights) <= 0 or any(a == b for _, a, b in terms):
        raise InvalidCertificate("expected rows, each with a positive weight and a rival class")
    totals: Counter[object] = Counter()
    for (row, own, rival), weight in zip(terms, weights, strict=True):
        totals[own, features.identity(row)] += weight
        totals[rival, features.identity(row)] -= weight
    if not any(totals.values()):
        return
    # The equations of all classes sum to zero, so those of one follow from the others.
    classes = sorted({code for _, *pair in terms for code in pair})[:-1]
    factors = [[(own == code) - (rival == code) for _, own, rival in terms] for code in classes]

    def cancels() -> bool | None:
        centres, radii, _ = _equations(terms, features)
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
        if not any(any(r) or _dot(c, weights) for c, r in system):
            return True
        if len(system) + 1 != len(terms):
            # More bits may show that a ReLU or a step is exactly constant on these rows.
            return None if len(system) >= len(terms) and features.may_be_exact else False
        require_affordable(len(terms) ** 2, features.bits)
        return has_positive_solution(
            [c for c, _ in system], [r for _, r in system], weights, features.bits
        )

    features.require(cancels, "no exact weights near the given ones make the rows cancel")


def _dot(left: Sequence[int], right: Sequence[int]) -> int:
    return sum(a * b for a, b in zip(left, right, strict=True))
