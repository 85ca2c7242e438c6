"""The one writer of results folders.

A question first claims its folder, so that nothing of anyone else's is overwritten. It then
describes what the folder holds as `Contents`, and `write_folder` writes them: the tables and other
files first, and the figures and the page last, so that a fault in a figure never costs a result.
"""

import json
import os
import platform
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from separability.errors import InputError, LimitReached
from separability.questions.page import Facts, Folded, Heading, Image, Page, Part, page_html
from separability.support.figures import drawing, figure_files
from separability.support.files import PathLike, check_output, write_csv, write_text
from separability.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
"""A row of a table, by column name."""

FORMAT = 1
RECORD = "run.json"
"""The file that says which command, settings and versions made a folder."""
PAGE = "index.html"
_LIBRARIES = ("numpy", "scipy", "numba", "python-flint", "scikit-learn")

_postponed: ContextVar[list[Callable[[], None]] | None] = ContextVar("postponed", default=None)
"""Inside `figures_last`, the drawing that waits for the end of the block."""


@dataclass(frozen=True)
class TableFile:
    """A CSV file, such as "summary.csv". Its columns are the keys of its first row."""

    name: str
    rows: Sequence[Mapping[str, object]]
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What each column means, for the page: an entry for every column, or none at all."""
    columns: Sequence[str] = ()
    """The header, for a table that may have no rows."""

    @property
    def header(self) -> Sequence[str]:
        """The names of the columns, in order."""
        return self.columns or list(self.rows[0])


@dataclass(frozen=True)
class OtherFile:
    """A file that `write` makes at the path that it is given, such as a certificate."""

    name: str
    write: Callable[[Path], object]
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """If the file is a table: its columns in order, and what each means."""


@dataclass(frozen=True)
class FigureFile:
    """A figure, which is saved as PNG, PDF and SVG: the files `figure_files(name)`."""

    name: str
    caption: str
    draw: Callable[["Figure"], object]
    """Draws on an empty matplotlib figure."""
    size: tuple[float, float] = (7.0, 4.5)
    """The width and the height, in inches."""


@dataclass(frozen=True)
class Contents:
    """Everything that a question puts into its folder."""

    files: Sequence[TableFile | OtherFile] = ()
    figures: Sequence[FigureFile] = ()
    page: Page | None = None
    """The writer ends the page with the meanings of the columns and with the versions."""
    outdated: Sequence[str] = ()
    """Files of an earlier run that would mislead beside the new ones. They are removed first."""


class FigureWarning(RuntimeWarning):
    """A figure could not be drawn. Everything else in its folder was written."""


def write_folder(
    folder: Path,
    contents: Contents,
    while_drawing: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Write the files into a claimed folder, and then the figures and the page.

    Inside `figures_last`, the figures and the page wait for the end of that block. They are made
    within the context `while_drawing()`, which can hold them to a time limit.
    """
    for name in contents.outdated:
        (folder / name).unlink(missing_ok=True)
    for file in contents.files:
        if isinstance(file, TableFile):
            write_csv(folder / file.name, file.header, file.rows)
        else:
            file.write(folder / file.name)

    def draw() -> None:
        with while_drawing():
            images = {figure.name: _write_figure(folder, figure) for figure in contents.figures}
            if (page := contents.page) is not None:
                parts = [*page.parts, *_column_meanings(contents), _versions_text()]
                write_text(folder / PAGE, page_html(Page(page.title, parts), images))

    if (waiting := _postponed.get()) is None:
        draw()
    else:
        waiting.append(draw)


@contextmanager
def figures_last() -> Iterator[None]:
    """Postpone every folder's figures and page until this block has ended without an error.

    A command calls its public function and prints the answer inside the block.
    """
    waiting: list[Callable[[], None]] = []
    token = _postponed.set(waiting)
    try:
        yield
    finally:
        _postponed.reset(token)
    for draw in waiting:
        draw()


def _write_figure(folder: Path, figure: FigureFile) -> Image:
    """Save the figure in every format. Any fault becomes a warning that names the file."""
    png, *copies = (folder / name for name in figure_files(figure.name))
    try:
        with drawing(png, figure.size, copies) as canvas:
            figure.draw(canvas)
        return Image(figure.caption, png.read_bytes())
    except LimitReached:
        raise
    except Exception as error:
        for path in (png, *copies):
            with suppress(OSError):
                path.unlink()  # an earlier run's figure would not match the new tables
        reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        message = f"a figure could not be drawn, so {png} is missing ({reason})"
        warnings.warn(message, FigureWarning, stacklevel=1)
        return Image(figure.caption, None)


