"""Printing. Results go to standard output; warnings and errors go to standard error.

Text from users' files passes through `plain`, so it cannot steer the terminal.
"""

import json
import os
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

from separability.support.text import plain

_FACT_INDENT = 12


def _write(stream: TextIO, line: str) -> None:
    """A reader that stops early, as `head` does, must not cost the files still to be written."""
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


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Print the warnings that a public function issues as the command's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_: warn(str(message))
        yield
