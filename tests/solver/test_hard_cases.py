"""Planted answers that doubles get wrong. Set HARD_CASE_SEEDS=1,2,3 to try other seeds."""

import os
from random import Random

import pytest

from separability.solver import ENGINES
from tests import hard_cases
from tests.solver.support import checked_margin, checked_verdict

SEEDS = os.environ.get("HARD_CASE_SEEDS", "11").split(",")
FAMILIES = ["contact", "rounding", "redundancy", "lattice", "curves", "minimal"]


def cases(family, seed):
    for name, case in getattr(hard_cases, family)(Random(f"{seed}/{family}")):
        yield name, case, "separable" if case.plane else "inseparable"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_verdict_and_margin(family, seed):
    for name, case, truth in cases(family, seed):
        assert checked_verdict(case.points, case.labels) == truth, name
        if case.plane:
            bracket = checked_margin(case.points, case.labels)
            if square := hard_cases.check(case):
                assert bracket.lower**2 <= square <= bracket.upper**2, name


@pytest.mark.parametrize("engine", ENGINES[1:])
@pytest.mark.parametrize("family", ["rounding", "redundancy", "minimal"])
@pytest.mark.slow
def test_every_engine_gives_the_true_verdict(family, engine):
    for name, case, truth in cases(family, "12"):
        assert checked_verdict(case.points, case.labels, engine) == truth, name


@pytest.mark.parametrize("family", ["rounding", "redundancy", "minimal"])
@pytest.mark.slow
def test_exact_pivoting_alone_is_complete(family, monkeypatch):
    from separability.solver import high_precision
    from separability.solver.propose.proposal import Proposal
    from separability.solver.prove.wolfe import Wolfe

    monkeypatch.setattr(high_precision, "_in_new_bases", lambda rows, start, budget: (None, start))
    monkeypatch.setattr(Wolfe, "precisions", lambda self: iter([None]))
    for name, case, truth in cases(family, "13"):
        assert checked_verdict(case.points, case.labels, lambda *_: Proposal()) == truth, name


@pytest.mark.parametrize("seed", ["4", "11", "14", "18"])
@pytest.mark.slow
def test_new_bases_settle_curves_without_exact_pivoting(seed, monkeypatch):
    from separability.solver import high_precision

    monkeypatch.setattr(
        high_precision, "solve_exactly", lambda *_: pytest.fail("the bases led nowhere")
    )
    for name, case, truth in cases("curves", seed):
        assert checked_verdict(case.points, case.labels) == truth, name