def _column_meanings(contents: Contents) -> Iterator[Part]:
    tables = [file for file in contents.files if file.descriptions]
    if tables:
        yield Heading("The files, and what their columns mean")
        yield "This page rounds its numbers to about four digits. The CSV files have them in full."
    for table in tables:
        names = table.header if isinstance(table, TableFile) else table.descriptions
        yield Folded(table.name, Facts({name: table.descriptions[name] for name in names}))


def versions() -> dict[str, str]:
    """The versions of this package, of Python, and of the libraries that results depend on."""
    found = {"separability": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _versions_text() -> str:
    used = ", ".join(f"{name} {number}" for name, number in versions().items())
    return f"Made with {used}."


def read_record(folder: Path) -> dict[str, Any] | None:
    """The contents of the folder's `RECORD`; None if that file is missing, damaged or not ours."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        return None
    if record["format"] > FORMAT and "versions" in record:
        raise InputError(f"{folder / RECORD} is from a later release; upgrade separability")
    return record if record["format"] == FORMAT else None


def write_record(folder: Path, identity: Mapping[str, Any]) -> None:
    """Record the command and settings that made this folder, unless they are recorded already."""
    recorded = read_record(folder) or {}
    if not identity.items() <= recorded.items():
        record = {"format": FORMAT, **identity, "versions": versions()}
        write_text(folder / RECORD, json.dumps(record, indent=2) + "\n")


def claim(
    folder: Path,
    identity: Mapping[str, Any],
    outputs: Iterable[str],
    recognise: Callable[[], bool] = lambda: False,
    may_grow: str | None = None,
) -> None:
    """Create the folder, or accept an existing one where writing `outputs` loses nothing.

    `identity` holds the command and the settings that its results depend on. A folder that was
    made with other settings is refused, except that the count named by `may_grow` may have been
    smaller. A folder with outputs but no usable record is accepted only if `recognise()` finds
    that the files are ours. In these two cases the caller writes the record once it has finished.
    """
    record = read_record(folder) or {}
    existing = [name for name in (RECORD, *outputs) if os.path.lexists(folder / name)]
    if record.get("command", identity["command"]) != identity["command"]:
        raise _made_by_another_spec(folder, "command")
    if identity.keys() <= record.keys():
        _require_same_settings(folder, record, identity, may_grow)
    elif not existing:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"the folder {folder} cannot be made: {error.strerror}; choose another place"
            ) from None
        write_record(folder, identity)
    elif not recognise():
        raise InputError(
            f"{folder / existing[0]} exists and would be lost; choose another folder, or resume "
            "this one with the command that made it"
        )
    for draft in folder.glob(".????????????.part*"):  # half-written by a run that was killed
        draft.unlink(missing_ok=True)


def _require_same_settings(
    folder: Path, record: Mapping[str, Any], identity: Mapping[str, Any], may_grow: str | None
) -> None:
    differing = [key for key in identity if record[key] != identity[key]]
    if may_grow in differing and isinstance(before := record[may_grow], int):
        if before < identity[may_grow]:
            differing.remove(may_grow)
        elif len(differing) == 1:
            difference = f"{may_grow}: it has {before:,}, which can only rise"
            raise _made_by_another_spec(folder, difference)
    if differing:
        raise _made_by_another_spec(folder, " and ".join(differing))


def _made_by_another_spec(folder: Path, difference: str) -> InputError:
    return InputError(
        f"{folder} was made by another spec, which differs in its {difference}; choose another "
        "folder, or resume this one with the command that made it"
    )


class Outputs(NamedTuple):
    """The files that a command may write, if each of its runs replaces the results of the last."""

    command: str
    names: tuple[str, ...]
    released: tuple[str, ...] = ()
    """The files that earlier releases wrote without listing them in `RECORD`; by default all."""

    def claim(self, folder: PathLike) -> Path:
        """Create the folder, unless that would overwrite a file that this command did not write."""
        path = Path(folder)
        claim(path, {"command": self.command}, self.names)
        listed = (read_record(path) or {}).get("files")
        ours = listed if isinstance(listed, list) else (self.released or self.names)
        for name in self.names:
            if name not in ours and os.path.lexists(path / name):
                raise InputError(
                    f"{path / name} was not written by {self.command}, and would be lost; move it, "
                    "or choose another folder"
                )
        return path

    def reserve(self, folder: PathLike, inputs: Iterable[object]) -> None:
        """Claim the folder before the work starts, and refuse to write over one of the `inputs`."""
        files = [each for each in inputs if isinstance(each, str | os.PathLike)]
        folder = self.claim(folder)
        for name in self.names:
            check_output(folder / name, files)

    def write(self, folder: PathLike, contents: Contents) -> None:
        """Claim the folder and write the contents, in the order of `write_folder`."""
        path = self.claim(folder)
        files = [name for name in self.names if name not in contents.outdated]
        write_record(path, {"command": self.command, "files": files})
        write_folder(path, contents)
