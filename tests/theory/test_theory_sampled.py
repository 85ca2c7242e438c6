"""Each step of the proofs of the sampled bounds, against exact arithmetic or enumeration."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import separability as sep
import theory
from separability.features.networks.distribution import NetworkDistribution
from separability.points import ArrayPoints
from separability.questions.minimal_widths import minimal_widths
from tests.theory.sets import lattice, noisy_rings
from theory import Dataset, Question
from theory.overlaps import _first_bits
from theory.patterns import (
    AffineBasis,
    _by_convolution,
    _few_outside,
    independent_prefix,
    pattern_gains,
    rado_width,
)
from theory.peeling import peel
from theory.statistics import critical_counts

SHARED_KINKS = [[-3], [-2], [-1], [1], [2], [3]], [1, -1, 1, -1, 1, -1]


def exact_rank(data, patterns):
    """The dimension of the span of the constant and the patterns' spaces."""
    points = [[Fraction(1), *data.row(row)] for row in data.distinct]
    rows = [[1] * len(points)] + [
        [fmpq(*x.as_integer_ratio()) * int(on) for x, on in zip(column, pattern, strict=True)]
        for pattern in patterns
        for column in zip(*points, strict=True)
    ]
    return fmpq_mat(rows).rank()


@pytest.mark.parametrize("seed", range(10))
def test_gains_are_the_exact_steps_of_the_rank(seed):
    data, rng = lattice(seed), np.random.default_rng(seed)
    patterns = rng.random((6, len(data.distinct))) < 0.4
    ranks = [exact_rank(data, patterns[:k]) for k in range(1, 7)]
    assert (1 + pattern_gains(AffineBasis.of(data), patterns).cumsum()).tolist() == ranks


def test_rounding_adds_no_rank_to_dependent_columns():
    """Points on a line, whose doubles are not: they need the line's width, not the space's."""
    rows = [[Fraction(k * j, 70) for j in range(1, 10)] for k in range(-2, 3)]
    assert AffineBasis.of(Dataset(rows, [1, -1, 1, -1, 1])).rows.shape == (2, 5)


def test_the_shift_keeps_dependent_vectors_from_passing_as_independent():
    shift = AffineBasis.of(noisy_rings(2, each=4)).shift
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = rng.integers(-(2**40), 2**40, (3, 12)) / 2.0**42
        assert independent_prefix(np.vstack([rows, rows.sum(axis=0), rows[0] ** 2]), shift) == 3


def test_the_basis_lies_within_its_error_of_the_exact_affine_functions():
    """The columns are so nearly parallel that their rounding is magnified 10,000 times."""
    rows = [[Fraction(k, 7), Fraction(k, 7) + Fraction(k * k, 70_000)] for k in range(8)]
    basis = AffineBasis.of(Dataset(rows, [1, -1] * 4))
    exact = fmpq_mat([[1, *(fmpq(*x.as_integer_ratio()) for x in row)] for row in rows])
    assert len(basis.rows) == 3
    for row in basis.rows:
        vector = fmpq_mat([[fmpq(*x.as_integer_ratio())] for x in row.tolist()])
        rest = vector - exact * (exact.transpose() * exact).solve(exact.transpose() * vector)
        assert (rest.transpose() * rest)[0, 0] <= fmpq(*basis.error.as_integer_ratio()) ** 2


def test_reference_widths_by_rados_theorem():
    assert rado_width(np.tile([2, 2, 2, 2, 1], (600, 1)), 10, 0.05, 0.05) == 14
    assert rado_width(np.tile([10, 10, 10, 0], (600, 1)), 31, 0.05, 0.05) == 32
    assert rado_width(np.tile([10, 10, 9, 0], (600, 1)), 31, 0.05, 0.05) is None


def test_patterns_outside_a_subspace_are_counted_as_by_enumeration():
    gains = np.random.default_rng(0).integers(0, 4, (20, 4))
    subsets = np.array(list(itertools.product([0, 1], repeat=4)))
    for m, counts in enumerate(_few_outside(gains, 9), start=1):
        outside = [4 - subsets[subsets @ group <= m - 1].sum(axis=1).max() for group in gains]
        assert counts.tolist() == [sum(h <= j for h in outside) for j in range(4)]


