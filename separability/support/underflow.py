"""Restoring subnormal numbers when another library has set the processor to flush them to zero.

The error bounds of the proofs assume gradual underflow, as IEEE 754 defines it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from separability.errors import LimitReached

_ENVIRONMENT_BYTES = 256
"""More than the size of C's `fenv_t`, which holds the floating-point modes."""
_CANNOT_RESTORE = (
    "the processor flushes tiny numbers to zero, and cannot be told otherwise; "
    "try again in a process without the library that set this mode"
)


def flushes_to_zero() -> bool:
    """Whether this thread treats subnormal results or operands as zero."""
    return sys.float_info.min / 4 * 4 != sys.float_info.min


@contextmanager
def gradual_underflow() -> Iterator[None]:
    """Keep subnormal numbers inside the block, and restore the thread's earlier mode afterwards.

    Without them, even converting or comparing 1e-310 would treat it as 0.
    """
    if not flushes_to_zero():
        yield
        return
    if os.name != "posix":
        raise LimitReached(_CANNOT_RESTORE)
    import ctypes

    before = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    library = ctypes.CDLL(None)
    library.fegetenv(before)
    try:
        library.fesetenv(_default_environment(library))
        if flushes_to_zero():
            raise LimitReached(_CANNOT_RESTORE)
        yield
    finally:
        library.fesetenv(before)


def _default_environment(library: Any) -> Any:
    """C's FE_DFL_ENV: a symbol on macOS and BSD, and the address -1 on Linux."""
    import ctypes

    for name in ("_FE_DFL_ENV", "__fe_dfl_env"):
        if hasattr(library, name):
            return getattr(library, name)
    return ctypes.c_void_p(-1)
