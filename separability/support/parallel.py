"""Work on several cores or machines: how many threads to use, and the connection to Dask."""

import re
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import find_spec
from typing import Any

from separability.errors import InputError, Option

CONNECT_SECONDS = 10
"""How long to wait for a Dask scheduler, or for its first worker."""


def core_count() -> int:
    """The number of cores that this process may use, given its affinity and its container."""
    import joblib  # takes a tenth of a second, so is left until a count is needed

    return joblib.cpu_count()


@cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has its own BLAS, which is found only once loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def scan_threads() -> int:
    """The number of threads for a pass over the data.

    It is the number that BLAS may use, so that one setting, such as OMP_NUM_THREADS, limits both.
    """
    limits = [library["num_threads"] for library in _blas_controller().info()]
    return max(min(limits), 1) if limits else core_count()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread inside the block, for callers that already use every core."""
    return _blas_controller().limit(limits=1)


def connect(address: str) -> Any:
    """A new Dask client, connected to the scheduler at this address."""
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
            f"no Dask scheduler answers at {address} ({error}); start one, or omit "
            f"{Option('scheduler')}"
        ) from None
