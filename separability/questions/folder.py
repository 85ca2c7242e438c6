"""A results folder belongs to the spec that made it."""

import json
import os
import platform
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from separability.errors import InputError
from separability.support.files import PathLike, check_output, write_text
from separability.version import __version__

FORMAT = 1
RECORD = "run.json"
_LIBRARIES = ("numpy", "scipy", "numba", "python-flint", "scikit-learn")


def versions() -> dict[str, str]:
    """This release, Python's, and those of the installed libraries that results pass through."""
    found = {"separability": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def versions_text() -> str:
    """The same, for the foot of a page."""
    return ", ".join(f"{name} {number}" for name, number in versions().items())


def read_record(folder: Path) -> dict[str, Any] | None:
    """What made this folder; None if it holds no record of ours, or a damaged one."""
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
    """Say what made this folder, unless its record says so already."""
    if not identity.items() <= (read_record(folder) or {}).items():
        record = {"format": FORMAT, **identity, "versions": versions()}
        write_text(folder / RECORD, json.dumps(record, indent=2) + "\n")


def claim(
    folder: Path,
    identity: Mapping[str, Any],
    outputs: Iterable[str],
    recognise: Callable[[], bool] = lambda: False,
    may_grow: str | None = None,
) -> None:
    """Make the folder, or accept it if the same `identity` made it. Nothing else is overwritten.

    The count named `may_grow` may have been smaller. A folder whose record is damaged is accepted
    if we `recognise` what it holds. In both cases the caller writes the record when it is done.
    """
    record = read_record(folder) or {}
    taken = [name for name in (RECORD, *outputs) if os.path.lexists(folder / name)]
    if record.get("command", identity["command"]) != identity["command"]:
        raise _another_spec(folder, "command")
    if identity.keys() <= record.keys():
        differ = [key for key in identity if record[key] != identity[key]]
        if may_grow in differ and isinstance(before := record[may_grow], int):
            if before < identity[may_grow]:
                differ.remove(may_grow)
            elif len(differ) == 1:
                raise _another_spec(folder, f"{may_grow}: it has {before:,}, which can only rise")
        if differ:
            raise _another_spec(folder, " and ".join(differ))
    elif not taken:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"the folder {folder} cannot be made: {error.strerror}; choose another place"
            ) from None
        write_record(folder, identity)
    elif not recognise():
        raise InputError(
            f"{folder / taken[0]} exists and would be lost; choose another folder, or resume this "
            "one with the command that made it"
        )
    for draft in folder.glob(".????????????.part*"):  # left by a kill
        draft.unlink(missing_ok=True)


class Outputs(NamedTuple):
    """The files of a command whose every run replaces the one before."""

    command: str
    names: tuple[str, ...]

    def claim(self, folder: PathLike) -> Path:
        """Make the folder, unless that would overwrite what this command did not write."""
        claim(Path(folder), {"command": self.command}, self.names)
        return Path(folder)

    def reserve(self, folder: PathLike, inputs: Iterable[object]) -> None:
        """Claim the folder, and refuse it if an output would replace a file among the inputs."""
        files = [each for each in inputs if isinstance(each, str | os.PathLike)]
        folder = self.claim(folder)
        for name in self.names:
            check_output(folder / name, files)


def _another_spec(folder: Path, what: str) -> InputError:
    return InputError(
        f"{folder} was made by another spec, which differs in its {what}; choose another folder, "
        "or resume this one with the command that made it"
    )
