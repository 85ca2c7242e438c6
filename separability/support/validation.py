"""Checks on settings and on memory, which are made before any work starts.

Each `require_` function raises an `InputError` that calls the setting by `name`.
"""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from separability.errors import InputError
from separability.support.text import did_you_mean

_ASSUMED_MEMORY = 16 << 30
"""The bytes of memory that are assumed on a system that cannot be asked."""


def require_int(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int. It must be a whole number, at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r:.40}; give a whole number, at least {least}")
    return int(value)


def require_float(name: str, value: Any, least: float = -math.inf) -> float:
    """Return `value` as a float. It must be finite, and at least `least`."""
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if -1e300 < number < 1e300 and number >= least:
        return float(number) + 0.0  # -0.0 becomes 0.0
    bound = f", at least {least:g}" if least > -math.inf else ""
    raise InputError(f"{name} is {value!r:.40}; give a finite number{bound}")


def require_bool(name: str, value: Any) -> bool:
    """Return `value`, which must be True or False."""
    if not isinstance(value, bool):
        raise InputError(f"{name} is {value!r:.40}; give true or false")
    return value


def require_choice(name: str, value: Any, known: Collection[str]) -> str:
    """Return `value`, which must be one of `known`. The error suggests the nearest name.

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
    """The bytes that this process can use: the machine's memory, or a lower limit if one is set."""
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
    """Refuse the work described by `what` if it needs `size` bytes and fewer are usable."""
    if size > (usable := usable_memory()):
        raise InputError(
            f"{what} is too large for memory: it needs about {size >> 20:,} MiB, "
            f"and there are {usable >> 20:,}; {remedy}"
        )
