"""Progress on standard error. Quick work shows none, and never loads the library that draws it."""

import sys
import threading
import time
from types import TracebackType
from typing import Any, Self

from separability.cli.output import complain
from separability.support.text import plain

QUIET_SECONDS = 0.7
LOG_SECONDS = 10.0
"""Where standard error is no terminal, one line is written this often."""
_REDRAW_SECONDS = 0.1


class Progress:
    """Shows what is going on while its `with` block runs; with a total, a bar and the time left.

    Print results after the block, or the bar may be drawn over them.
    """

    def __init__(self, title: str, total: int | None = None, done: int = 0) -> None:
        self._title, self._note = title, ""
        self._total, self._done, self._done_before = total, done, done
        self._started = time.monotonic()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def note(self, text: str) -> None:
        """Say what is being done now. This is a listener for a `Budget`."""
        self._note = text

    def advance(self, steps: int = 1) -> None:
        """Count finished steps."""
        self._done += steps

    def update(self, done: int, total: int) -> None:
        """Set both counts. What is done at the first call was done before, and took no time."""
        if self._total is None:
            self._done_before = done
        self._done, self._total = done, total

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._finished.set()
        self._thread.join()

    def _text(self) -> str:
        elapsed = time.monotonic() - self._started
        facts = [f"{_duration(elapsed)} so far"]
        if self._total is not None:
            facts.insert(0, f"{self._done:,} of {self._total:,}")
            if (gained := self._done - self._done_before) > 0:
                facts.append(f"{_duration(elapsed / gained * (self._total - self._done))} left")
        return plain(f"{': '.join(filter(None, [self._title, self._note]))} ({', '.join(facts)})")

    def _show(self) -> None:
        if not sys.stderr.isatty():
            while not self._finished.wait(LOG_SECONDS):
                complain(self._text())
        elif not self._finished.wait(QUIET_SECONDS):
            with _display() as display:
                task = display.add_task(self._text(), total=self._total, completed=self._done)
                while not self._finished.wait(_REDRAW_SECONDS):
                    display.update(
                        task, description=self._text(), total=self._total, completed=self._done
                    )
                    display.refresh()


def _display() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.BarColumn(bar_width=16),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _duration(seconds: float) -> str:
    """Seconds as a clock shows them.

    >>> _duration(75.2), _duration(3700)
    ('1:15', '1:01:40')
    """
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
