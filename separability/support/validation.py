"""Checks on the settings of networks and sweeps, made before any work starts."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from separability.errors import InputError
from separability.support.text import did_you_mean

_ASSUMED_MEMORY = 16 << 30


def require_int(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int, if it is a whole number and large enough."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r:.40}; give a whole number, at least {least}")
    return int(value)


def require_float(name: str, value: Any, least: float = -math.inf) -> float:
    """`value` as a float, if it is finite and large enough."""
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if -1e300 < number < 1e300 and number >= least:
        return float(number) + 0.0  # -0.0 becomes 0.0
    bound = f", at least {least:g}" if least > -math.inf else ""
    raise InputError(f"{name} is {value!r:.40}; give a finite number{bound}")


def require_bool(name: str, value: Any) -> bool:
    """`value`, if it is true or false."""
    if not isinstance(value, bool):
        raise InputError(f"{name} is {value!r:.40}; give true or false")
    return value


def require_choice(name: str, value: Any, known: Collection[str]) -> str:
    """`value`, if it is known. The refusal suggests the nearest name.

    >>> require_choice("the key", "widht", ["depth", "width"])
    Traceback (most recent call last):
    ...
    separability.errors.InputError: the key 'widht' is unknown; did you mean 'width'?
    """
    if isinstance(value, str) and value in known:
        return value
    remedy = did_you_mean(str(value), known) or f"choose from {', '.join(known)}"
    raise InputError(f"{name} {value!r:.40} is unknown; {remedy}")


def usable_memory() -> int:
    """Bytes that one process may hope for: the machine's memory, or a lower limit set on it."""
    if os.name != "posix":
        return _ASSUMED_MEMORY
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    try:
        with open("/sys/fs/cgroup/memory.max") as container_limit:
            limits.append(int(container_limit.read()))
    except (OSError, ValueError):  # no container, or one without a limit
        pass
    return min(limit for limit in limits if limit > 0)


def require_memory(size: int, what: str, remedy: str) -> None:
    """Refuse work that needs more bytes than there are."""
    if size > (usable := usable_memory()):
        raise InputError(
            f"{what} is too large for memory: it needs about {size >> 20:,} MiB, "
            f"and there are {usable >> 20:,}; {remedy}"
        )
