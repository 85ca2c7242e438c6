"""A processor that takes subnormal numbers for zero changes no answer."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

import separability as sep
from separability.points import ArrayPoints
from separability.solver import bracket_margin, decide
from separability.solver.propose.proposal import Proposal
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import sides
from separability.solver.warm_start import WarmStartSolver
from tests.solver.support import confirm, confirm_bracket, fractions
from tests.support.test_underflow import DENORMALS_ARE_ZERO, FLUSH_TO_ZERO, flushing

pytestmark = pytest.mark.parametrize(
    "mode", [FLUSH_TO_ZERO, DENORMALS_ARE_ZERO, FLUSH_TO_ZERO | DENORMALS_ARE_ZERO]
)
TINY = np.array([[1e-310], [2e-310], [4e-310]])
KINDS = {"doubles": TINY, "singles": np.float32([[1e-40], [2e-40], [4e-40]])}


@pytest.mark.parametrize("kind", KINDS)
def test_verdicts_and_margins_are_unchanged(kind, mode):
    points, rows = ArrayPoints(KINDS[kind]), fractions(KINDS[kind])
    apart, mixed = np.int8([-1, 1, 1]), np.int8([-1, 1, -1])
    with flushing(mode):
        verdict = decide(points, apart)
        assert confirm(rows, apart, verdict) == "separable"
        confirm_bracket(rows, apart, bracket_margin(points, apart, verdict))
        assert sides(points, verdict.plane).tolist() == apart.tolist()
        assert confirm(rows, mixed, decide(points, mixed)) == "inseparable"
        equal = Proposal(None, np.arange(2), np.ones(2))
        assert WarmStartSolver(apart)._prove(points, equal).name == "separable"


def test_a_planes_coefficients(mode):
    plane, offset = Plane.from_floats(np.array([1.0, 1e-310])), Fraction(1e-310)
    with flushing(mode):
        assert plane.exact.offset == offset


@pytest.mark.parametrize(
    "X", [*KINDS.values(), TINY.tolist(), csr_array(TINY)], ids=[*KINDS, "lists", "sparse"]
)
def test_the_public_functions(X, mode):
    with flushing(mode):
        result = sep.verify(X, [0, 1, 1])
        assert result.verdict == "separable"
        assert sep.check(result.certificate(), X, [0, 1, 1])
        assert sep.verify(X, [0, 1, 2]).verdict == "separable"
        assert sep.diagnose(X, [0, 1, 1]).separation == "complete"
