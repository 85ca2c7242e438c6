"""`decide`, which tries ever costlier methods until one of them proves a verdict.

Dense data goes to `float_search.py` and, if doubles have too few digits, on to `high_precision.py`,
which always ends with a verdict. Large sparse data goes to `sparse_search.py` first. Irrational
features go to `enclosure_search.py`.
"""

from functools import partial

import numpy as np

from separability.errors import InputError
from separability.points import Indices, Points, Signs
from separability.points.arithmetic import ieee_arithmetic
from separability.solver.enclosure_search import decide_irrational
from separability.solver.float_search import FloatSearch
from separability.solver.high_precision import decide_in_high_precision
from separability.solver.propose.library_engines import active_set, cvxpy, highs
from separability.solver.propose.newton import newton
from separability.solver.propose.proposal import Engine
from separability.solver.prove.proofs import Plane
from separability.solver.sparse_search import decide_sparse, is_large_sparse
from separability.solver.verdicts import OUT_OF_MEMORY, Separable, Undecided, Verdict
from separability.support.budget import Budget, LimitReached

_ENGINES_BY_NAME: dict[str, Engine] = {"active-set": active_set, "highs": highs, "cvxpy": cvxpy}
ENGINES = ("auto", *_ENGINES_BY_NAME)

NEWTON_SHAPES = ((40, 40), (5000, 16))
"""Pairs (rows, columns). On data at least as large as either, the few factorisations of Newton's
method are faster than the many pivots of an active set.
"""


def choose_engines(engine: str | Engine, shape: tuple[int, int]) -> list[Engine]:
    """The engines to try, in order. A later one runs only if the earlier ones led to no proof."""
    if callable(engine):
        return [engine]
    if engine not in ENGINES:
        raise InputError(f"there is no engine {engine!r}; choose one of {', '.join(ENGINES)}")
    if engine != "auto":
        return [_ENGINES_BY_NAME[engine]]
    large = any(shape[0] >= rows and shape[1] >= columns for rows, columns in NEWTON_SHAPES)
    return [newton, active_set] if large else [active_set]


def _decide_densely(
    points: Points,
    signs: Signs,
    engine: str | Engine,
    budget: Budget,
    hardest_rows: Indices | None = None,
) -> Verdict:
    search = FloatSearch(points, signs, budget, hardest_rows)
    verdict = search.decide(choose_engines(engine, points.shape))
    return verdict or decide_in_high_precision(points, signs, search.support, budget)


def decide(
    points: Points,
    signs: Signs,
    engine: str | Engine = "auto",
    budget: Budget | None = None,
    *,
    last_row_is_origin: bool = False,
    hardest_rows: Indices | None = None,
) -> Verdict:
    """Decide whether some hyperplane has every row strictly on the side of its sign.

    The engine only proposes, so it can change the time and the evidence but never the verdict.
    Set `last_row_is_origin` for a problem that `ThroughOrigin` has posed, and for no other. The
    sparse search then fits no offset. The dense search starts from `hardest_rows`, if they are
    given. They must ascend and include both classes, and they never change the verdict.

    >>> from separability.points import ArrayPoints
    >>> square = ArrayPoints(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
    >>> decide(square, np.array([-1, 1, 1, -1], dtype=np.int8)).name
    'inseparable'
    """
    engines = choose_engines(engine, points.shape)
    budget = budget or Budget()
    if not len(signs) or signs.min() == signs.max():
        # With only one class, a constant function of that sign is a separator.
        offset = float(signs[0]) if len(signs) else 1.0
        return Separable(Plane.from_floats(np.append(np.zeros(points.shape[1]), offset)))
    try:
        with ieee_arithmetic():
            if points.irrational:
                return decide_irrational(points, signs, engines[0], budget)
            densely = partial(_decide_densely, engine=engine, budget=budget)
            if is_large_sparse(points):
                found = decide_sparse(points, signs, densely, budget, last_row_is_origin)
                if found is not None:
                    return found
            return densely(points, signs, hardest_rows=hardest_rows)
    except LimitReached as limit:
        return Undecided(str(limit))
    except MemoryError:
        return Undecided(OUT_OF_MEMORY)
