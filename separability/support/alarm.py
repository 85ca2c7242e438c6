"""A time limit for work that never looks at the clock."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from separability.support.budget import Budget

_LONGEST_TIMER = 1e6
_SOON = 1e-3


class _Alarm(BaseException):
    """No `Exception`, which the readers would report as a damaged file."""


@contextmanager
def enforced(budget: Budget, delay: float = _SOON) -> Iterator[None]:
    """Stop the block as Ctrl-C would, but with `LimitReached`, when the time is up.

    A block that also reads the clock gives a `delay`, so that it is not stopped as it unwinds.
    This needs the main thread of a POSIX system. Elsewhere the block runs on.
    """
    budget.check()
    can_ring = hasattr(signal, "setitimer") and (
        threading.current_thread() is threading.main_thread()
    )
    if budget.remaining > _LONGEST_TIMER or not can_ring:
        yield
        return
    other, interval = signal.getitimer(signal.ITIMER_REAL)
    if 0 < other <= budget.remaining:  # the caller's own alarm rings first
        yield
        return

    def ring(*_: object) -> None:
        raise _Alarm

    handler, start = signal.signal(signal.SIGALRM, ring), time.monotonic()
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, budget.remaining + delay)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Alarm:
        time.sleep(budget.remaining)
        budget.check()
    finally:
        signal.signal(signal.SIGALRM, handler)
        if other:
            left = other - (time.monotonic() - start)
            signal.setitimer(signal.ITIMER_REAL, max(left, _SOON), interval)
