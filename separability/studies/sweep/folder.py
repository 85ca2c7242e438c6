"""A results folder belongs to the spec that made it."""

import json
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from separability.errors import InputError
from separability.support.files import write_text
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
    """What made this folder; None if it holds no record of ours."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.get("format") == FORMAT else None


def claim(folder: Path, identity: Mapping[str, Any], outputs: Iterable[str]) -> None:
    """Make the folder, or accept it if the same `identity` made it. Nothing else is overwritten."""
    if (record := read_record(folder)) is not None:
        if differ := [key for key in identity if record.get(key) != identity[key]]:
            what = "command" if "command" in differ else " and ".join(differ)
            raise InputError(
                f"{folder} was made by another spec, which differs in its {what}; choose another "
                "folder, or resume this one with the command that made it"
            )
        for draft in folder.glob(".????????????.part*"):  # left by a kill
            draft.unlink(missing_ok=True)
        return
    try:
        if taken := [name for name in (RECORD, *outputs) if (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]} exists and would be lost; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"the folder {folder} cannot be made: {error.strerror}; choose another place"
        ) from None
    record = {"format": FORMAT, **identity, "versions": versions()}
    write_text(folder / RECORD, json.dumps(record, indent=2) + "\n")
