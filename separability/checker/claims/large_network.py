"""The checks of claims about a large rational network, with few of its features computed exactly.

An overlap or the upper end of a margin needs only its own rows. A separator needs only the rows
that `maps/screen.py` cannot clear. Those rows get the same exact tests as rows of data.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice, permutations, repeat
from operator import sub

from separability.checker.claims import multiclass, two_class
from separability.checker.dataset import HeldRows, LabelledRows, row_name
from separability.checker.maps.network import ExactFeatures, is_worth_numpy
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Claim
from separability.evidence.classes import ClassesClaim, MarginClaim, TwoClassClaim
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.network import Network

_MAX_COUNTED_ROWS = 10_000


def is_screened(claim: Claim, network: Network, data: LabelledRows) -> bool:
    """Whether `check_screened` covers this claim, and is quicker than computing every feature."""
    if isinstance(claim, ClassesClaim):
        comparisons = [*claim.pairs, *claim.one_vs_rest]
    elif isinstance(claim, TwoClassClaim):
        comparisons = [claim]
    else:
        return False
    if any(each.hinge_loss is not None for each in comparisons):
        return False
    counts = enumerate(islice(data.rows(), _MAX_COUNTED_ROWS), 1)
    size = sum(len(biases) * len(weights[0]) for weights, biases in network.layers)
    return any(is_worth_numpy(count * size) for count, _ in counts)


def check_screened(claim: Claim, network: Network, data: LabelledRows) -> str:
    """Check a claim about the features that a rational network gives these rows."""
    tests = _Tests(network, data.columns, several=isinstance(claim, ClassesClaim))
    two = two_class.TwoClassTests(tests.separator, tests.overlap, tests.upper_end)
    if isinstance(claim, TwoClassClaim):
        return two_class.check_two_class(claim, data, two)
    several = multiclass.ClassesTests(tests.scores, tests.conflict, two)
    return multiclass.check_classes(claim, data, several)  # type: ignore[arg-type]


class _Tests:
    """The test of each kind of evidence. Each takes rows of the data, and not their features."""

    def __init__(self, network: Network, columns: int, several: bool) -> None:
        from separability.checker.maps.screen import Screen  # This loads NumPy.

        self._exact = ExactFeatures(network, columns, keep=True)
        self._screen = Screen(self._exact.layers, keep=several)

    def separator(self, hyperplane: Hyperplane, data: LabelledRows, margin: Fraction) -> int:
        features = self._exact.of(data)
        plane = two_class.integer_plane(hyperplane, features.columns)
        sizes: Counter[int] = Counter()
        doubtful = set()
        for code, row, is_cleared in self._screen.test(plane, margin, data.rows()):
            sizes[code] += 1
            if not is_cleared:
                doubtful.add(row.number)
        if doubtful:
            two_class.check_sides(plane, features.rows(doubtful), margin)
        return two_class.count_both_classes(sizes)

    def overlap(self, points: HullPoints, data: LabelledRows, intercept: bool) -> None:
        two_class.check_overlap(points, self._exact.of(data), intercept)

    def upper_end(self, margin: MarginClaim, data: LabelledRows, intercept: bool) -> None:
        two_class.check_upper_end(margin, self._exact.of(data), intercept)

    def scores(self, scores: Sequence[Hyperplane], held: HeldRows) -> None:
        features = self._exact.of(held.all())
        planes = multiclass.integer_scores(scores, features.class_count, features.columns)
        for code, rival in permutations(range(len(planes)), 2):
            *normal, offset = plane = list(map(sub, planes[code], planes[rival]))
            tested = self._screen.test(plane, Fraction(0), zip(repeat(1), held.by_class[code]))
            doubtful = [row.number for _, row, is_cleared in tested if not is_cleared]
            for _, row in features.rows(doubtful):
                if row.dot(normal) + offset * row.denominator <= 0:
                    name = row_name(row.number)
                    raise InvalidCertificate(f"{name} does not score most for its class")

    def conflict(self, terms: list[multiclass.Term], intercept: bool) -> None:
        outputs = self._exact.outputs((term.own, term.row) for term in terms)
        mapped = [term._replace(row=row) for term, (_, row) in zip(terms, outputs, strict=True)]
        multiclass.check_conflict(mapped, intercept)
