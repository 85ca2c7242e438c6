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
    record_failure: Callable[[str, str | None, str], None],
    json_keys: Sequence[str],
) -> Status:
    """Do the work on each file.

    `json_keys` are those of every object, the answer's first; none without `--json`. A failure is
    recorded with its answer, which is "undecided" after a limit and else None, and its cause.
    """
    statuses = []
    for position, (file, targets) in enumerate(jobs):
        if position and not json_keys:
            say()
        try:
            statuses.append(work(file, targets))
        except FAILURES as error:
            status, message = explain(error)
            answer = "undecided" if status == Status.UNDECIDED else None
            if len(jobs) == 1 and answer is None:
                raise
            kind, _, cause = message.partition(": ")
            complain(message if file in cause else f"{kind}: {file}: {cause}")
            statuses.append(status)
            record_failure(file, answer, cause)
            if json_keys:
                known = {json_keys[0]: answer, "reason" if answer else "error": cause}
                say_json({"file": file, **dict.fromkeys(json_keys), **known})
    return worst(statuses)


def not_written(paths: Iterable[object], error: BaseException) -> Status:
    """Say which files an answer goes without, and why."""
    status, message = explain(error)
    complain(f"not written: {', '.join(map(str, paths))}, since {message.partition(': ')[2]}")
    return status
