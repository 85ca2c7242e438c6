"""A command that runs on several files: what it writes for each, their time limit, and the loop.

Every output's name is settled, and refused if need be, before any work starts. A bad file does not
stop the others.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from separability.cli.options import panel_option
from separability.cli.output import complain, say, say_json
from separability.cli.status import FAILURES, Status, explain
from separability.errors import InputError
from separability.support.budget import Budget, enforced
from separability.support.figures import check_figure_name
from separability.support.files import check_output

GRACE_SECONDS = 1.0
"""Work may pass the limit by this much, so that a late answer keeps its proof and its picture.

With the start and the end of the process, that stays within 2 s."""
_LEAST_SECONDS = 1.0
_LAST_WORD_SECONDS = 0.25

Listener = Callable[[str], None]
output_option = partial(panel_option, "Files to write", "OUT")


@dataclass(frozen=True)
class Targets:
    """The files to write about one input."""

    certificate: Path | None
    plot: Path | None
    network: Path | None


@dataclass(frozen=True)
class OutputOptions:
    """A folder in place of a file's name gets one file for each input, named after it."""

    certificate: Annotated[
        str | None, output_option("The proof, for `check`. With several FILEs, name a folder.")
    ] = None
    csv: Annotated[str | None, output_option("A report, with a row for each question.")] = None
    plot: Annotated[
        str | None,
        output_option("A picture (.png, .svg or .pdf). With several FILEs, name a folder."),
    ] = None
    save_network: Annotated[str | None, output_option("The network, for `--network`.")] = None

    def plan(
        self, files: Sequence[str], other_inputs: Sequence[str | None]
    ) -> list[tuple[str, Targets]]:
        """Each file with its targets."""
        planned = [
            Targets(
                _target("--certificate", self.certificate, file, ".certificate.json", len(files)),
                _target("--plot", self.plot, file, ".png", len(files)),
                _target("--save-network", self.save_network, file, ".network.json", len(files)),
            )
            for file in files
        ]
        inputs = [part for name in (*files, *other_inputs) if name for part in _parts(name)]
        outputs = [path for each in planned for path in vars(each).values() if path is not None]
        seen = set()
        for path in outputs if self.csv is None else [*outputs, Path(self.csv)]:
            check_output(path, inputs if path.exists() else ())
            if path.resolve() in seen:
                raise InputError(f"{path} would be written twice; give each output its own name")
            seen.add(path.resolve())
        for each in planned:
            if each.plot is not None:
                check_figure_name(each.plot)
        return list(zip(files, planned, strict=True))


def _target(flag: str, given: str | None, file: str, ending: str, files: int) -> Path | None:
    if given is None:
        return None
    if given and Path(given).is_dir():
        return Path(given, ("stdin" if file == "-" else Path(file).name) + ending)
    if given.endswith("/"):
        raise InputError(f"the folder {given} does not exist; create it first")
    if files > 1:
        raise InputError(f"there are {files} files, so {flag} must name a folder that exists")
    return Path(given)


def _parts(name: str) -> list[Path]:
    """The files that hold an input."""
    if name == "-":
        return [Path("/dev/stdin")]
    return list(Path(name).rglob("*.parquet")) if Path(name).is_dir() else [Path(name)]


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
