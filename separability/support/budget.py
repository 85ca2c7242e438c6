"""The time limit, progress notes, and a way to stop compiled code."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Any, TypeVar

from separability.errors import InputError
from separability.errors import LimitReached as LimitReached
from separability.support.child import CAN_FORK, in_child

T = TypeVar("T")

PROMPT_SECONDS = 0.5 if CAN_FORK else 1.0
"""A compiled call that is expected to take longer runs in a process that can be ended."""


class Budget:
    """A deadline that starts now, and a listener for progress notes."""

    share: float = 1.0
    """Of the time that a diagnosis's separation leaves, the part for its other findings."""

    def __init__(
        self, seconds: float | None = None, listener: Callable[[str], None] | None = None
    ) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise InputError(f"the time limit is {seconds!r}; give 0 or more seconds")
        self.seconds = math.inf if seconds is None else seconds
        self.listener = listener
        self._deadline = time.monotonic() + self.seconds

    @property
    def remaining(self) -> float:
        """Seconds left; infinite without a limit."""
        return max(self._deadline - time.monotonic(), 0.0)

    def check(self, note: str | None = None) -> None:
        """Raise `LimitReached` when time is up; otherwise pass on the note."""
        if time.monotonic() >= self._deadline:
            raise self._expired()
        if note is not None and self.listener is not None:
            self.listener(note)

    def call(self, function: Callable[..., T], *arguments: Any, expected_seconds: float) -> T:
        """Call compiled code, which sees neither Ctrl-C nor the clock, so that both stop it.

        A long call runs in a child process; `function` and `arguments` must be picklable.
        """
        self.check()
        if expected_seconds < PROMPT_SECONDS:
            return function(*arguments)
        timeout = self.remaining if self.remaining < 1e6 else None
        try:
            return in_child(partial(function, *arguments), timeout)
        except TimeoutError:
            raise self._expired() from None
        except ChildProcessError:
            raise LimitReached(
                "a solver process ended without an answer, most often for lack of memory; free "
                "some and try again"
            ) from None

    def _expired(self) -> LimitReached:
        return LimitReached(f"the time limit of {self.seconds:g} s ran out; raise it to go on")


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
