"""Time limits and progress notes, with ways to stop code that never checks the time."""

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
"""A compiled call that is expected to take longer than this runs in a child process."""
_MAX_TIMER_SECONDS = 1e6
"""A longer limit gets no timer, because the system's timers overflow."""
_MIN_TIMER_SECONDS = 1e-3
"""The shortest timer that is set. A timer of 0 seconds would be switched off."""


class Budget:
    """A time limit that counts from the moment it is made, and can be shared by several calls.

    `seconds` is None for no limit. `listener`, if given, is called with each progress note.
    """

    share: float = 1.0
    """The fraction of the remaining time that a diagnosis may spend on further findings, once it
    has decided the separation."""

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
        """The seconds that are left, or infinity if there is no limit."""
        return max(self._deadline - time.monotonic(), 0.0)

    def check(self, note: str | None = None) -> None:
        """Raise `LimitReached` if the time is up. Otherwise pass the note to the listener."""
        if time.monotonic() >= self._deadline:
            raise self._expired()
        if note is not None and self.listener is not None:
            self.listener(note)

    def call(self, function: Callable[..., T], *arguments: Any, expected_seconds: float) -> T:
        """Call a compiled function in such a way that Ctrl-C and the time limit can stop it.

        Compiled code notices neither, so a call that is expected to be long runs in a child
        process. `function` and `arguments` must therefore be picklable.
        """
        self.check()
        if expected_seconds < PROMPT_SECONDS:
            return function(*arguments)
        timeout = self.remaining if self.remaining < _MAX_TIMER_SECONDS else None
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


class _Alarm(BaseException):
    """Raised by the timer. A reader would catch an `Exception`, and report a damaged file."""


@contextmanager
def enforced(budget: Budget, delay: float = _MIN_TIMER_SECONDS) -> Iterator[None]:
    """Interrupt the block when the time is up, as Ctrl-C would, and raise `LimitReached`.

    The interruption comes `delay` seconds after the deadline. A block that checks the time itself
    should give a longer delay, so that it is not interrupted while it cleans up. Timers need the
    main thread of a POSIX system; anywhere else the block is not interrupted.
    """
    budget.check()
    has_timer = hasattr(signal, "setitimer") and (
        threading.current_thread() is threading.main_thread()
    )
    if budget.remaining > _MAX_TIMER_SECONDS or not has_timer:
        yield
        return
    earlier_timer, interval = signal.getitimer(signal.ITIMER_REAL)
    if 0 < earlier_timer <= budget.remaining:  # the caller has set a timer that fires first
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Alarm

    handler, start = signal.signal(signal.SIGALRM, interrupt), time.monotonic()
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, budget.remaining + delay)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Alarm:
        time.sleep(budget.remaining)  # in case the timer fired a moment early
        budget.check()
    finally:
        signal.signal(signal.SIGALRM, handler)
        if earlier_timer:
            left = earlier_timer - (time.monotonic() - start)
            signal.setitimer(signal.ITIMER_REAL, max(left, _MIN_TIMER_SECONDS), interval)
