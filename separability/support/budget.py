"""The time limit, progress notes, and a way to stop compiled code."""

import math
import time
from collections.abc import Callable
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
