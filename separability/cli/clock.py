"""One time limit for a whole command."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from separability.support.budget import Budget, enforced

GRACE_SECONDS = 1.0
"""Work may pass the limit by this much, so that a late answer keeps its proof and its picture.

With the start and the end of the process, that stays within 2 s."""
_LEAST_SECONDS = 1.0
_LAST_WORD_SECONDS = 0.25

Listener = Callable[[str], None]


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

    def enforced(self) -> AbstractContextManager[None]:
        """Stop work that takes no `Budget` when the grace is over."""
        return enforced(self.writing())

    def reporting(self) -> AbstractContextManager[None]:
        """The same for an answer or a report, which gets a moment however late it is."""
        return enforced(self._budget(max(self._overtime.remaining, _LAST_WORD_SECONDS), None))
