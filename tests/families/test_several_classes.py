"""One classifier for all classes, against brute force; and forgeries of its certificate."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from tests.diagnosis import oracle
from tests.diagnosis.oracle import confirm, stored

BANDS = [[1], [0], [3], [4], [9], [7]], [0, 0, 1, 1, 2, 2]
# Three blades of a pinwheel: any two are apart, but their three boundaries cannot meet in a point.
PINWHEEL = [[1, 0], [20, 0], [9, 1], [-10, 20], [0, 9], [0, -10]], [0, 0, 1, 1, 2, 2]


def demands(X, y):
    return [
        [((k == own) - (k == rival)) * x for k in (0, 1) for x in (*row, 1)]
        for row, own in zip(X, y, strict=True)
        for rival in {0, 1, 2} - {own}
    ]


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_all_three_answers_match_brute_force(form):
    rng, seen = Random(0), set()
    for _ in range(40):
        y = [0, 1, 2, *rng.choices(range(3), k=rng.randint(0, 2))]
        X = [[rng.randint(-2, 2), rng.randint(0, 2)] for _ in y]
        result = sep.verify(data := form(np.array(X)), y)
        assert (result.verdict == "separable") == oracle.feasible(demands(X, y))
        for each in result.pairs + result.one_vs_rest:
            rows = oracle.signed(X, [label == each.positive for label in y], True)
            if each.negative is not None:
                rows = [
                    r for r, c in zip(rows, y, strict=True) if c in (each.positive, each.negative)
                ]
            assert (each.verdict == "separable") == oracle.feasible(rows)
        confirm(stored(result), data, y)
        seen.add(result.verdict)
    assert seen == {"separable", "inseparable"}


def test_separable_pairs_do_not_make_one_classifier():
    result = sep.verify(*PINWHEEL)
    assert [pair.verdict for pair in result.pairs] == ["separable"] * 3
    assert result.verdict == "inseparable"
    confirm(stored(result), *PINWHEEL)


@pytest.mark.parametrize("unit", [1, Fraction(1, 10**40), 10**400])
def test_a_middle_class_needs_no_plane_of_its_own(unit):
    X, y = [[1 + x * unit] for (x,) in BANDS[0]], BANDS[1]
    result = sep.verify(X, y)
    assert (result.verdict, result.one_vs_rest[1].verdict) == ("separable", "inseparable")
    confirm(stored(result), X, y)


@pytest.mark.parametrize(
    ("data", "forge", "message"),
    [
        (BANDS, lambda c: c["scores"].reverse(), "does not score most"),
        (BANDS, lambda c: c.update(scores=c["scores"][:1] * 3), "does not score most"),
        (BANDS, lambda c: c["scores"].pop(), "3 scores"),
        (BANDS, lambda c: c["pairs"].pop(), "every pair"),
        (BANDS, lambda c: c["one_vs_rest"].reverse(), "class 0 against the rest"),
        (BANDS, lambda c: c["pairs"][0].update(verdict="inseparable"), "not the one"),
        (PINWHEEL, lambda c: c["conflict"]["weights"].__setitem__(0, "977"), "do not cancel"),
        (PINWHEEL, lambda c: c["conflict"].update(rows=[0], rivals=[0], weights=["1"]), "rival"),
        (PINWHEEL, lambda c: c["conflict"].update(rows=[0], rivals=[1], weights=["0"]), "positive"),
        (PINWHEEL, lambda c: c["conflict"].update(rows=[], rivals=[], weights=[]), "needs rows"),
    ],
)
def test_forgery_is_refused(data, forge, message):
    forge(fields := stored(sep.verify(*data)))
    with pytest.raises(sep.InvalidCertificate, match=message):
        confirm(fields, *data)
