"""Work on several cores or machines: how many threads to use, and the connection to Dask."""

import re
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import find_spec
from typing import Any

from separability.errors import InputError

CONNECT_SECONDS = 10
"""How long to wait for a Dask scheduler, or for its first worker."""


def core_count() -> int:
    """The number of cores that this process may use, given its affinity and its container."""
    import joblib  # takes a tenth of a second, so is left until a count is needed

    return joblib.cpu_count()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded to be seen
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def scan_threads() -> int:
    """Threads for a pass over the data: as many as BLAS may use, so one setting limits both."""
    limits = [library["num_threads"] for library in _controller().info()]
    return max(min(limits), 1) if limits else core_count()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, where the caller already uses every core."""
    return _controller().limit(limits=1)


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
