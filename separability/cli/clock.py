"""One time limit for a whole command."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from separability.support.budget import Budget

GRACE_SECONDS = 2.0
"""Reading and writing may pass the limit by this much, so that a late answer keeps its proof."""
_LEAST_SECONDS = 1.0
_LONGEST_TIMER = 1e6

Listener = Callable[[str], None]


class _Alarm(BaseException):
    """No `Exception`, which the readers would report as a damaged file."""


class Clock:
    """A deadline that starts now, and is shared by `files` files."""

    def __init__(self, seconds: float | None, files: int) -> None:
        self._solving = Budget(seconds)
        self._overtime = Budget(self._solving.seconds + GRACE_SECONDS)
        self._waiting = files

    def next_share(self) -> float:
        """The part of the time left that the next file may spend on more than its verdict."""
        files, self._waiting = self._waiting, self._waiting - 1
        return max(1 / files, _LEAST_SECONDS / max(self._solving.remaining, _LEAST_SECONDS))

    def solving(self, listener: Listener, share: float = 1.0) -> Budget:
        """This share of the time that is left."""
        return self._budget(share * self._solving.remaining, listener)

    def writing(self, listener: Listener | None = None) -> Budget:
        """All the time that is left, with the grace."""
        return self._budget(self._overtime.remaining, listener)

    def _budget(self, seconds: float, listener: Listener | None) -> Budget:
        budget = Budget(seconds, listener)
        budget.seconds = self._solving.seconds  # messages name the limit that the user gave
        return budget

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Stop work that takes no `Budget` as Ctrl-C would, but with `LimitReached`."""
        budget = self.writing()
        budget.check()
        can_ring = hasattr(signal, "setitimer") and (
            threading.current_thread() is threading.main_thread()
        )
        if budget.remaining > _LONGEST_TIMER or not can_ring:
            yield
            return

        def ring(*_: object) -> None:
            raise _Alarm

        handler = signal.signal(signal.SIGALRM, ring)
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, max(budget.remaining, 1e-3))
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _Alarm:
            self._budget(0, None).check()
        finally:
            signal.signal(signal.SIGALRM, handler)
