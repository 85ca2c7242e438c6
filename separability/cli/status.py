"""Exit statuses, and the one place where an exception becomes a message."""

from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any, NamedTuple

import typer

from separability.cli.output import complain
from separability.errors import InputError, InvalidCertificate
from separability.support.budget import LimitReached


class Status(IntEnum):
    """The exit status of the command."""

    ANSWERED = 0
    REFUTED = 1
    """An invalid certificate, or a verdict other than the expected one."""
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130


Command = Callable[..., Status | None]
FAILURES = (InputError, InvalidCertificate, LimitReached, MemoryError)
"""The exceptions that end in a message and an exit status, and never in a traceback."""


class Failure(NamedTuple):
    """An exception as the command reports it, in the line "heading: cause"."""

    status: Status
    heading: str
    cause: str


def explain(error: BaseException) -> Failure:
    """How to report one of `FAILURES`."""
    if isinstance(error, InvalidCertificate):
        return Failure(Status.REFUTED, "invalid certificate", str(error))
    if isinstance(error, LimitReached):
        return Failure(Status.UNDECIDED, "undecided", str(error))
    if isinstance(error, MemoryError):
        cause = "memory ran out; free some, or use fewer columns"
        return Failure(Status.UNDECIDED, "undecided", cause)
    return Failure(Status.BAD_INPUT, "error", str(error))


def guarded(command: Command) -> Callable[..., None]:
    """Wrap a command so that it exits with the status that it returns, or that of its failure."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments) or Status.ANSWERED
        except FAILURES as error:
            failure = explain(error)
            status = failure.status
            complain(f"{failure.heading}: {failure.cause}")
        except KeyboardInterrupt:  # Typer would exit without a message
            status = Status.INTERRUPTED
            complain("interrupted")
        except OSError as error:
            status = Status.BAD_INPUT
            complain(f"error: reading or writing failed: {error}")
        raise typer.Exit(status)

    return run
