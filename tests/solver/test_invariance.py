"""What must not change a verdict: rearranging the data, and an engine that lies."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from separability.solver.propose.proposal import Proposal
from tests.solver.support import checked_margin, checked_verdict, dot

NUDGES = [0, 0, 0, Fraction(1, 10**30), -Fraction(1, 10**30), Fraction(1, 10)]


@st.composite
def problems(draw):
    """Lattice points, full of ties, some nudged by less than a double can see."""
    columns = draw(st.integers(1, 4))
    entry = st.builds(lambda a, b: a + Fraction(b), st.integers(-2, 2), st.sampled_from(NUDGES))
    rows = draw(
        st.lists(st.lists(entry, min_size=columns, max_size=columns), min_size=2, max_size=10)
    )
    return rows, [1, -1, *(draw(st.sampled_from([1, -1])) for _ in rows[2:])]


@given(problems(), st.randoms(use_true_random=False))
def test_permuting_swapping_and_repeating(problem, random):
    rows, labels = problem
    expected = checked_verdict(rows, labels)
    order = random.sample(range(len(rows)), len(rows)) + random.choices(range(len(rows)), k=3)
    assert checked_verdict([rows[i] for i in order], [labels[i] for i in order]) == expected
    assert checked_verdict(rows, [-y for y in labels]) == expected
    assert checked_verdict([row + row[:2] for row in rows], labels) == expected


@given(problems(), st.randoms(use_true_random=False))
def test_invertible_affine_maps(problem, random):
    rows, labels = problem
    size = len(rows[0])
    units = [Fraction(10) ** random.choice([-350, -20, 0, 20, 350]) for _ in range(size)]
    matrix = [
        [unit * (random.randint(-3, 3) if j < i else -(j == i)) for j in range(size)]
        for i, unit in enumerate(units)
    ]
    shift = random.choice([0, Fraction(1, 3), 10**25])
    mapped = [[dot(line, row) + shift for line in matrix] for row in rows]
    verdict = checked_verdict(mapped, labels)
    assert verdict == checked_verdict(rows, labels)
    if verdict == "separable":
        assert checked_margin(mapped, labels).lower > 0


def guesses(rows, start, budget):
    rng = np.random.default_rng(len(rows))
    support = rng.permutation(len(rows))[: rows.shape[1] + 1]
    direction = rng.standard_normal(rows.shape[1]) if rng.random() < 0.5 else None
    return Proposal(direction, support, rng.random(len(support)))


def claims_a_separator(rows, start, budget):
    return Proposal(np.linalg.lstsq(rows, np.ones(len(rows)))[0])


def claims_an_overlap(rows, start, budget):
    return Proposal(None, np.arange(len(rows)), np.ones(len(rows)), at_vertex=len(rows) % 2 == 0)


def claims_the_zero_plane(rows, start, budget):
    return Proposal(np.zeros(rows.shape[1]))


def talks_nonsense(rows, start, budget):
    weights = np.array([1, 1, np.nan, -1, np.inf, 1])
    return Proposal(np.full(rows.shape[1], np.nan), np.array([0, 0, 1, 1, -1, 999]), weights)


@pytest.mark.slow
@pytest.mark.parametrize(
    "engine",
    [guesses, claims_a_separator, claims_an_overlap, claims_the_zero_plane, talks_nonsense],
)
@given(problem=problems())
def test_a_wrong_engine_causes_no_wrong_verdict(engine, problem):
    assert checked_verdict(*problem, engine) == checked_verdict(*problem)
