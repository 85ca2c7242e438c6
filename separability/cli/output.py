"""Printing. Results go to standard output; warnings, errors and progress go to standard error.

Text from users' files passes through `plain`, so it cannot send control codes to the terminal.
"""

import json
import os
import shutil
import sys
import textwrap
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self, TextIO

from separability.errors import LeadingWarning
from separability.support.text import plain

_FACT_INDENT = 12
QUIET_SECONDS = 0.7
"""Work that ends sooner shows no progress, and never imports the library that draws the bar."""
LOG_SECONDS = 10.0
"""If standard error is not a terminal, a line of progress is written this often."""
_REDRAW_SECONDS = 0.1


def _write(stream: TextIO, line: str) -> None:
    """Print a line. If `head` has closed the pipe, the command goes on and writes its files."""
    try:
        print(line, file=stream, flush=True)
    except OSError as error:
        # What is left in the buffer would fail again, with a traceback, when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def say(text: str = "") -> None:
    """Print a result."""
    _write(sys.stdout, plain(text))


def say_json(fields: Mapping[str, object]) -> None:
    """Print a result as one line of JSON."""
    _write(sys.stdout, json.dumps(fields, allow_nan=False))


def say_facts(facts: Mapping[str, str]) -> None:
    """Print each fact beside its name, wrapped to the terminal. Empty facts are left out."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for name, fact in facts.items():
        if fact:
            lead = f"  {name}:".ljust(_FACT_INDENT - 1) + " "
            say(
                textwrap.fill(
                    plain(fact).replace("\n", "\\n"),
                    max(width, 40),
                    initial_indent=lead,
                    subsequent_indent=" " * _FACT_INDENT,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
            )


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 2) -> None:
    """Print aligned columns."""
    cells = [[plain(str(cell)).replace("\n", "\\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(" " * indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def complain(text: str) -> None:
    """Print to standard error."""
    _write(sys.stderr, plain(text))


def warn(text: str) -> None:
    """Print a warning."""
    complain(f"warning: {text}")


def split_warnings(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The warnings to print before an answer, and those to print after it."""
    leading: list[str] = [text for text in texts if isinstance(text, LeadingWarning)]
    return leading, [text for text in texts if text not in leading]


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Print the warnings that a public function issues as the command's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        # A library's warning can be of both kinds, as pyparsing's is under an old matplotlib.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.showwarning = lambda message, *_: warn(str(message))
        yield


@contextmanager
def answer_then_figures() -> Iterator[None]:
    """Postpone a results folder's figures until this block has done the work and printed it.

    A fault in a figure is then only a warning, and leaves the exit status as it is. Warnings from
    the block and from the figures are printed as the command's own.
    """
    from separability.questions.folder import figures_last  # this would slow every command's start

    with printed_warnings(), figures_last():
        yield


class Progress:
    """Shows progress while its `with` block runs. With a total, it shows a bar and the time left.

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
        """Set both counts. Steps already done at the first call count as an earlier run's."""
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
        activity = ": ".join(part for part in (self._title, self._note) if part)
        return plain(f"{activity} ({', '.join(facts)})")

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
