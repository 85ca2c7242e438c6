"""Which engines to try, for a name and a shape."""

from separability.errors import InputError
from separability.solver.propose.active_set import active_set
from separability.solver.propose.newton import newton
from separability.solver.propose.protocol import Engine
from separability.solver.propose.solvers import cvxpy, highs

_NAMED: dict[str, Engine] = {"active-set": active_set, "highs": highs, "cvxpy": cvxpy}
ENGINES = ("auto", *_NAMED)

NEWTON_SHAPES = ((40, 40), (5000, 16))
"""From this many rows and columns, factorisations beat pivots."""


def choose_engines(engine: str | Engine, shape: tuple[int, int]) -> list[Engine]:
    """The engines in order; a later one runs only if no proof came of those before."""
    if callable(engine):
        return [engine]
    if engine not in ENGINES:
        raise InputError(f"there is no engine {engine!r}; choose one of {', '.join(ENGINES)}")
    if engine != "auto":
        return [_NAMED[engine]]
    large = any(shape[0] >= rows and shape[1] >= columns for rows, columns in NEWTON_SHAPES)
    return [newton, active_set] if large else [active_set]
