"""The connection to a Dask cluster."""

import re
from importlib.util import find_spec
from typing import Any

from separability.errors import InputError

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