def test_the_convolution_is_an_upper_bound_also_where_it_is_tiny():
    found = _by_convolution(np.full((30, 1), 0.25), 100)[0]
    masses = [Fraction(math.comb(100, t) * 3**t, 4**100) for t in range(30)]
    for bound, exact in zip(found, itertools.accumulate(masses), strict=True):
        assert exact <= bound <= exact + 1e-10


@pytest.mark.parametrize("seed", range(4))
def test_networks_that_peel_are_separable(seed):
    data, rng = noisy_rings(1 + seed % 2, each=3, seed=seed), np.random.default_rng(seed)
    order = np.argsort(-data.signs, kind="stable")
    points, signs, peeled = data.unit[order], data.signs[order], 0
    for width in range(3, 33):
        weights, biases = rng.normal(size=(width, data.dimension)), rng.uniform(-1, 1, width)
        active = np.zeros((9, 1, 64), dtype=bool)
        active[:, 0, :width] = points @ weights.T + biases > 0
        neurons = [np.packbits(x, axis=-1).view(np.uint64) for x in (active, np.arange(64) < width)]
        left = peel(*neurons, np.ones((9, 1), dtype=bool), 6, data.dimension)
        if not (left[:6].any() and left[6:].any()):
            peeled += 1
            network = sep.Network([(weights, biases)])
            assert sep.verify(points, signs, network=network).verdict == "separable"
    assert peeled


def test_the_inactive_side_serves_only_beside_affine_neurons():
    """On +, -, +, a neuron that is inactive on one end alone needs one that is active on all."""
    for count, sticks in (1, True), (2, False):
        active = np.zeros((3, 1, 64), dtype=bool)
        active[:, 0, :2] = [[False, True], [True, True], [True, True]]
        neurons = [np.packbits(x, axis=-1).view(np.uint64) for x in (active, np.arange(64) < count)]
        assert peel(*neurons, np.ones((3, 1), dtype=bool), 2, 1)[0, 0] == sticks


def test_first_bits_finds_the_lowest_set_bit():
    runs = np.array([[1, 0], [8, 1], [0, 2**63], [0, 0]], dtype=np.uint64)
    assert _first_bits(runs).tolist() == [1, 4, 128, 129]


def test_critical_counts_have_the_stated_level():
    masses = [Fraction(math.comb(300, k) * 19 ** (300 - k), 20**300) for k in range(301)]
    few, many = critical_counts(300, 0.05, 0.01)
    assert sum(masses[: few + 1]) <= 0.01 < sum(masses[: few + 2])
    assert sum(masses[many:]) <= 0.01 < sum(masses[many - 1 :])
    assert critical_counts(10, 0.05, 0.01)[0] == -1


@pytest.mark.slow
def test_many_overlaps_need_more_than_any_one_and_no_more_than_their_exact_wait():
    """On a line, each neuron's kink falls in one gap, so T follows by inclusion and exclusion."""
    question = Question(Dataset(*SHARED_KINKS), 300, effort=0.5)
    overlaps = theory.propose_overlaps(question)
    assert {(0, 1, 2), (3, 4, 5)} <= set(map(tuple, overlaps))
    kappa = 2 * math.sqrt(2 / math.pi) / 600  # of each end; the two are disjoint
    exact = math.log(1 - math.sqrt(0.95)) / math.log1p(-kappa)
    one = theory.necessary_width(question, [[0, 1, 2]]).neurons
    assert one < 0.85 * exact < theory.necessary_width(question, overlaps).neurons < 1.03 * exact


@pytest.mark.parametrize("near", [1, 9, 40, 500])
@pytest.mark.slow
def test_a_guess_changes_no_minimal_width(near):
    data = noisy_rings(2, each=10)
    trials = ArrayPoints(data.unit), data.signs, NetworkDistribution(1.0, 1.0), 100, 5
    assert minimal_widths(*trials, jobs=1, near=near) == minimal_widths(*trials, jobs=1)
