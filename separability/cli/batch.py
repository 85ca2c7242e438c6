"""One command over many files, of which a bad one does not stop the others."""

from collections.abc import Callable, Iterable, Sequence

from separability.cli.output import complain, say, say_json
from separability.cli.status import FAILURES, Status, explain
from separability.cli.targets import Targets

_WORST_FIRST = (Status.BAD_INPUT, Status.UNDECIDED, Status.REFUTED, Status.ANSWERED)


def worst(statuses: Iterable[Status]) -> Status:
    """The status that the shell should see."""
    return min(statuses, key=_WORST_FIRST.index)


def each_file(
    jobs: Sequence[tuple[str, Targets]],
    work: Callable[[str, Targets], Status],
    record_failure: Callable[[str, str], None],
    json_key: str | None,
) -> Status:
    """Do the work on each file. With `json_key`, a bad file's object has null under that key."""
    statuses = []
    for position, (file, targets) in enumerate(jobs):
        if position and json_key is None:
            say()
        try:
            statuses.append(work(file, targets))
        except FAILURES as error:
            if len(jobs) == 1:
                raise
            status, message = explain(error)
            kind, _, cause = message.partition(": ")
            complain(message if file in cause else f"{kind}: {file}: {cause}")
            statuses.append(status)
            record_failure(file, cause)
            if json_key is not None:
                say_json({"file": file, json_key: None, "error": cause})
    return worst(statuses)


def not_written(paths: Iterable[object], error: BaseException) -> Status:
    """Say which files an answer goes without, and why."""
    status, message = explain(error)
    complain(f"not written: {', '.join(map(str, paths))}, since {message.partition(': ')[2]}")
    return status
