"""How many cores the work may use."""

import math
import os
import re
from contextlib import AbstractContextManager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from separability.errors import InputError

_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota.

    joblib knows this too, but importing it would slow down the reading of every small file.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            words = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split()
            quota, period = map(int, words)
            if quota > 0:
                return min(cores or 1, math.ceil(quota / period))
    return cores or 1


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded to be seen
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def scan_threads() -> int:
    """Threads for a pass over the data: as many as BLAS may use, so one setting limits both."""
    limits = [library["num_threads"] for library in _controller().info()]
    return max(min(limits, default=core_count()), 1)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, where the caller already uses every core."""
    return _controller().limit(limits=1)


CONNECT_SECONDS = 10


def connect(address: str) -> Any:
    """A new client of the scheduler at this address."""
    if find_spec("distributed") is None:
        raise InputError("a cluster needs Dask; install separability[dask]")
    from distributed import Client

    if not (isinstance(address, str) and re.fullmatch(r"(\w+://)?\S+[:/]\d+", address)):
        raise InputError(
            f"no Dask scheduler can be at {address!r}; give an address such as tcp://host:8786"
        )
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}); start one, or leave --scheduler out"
        ) from None
