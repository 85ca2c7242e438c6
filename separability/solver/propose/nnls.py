"""SciPy's non-negative least squares, without importing the rest of `scipy.optimize`.

That import would be a quarter of the whole command on a small table. So the one compiled module is
loaded alone. It is private to SciPy, so the public function is used if it is missing or changed.
"""

import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from separability.points import Floats

_MODULE = "scipy.optimize._slsqplib"
_OUT_OF_STEPS = 3


@cache
def _compiled() -> Any:
    """SciPy's compiled routine, or None unless it loads and solves a known problem."""
    try:
        if (module := sys.modules.get(_MODULE)) is None:
            spec: Any = PathFinder.find_spec(_MODULE, [str(Path(scipy.__path__[0], "optimize"))])
            module = module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[_MODULE] = module
        weights, distance, _ = module.nnls(np.triu(np.ones((2, 2))), np.array([3.0, -1.0]), 9)
        return module.nnls if np.allclose([*weights, distance], [3, 0, 1]) else None
    except Exception:
        return None


def nnls(matrix: Floats, target: Floats, max_steps: int) -> tuple[Floats, float]:
    """The u >= 0 that brings `matrix @ u` nearest to the target, and that distance.

    The distance is infinite, and u is zero, if `max_steps` do not suffice.
    """
    if (routine := _compiled()) is not None:
        weights, distance, status = routine(
            np.asarray_chkfinite(matrix, float, "C"), target, max_steps
        )
        if status != _OUT_OF_STEPS:
            return weights, distance
    else:
        from scipy import optimize

        with suppress(RuntimeError):
            return optimize.nnls(matrix, target, maxiter=max_steps)
    return np.zeros(matrix.shape[1]), np.inf
