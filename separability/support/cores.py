"""How many cores the work may use."""

import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded to be seen
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def scan_threads() -> int:
    """Threads for a pass over the data: as many as BLAS may use, so one setting limits both."""
    limits = [library["num_threads"] for library in _controller().info()]
    return max(min(limits, default=os.cpu_count() or 1), 1)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, where the caller already uses every core."""
    return _controller().limit(limits=1)
