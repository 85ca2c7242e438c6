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
from separability.support.files import check_output, table_files

GRACE_SECONDS = 1.0
"""Writing may overrun the time limit by this much, so that a late answer keeps its certificate and
its figure. With the start and the end of the process, the command overruns by less than 2 s."""
_MIN_SECONDS_PER_FILE = 1.0
_MIN_REPORT_SECONDS = 0.25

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
    """The flags that name files to write. A folder gets a file for each input, named after it."""

    certificate: Annotated[
        str | None,
        output_option("Write the proof, for `check`. With several FILEs, name a folder."),
    ] = None
    csv: Annotated[str | None, output_option("Write a report, with a row for each comparison.")] = (
        None
    )
    plot: Annotated[
        str | None,
        output_option("Draw a figure (.png, .svg or .pdf). With several FILEs, name a folder."),
    ] = None
    save_network: Annotated[
        str | None, output_option("Write the network, to use again with --network.")
    ] = None

    def plan(
        self, files: Sequence[str], other_inputs: Sequence[str | None]
    ) -> list[tuple[str, Targets]]:
        """Each input with its targets. Refuses outputs that would replace inputs or each other."""
        planned = [
            Targets(
                _target("--certificate", self.certificate, file, ".certificate.json", len(files)),
                _target("--plot", self.plot, file, ".png", len(files)),
                _target("--save-network", self.save_network, file, ".network.json", len(files)),
            )
            for file in files
        ]
        inputs = [part for name in (*files, *other_inputs) if name for part in _files_of(name)]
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
    """The path that `flag`, with the value `given`, writes for `file`, one of `files` inputs."""
    if given is None:
        return None
    if given and Path(given).is_dir():
        return Path(given, ("stdin" if file == "-" else Path(file).name) + ending)
    if given.endswith("/"):
        raise InputError(f"the folder {given} does not exist; create it first")
    if files > 1:
        raise InputError(f"there are {files} files, so {flag} must name a folder that exists")
    return Path(given)


def _files_of(name: str) -> list[Path]:
    """The files that hold an input, which may be a folder of Parquet files."""
    if name == "-":
        return [Path("/dev/stdin")]
    return list(map(Path, table_files(name))) if Path(name).is_dir() else [Path(name)]


class Clock:
    """One time limit for the whole command, from now on. `files` inputs share it."""

    def __init__(self, seconds: float | None, files: int) -> None:
        self._solving = Budget(seconds)
        self._overtime = Budget(self._solving.seconds + GRACE_SECONDS)
        self._waiting = files

    def next_share(self) -> float:
        """The share of the remaining time that the next file may spend beyond its verdict."""
        files = self._waiting
        self._waiting -= 1
        return max(
            1 / files, _MIN_SECONDS_PER_FILE / max(self._solving.remaining, _MIN_SECONDS_PER_FILE)
        )

    def solving(self, listener: Listener, share: float = 1.0) -> Budget:
        """A budget of this share of the remaining time."""
        return self._budget(share * self._solving.remaining, listener)

    def writing(self, listener: Listener | None = None) -> Budget:
        """A budget of all the remaining time, and `GRACE_SECONDS` more."""
        return self._budget(self._overtime.remaining, listener)

    def _budget(self, seconds: float, listener: Listener | None) -> Budget:
        budget = Budget(seconds, listener)
        budget.seconds = self._solving.seconds  # messages name the limit that the user gave
        return budget

    def enforced(self) -> AbstractContextManager[None]:
        """A block that is interrupted `GRACE_SECONDS` after the limit, whatever it is doing."""
        return enforced(self.writing())

    def reporting(self) -> AbstractContextManager[None]:
        """Like `enforced`, but the block gets a moment to print or write even after the limit."""
        return enforced(self._budget(max(self._overtime.remaining, _MIN_REPORT_SECONDS), None))


_WORST_FIRST = (Status.BAD_INPUT, Status.UNDECIDED, Status.REFUTED, Status.ANSWERED)


def worst(statuses: Iterable[Status]) -> Status:
    """The one exit status that stands for several."""
    return min(statuses, key=_WORST_FIRST.index)


def each_file(
    jobs: Sequence[tuple[str, Targets]],
    work: Callable[[str, Targets], Status],
    record_failure: Callable[[str, str | None, str], None],
    json_keys: Sequence[str],
) -> Status:
    """Call `work(file, targets)` for each job, and return the worst status.

    A failure is printed and passed to `record_failure(file, answer, cause)`, where the answer is
    "undecided" after a limit and None otherwise. `json_keys` is empty without `--json`. With it,
    it lists the keys that every printed object has, beginning with the key of the answer.
    """
    statuses = []
    for position, (file, targets) in enumerate(jobs):
        if position and not json_keys:
            say()
        try:
            statuses.append(work(file, targets))
        except FAILURES as error:
            status, heading, cause = explain(error)
            answer = "undecided" if status == Status.UNDECIDED else None
            if len(jobs) == 1 and answer is None:
                raise
            is_named = isinstance(error, InputError) and error.names_file
            complain(f"{heading}: {cause}" if is_named else f"{heading}: {file}: {cause}")
            statuses.append(status)
            record_failure(file, answer, cause)
            if json_keys:
                known = {json_keys[0]: answer, "reason" if answer else "error": cause}
                say_json({"file": file, **dict.fromkeys(json_keys), **known})
    return worst(statuses)


def subject_of(file: str) -> str:
    """The name of an input at the start of a sentence."""
    return "The input" if file == "-" else file


def not_written(paths: Iterable[object], error: BaseException) -> Status:
    """Say which files could not be written, and why. Returns the exit status for that."""
    failure = explain(error)
    complain(f"not written: {', '.join(map(str, paths))}, since {failure.cause}")
    return failure.status


def draw_last(path: Path, draw: Callable[[], None]) -> Status:
    """Draw a command's single figure, once its answer is printed and its other files are written.

    Any fault in the figure becomes one line, and the command goes on. The user asked for this file
    by name, so the exit status says that it is missing. A results folder's figures only accompany
    its tables, and their faults are warnings: see `output.answer_then_figures`.
    """
    try:
        draw()
    except FAILURES as error:
        return not_written([path], error)
    except Exception as error:
        cause = f"the figure could not be drawn ({type(error).__name__}: {error})"
        return not_written([path], InputError(cause))
    return Status.ANSWERED
