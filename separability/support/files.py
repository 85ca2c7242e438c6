"""Files: writing output safely, and listing the files of a table's folder.

Output is written completely or not at all, and never over an input.
"""

import csv
import json
import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from separability.errors import InputError
from separability.support.text import plain

PathLike = str | os.PathLike[str]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?(/\d+)?")
_FORMULA = re.compile(r"\n|\s*[=+\-@]")
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_drafts: set[Path] = set()
"""The hidden files and folders that are being written now."""


@contextmanager
def readable(path: str) -> Iterator[None]:
    """Report a failure to open or read `path` inside the block as an `InputError`."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "unreadable"
        raise InputError(f"{path}: {reason.lower()}; check the path") from None


def parquet_files(folder: str) -> list[str]:
    """The Parquet files in a folder and its subfolders, with `part.2` before `part.10`.

    They are found by their suffix or, if no file has a Parquet suffix, by their first bytes.
    """
    return _data_files(folder, _has_parquet_name) or unnamed_parquet_files(folder)


def table_files(folder: str) -> list[str]:
    """The files that make a folder one table: its Parquet files, or else its `saved_shards`."""
    return parquet_files(folder) or saved_shards(folder)


def saved_shards(folder: str) -> list[str]:
    """The Arrow files that Hugging Face's `save_to_disk` lists in a folder's `state.json`.

    Other Arrow files beside them are caches of other tables.
    """
    try:
        listed = json.loads(Path(folder, "state.json").read_bytes())["_data_files"]
        return [os.path.join(folder, os.path.basename(shard["filename"])) for shard in listed]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []


def unnamed_parquet_files(folder: str) -> list[str]:
    """The Parquet files in a folder that lack a Parquet suffix, as those of Hive and Athena do."""
    return _data_files(folder, _is_unnamed_parquet)


def _has_parquet_name(file: Path) -> bool:
    return file.suffix.lower() in (".parquet", ".parq", ".pq")


def _is_unnamed_parquet(file: Path) -> bool:
    if _has_parquet_name(file) or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def _data_files(folder: str, is_wanted: Callable[[Path], bool]) -> list[str]:
    """The wanted files in and below a folder, in natural order and without hidden ones."""
    found = []
    for file in Path(folder).rglob("*"):
        parts = file.relative_to(folder).parts
        hidden = any(part.startswith(("_", ".")) for part in parts)
        if file.is_file() and not hidden and is_wanted(file):
            order = re.sub("[0-9]+", lambda digits: digits[0].zfill(20), "/".join(parts))
            found.append((order, os.fspath(file)))
    return [file for _, file in sorted(found)]


def partition_values(folder: str, file: str) -> dict[str, str | None]:
    """The `name=value` subfolders between a folder and its file, as Hive and Spark write them.

    >>> partition_values("data", "data/city=New%20York/y=__HIVE_DEFAULT_PARTITION__/0.parquet")
    {'city': 'New York', 'y': None}
    """
    pairs = [
        part.split("=", 1) for part in Path(file).relative_to(folder).parts[:-1] if "=" in part
    ]
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output path that cannot be written, or that would overwrite something in use.

    Commands call this before they start work, so that no result is lost at the end.
    """
    target = Path(path)
    if str(target) == "-" or _is_printed_to(target):
        raise InputError(f"{target} is where the answer is printed; name another file")
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise InputError(f"the folder {target.parent} does not exist; create it first")
    for source in inputs:
        if target.exists() and os.path.exists(source) and target.samefile(source):
            raise InputError(f"{target} is an input and would be lost; choose another name")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"{target} cannot be written; choose a place where you may write")


def _is_printed_to(target: Path) -> bool:
    """Whether standard output or standard error is redirected to this file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if target.is_file() and os.path.samestat(target.stat(), os.fstat(descriptor)):
                return True
    return False


@contextmanager
def hidden_draft(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a path for a hidden file or folder. Whatever is still there afterwards is removed.

    SIGTERM and SIGHUP normally end a process without any cleaning up. So inside the block they get
    a handler that removes the drafts first, unless the program has set a handler of its own. Only
    the main thread can set one.
    """
    draft, caught = folder / f".{secrets.token_hex(6)}.part{suffix}", []
    if threading.current_thread() is threading.main_thread():
        caught = [each for each in _ENDING_SIGNALS if signal.getsignal(each) == signal.SIG_DFL]
    try:
        _drafts.add(draft)
        for number in caught:
            signal.signal(number, _remove_drafts_and_end)
        yield draft
    finally:
        _remove(draft)
        _drafts.discard(draft)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()


def _remove_drafts_and_end(number: int, _: object) -> None:
    for draft in list(_drafts):
        _remove(draft)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds.

    The temporary path has the same suffix, since libraries choose a format by it.
    """
    check_output(path)
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
            yield Path(path)
            return
        target = Path(path).resolve()
        with hidden_draft(target.parent, target.suffix) as draft:
            yield draft
            os.replace(draft, target)
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {error.strerror}; free space or choose another place"
        ) from None


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text with Unix line ends."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def csv_cell(value: object) -> str:
    """A value as the text of a CSV cell that is safe in a spreadsheet and in a terminal.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, and control
    characters are escaped.

    >>> [csv_cell(value) for value in ("=1+1", "-2.5e-3", None, True)]
    ["'=1+1", '-2.5e-3', '', 'true']
    """
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value).lower()
    text = plain(str(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_csv(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows under a header, one at a time. A missing key gives an empty cell."""
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(csv_cell, columns))
        writer.writerows([csv_cell(row.get(name)) for name in columns] for row in rows)
