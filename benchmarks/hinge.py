"""The least hinge loss with its proof, beside a logistic fit and HiGHS's unproved solve."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linprog

import separability as sep
from benchmarks import peers
from benchmarks.timing import CAPPED, NO_ANSWER, Contest, Timing, measure
from tests import workloads

CAP = 120.0
HIGHS_SECONDS = 40.0
LOGISTIC = "LogisticRegression"


def has_narrow_loss(values: Any, labels: np.ndarray) -> bool:
    """The verdict, and then the bracket. True if that has its full precision."""
    return sep.verify(values, labels, hinge_loss=True).hinge_loss.reason is None


def solves_program(values: Any, labels: np.ndarray) -> bool | None:
    """HiGHS on the dual program, which has an equation for each column. None if it is stopped."""
    signs = np.where(labels, 1.0, -1.0)
    signed = np.column_stack([values, np.ones(len(signs))]).T * signs
    weights = len(signs) / 2 / np.bincount(labels)[labels]
    found = linprog(
        -np.ones(len(signs)),
        A_eq=signed,
        b_eq=np.zeros(len(signed)),
        bounds=np.column_stack([np.zeros(len(signs)), weights]),
        options={"time_limit": HIGHS_SECONDS},
    )
    return found.success or None


def _highs(data: tuple[Any, Any]) -> Timing:
    """If HiGHS stops at its limit, the CPU time that it has used is a lower bound."""
    timing = measure("HiGHS", partial(solves_program, *data), True, 2 * CAP, most_runs=1)
    return replace(timing, outcome=CAPPED) if timing.outcome == NO_ANSWER else timing


def _contest(work: str, data: tuple[Any, Any], fits: float | None = None) -> Contest:
    ours = measure("separability", partial(has_narrow_loss, *data), True, CAP)
    fit = measure(LOGISTIC, partial(peers.logistic, *data), False, CAP)
    if fits is None:
        return Contest("hinge loss", work, ours, [fit], {})
    return Contest("hinge loss", work, ours, [fit, _highs(data)], {LOGISTIC: 1 / fits, "HiGHS": 5})


def hinge_losses() -> Iterator[Contest]:
    for work in (has_narrow_loss, peers.logistic):  # so that no timing holds an import
        work(*workloads.noisy_rows(0, 300, 50))
    for name, fits in {"unit_length": 10, "layer_norm": 15, "noisy_rows": 20}.items():
        yield _contest(name, workloads.WORKLOADS[name](0), fits)
    yield _contest("unit_length, 10 times the rows", workloads.unit_length(0, 50_000))
    yield _contest("noisy_rows, 10 times the rows", workloads.noisy_rows(0, 1_000_000))
