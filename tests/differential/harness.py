"""Run one case, with the sizes lowered at which the methods for large data begin."""

import warnings
from collections import Counter
from contextlib import ExitStack
from pkgutil import resolve_name
from unittest.mock import patch

import mpmath
import numpy as np

import separability as sep
from tests.differential.paths import COUNT

LOWERED = {
    "solver.float_search": {"MIN_RESIDUAL_COLUMNS": 1, "MIN_PEELING_SIZE": 8},
    "solver.ladder": {"NEWTON_SHAPES": ((2, 1),)},
    "solver.overlaps": {"MIN_DEFERRED_COLUMNS": 1},
    "solver.propose.balancing": {"COLUMNS_PER_REFLECTION": 1},
    "solver.propose.newton": {"MIN_SINGLE_PRECISION_COLUMNS": 3, "REUSE_RATE": 10},
    "solver.prove.overlap": {"MIN_ROWS_FOR_RANK_PROOF": 3, "MIN_ROWS_FOR_SECOND_SOLVE": 3},
    "solver.sparse_search": {
        "DENSE_COLUMNS": 0,
        "DENSE_ENTRIES": 0,
        "FEW_ROWS": 0,
        "MAX_STALLED_STEPS": 300,
    },
    "solver.prove.lifting": {"SHORT_BITS": 40},
    "families.kesler": {"SMALL_COLUMNS": 0, "SPARSE_COLUMNS": 0},
    "families.multiclass": {"MAX_FIRST_PAIRS": 0},
    "families.signed": {"MANY_LEVELS": 0},
    "questions.diagnose.table_model": {"MANY_LEVELS": 0},
    "diagnosis.blocks": {"MANY_DIRECTIONS": 0, "_MAX_FACTORED_COLUMNS": 2},
    "diagnosis.separation": {"MANY_DIRECTIONS": 0, "_SLOW_LAYERS": 1},
}
"""The constants of each module, which are lowered in four cases of five."""
WATCHED = {
    "residuals": "solver.float_search.FloatSearch._with_residuals",
    "cholesky": "solver.overlaps.has_positive_balance",
    "grouped": "solver.overlaps.has_grouped_balance",
    "dependence": "solver.prove.sparse_overlap._has_null_vector",
    "lifted": "solver.overlaps.lifted_weights",
    "balance": "families.kesler.JointSearch._prove_sparse_conflict",
    "confused": "families.kesler.JointSearch._conflict_among",
    "span": "solver.prove.affine_basis.AffineBasis.overlaps",
    "nearby": "solver.enclosure_search.separates_nearby",
    "arb": "solver.enclosure_search.true_overlap",
    "cover": "diagnosis.covering._covered",
    "fitted": "diagnosis.blocks._fitted_block",
    "short": "solver.simple_planes.separates",
}
REACHED = Counter()
"""How often each function of `WATCHED` has proved something."""


def counting(label, function):
    def counted(*arguments, **keywords):
        found = function(*arguments, **keywords)
        REACHED[label] += int(found.sum() if isinstance(found, np.ndarray) else bool(found))
        return found

    return counted


def replacements(rng):
    """The new value for each of some names within the package."""
    values = {
        name: counting(label, resolve_name(f"separability.{name}"))
        for label, name in WATCHED.items()
    }
    for module, constants in LOWERED.items():
        if rng.random() < 0.8:
            values |= {f"{module}.{name}": value for name, value in constants.items()}
    if rng.random() < 0.5:
        values |= {"solver.gram.STRIPE": 3, "solver.prove.sparse_overlap.STRIPE": 3}
    return values


def run_case(path, seed, case):
    """Raise an exception if the case shows a wrong answer, a crash or a refused certificate."""
    rng = np.random.default_rng([seed, case])
    COUNT["cases"] += 1
    with ExitStack() as stack, mpmath.workprec(300), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for name, value in replacements(rng).items():
            stack.enter_context(patch(f"separability.{name}", value))
        try:
            path(rng)
        except sep.InputError:  # such as a random outcome with only one class
            COUNT["refused"] += 1
