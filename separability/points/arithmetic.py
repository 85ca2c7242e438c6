"""The floating-point arithmetic that the error bounds assume."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from separability.support.parallel import single_threaded_blas
from separability.support.underflow import flushes_to_zero, gradual_underflow


@contextmanager
def ieee_arithmetic() -> Iterator[None]:
    """Run a block, or a decorated function, in the arithmetic that the error bounds assume.

    Subnormal numbers are kept, and an overflow gives infinity without a warning. Some libraries set
    the processor to flush subnormal numbers to zero. That mode can be lifted only for the calling
    thread, so BLAS is then kept in this thread too.
    """
    with np.errstate(all="ignore"):
        if flushes_to_zero():
            with gradual_underflow(), single_threaded_blas():
                yield
        else:
            yield
