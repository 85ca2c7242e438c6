"""The floating-point arithmetic that the error bounds assume."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from separability.support.parallel import single_threaded_blas
from separability.support.underflow import flushes_to_zero, gradual_underflow


@contextmanager
def ieee_arithmetic() -> Iterator[None]:
    """Subnormal numbers are kept, and an overflow quietly gives infinity. Also a decorator.

    The mode of BLAS's own threads cannot be changed, so they rest where it has to be.
    """
    with np.errstate(all="ignore"):
        if flushes_to_zero():
            with gradual_underflow(), single_threaded_blas():
                yield
        else:
            yield
