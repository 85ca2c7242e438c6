"""Exit statuses, and the one place where an exception becomes a message."""

from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any

import typer

from separability.cli.output import complain
from separability.errors import InputError, InvalidCertificate
from separability.support.budget import LimitReached


class Status(IntEnum):
    """What the shell sees."""

    ANSWERED = 0
    REFUTED = 1
    """An invalid certificate, or a verdict other than the expected one."""
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130


Command = Callable[..., Status | None]
FAILURES = (InputError, InvalidCertificate, LimitReached, MemoryError)


def explain(error: BaseException) -> tuple[Status, str]:
    """The exit status and the message for one of `FAILURES`."""
    if isinstance(error, InvalidCertificate):
        return Status.REFUTED, f"invalid certificate: {error}"
    if isinstance(error, LimitReached):
        return Status.UNDECIDED, f"undecided: {error}"
    if isinstance(error, MemoryError):
        return Status.UNDECIDED, "undecided: memory ran out; free some, or use fewer columns"
    return Status.BAD_INPUT, f"error: {error}"


def guarded(command: Command) -> Callable[..., None]:
    """Exit with the status that the command returns, or with that of its failure."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments) or Status.ANSWERED
        except FAILURES as error:
            status, message = explain(error)
            complain(message)
        except KeyboardInterrupt:  # Typer would end without a word
            status = Status.INTERRUPTED
            complain("interrupted")
        except OSError as error:
            status = Status.BAD_INPUT
            complain(f"error: reading or writing failed: {error}")
        raise typer.Exit(status)

    return run
