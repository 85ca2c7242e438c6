"""A file as a Source: open it, find its format, and let that format give the raw columns."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from separability.errors import InputError, Option, Remedy, with_remedies
from separability.evidence.digests import bytes_digest, joint_digest, path_digest
from separability.support.files import PathLike, parquet_files, saved_shards
from separability.tables import first_line
from separability.tables.column_names import with_stored_index
from separability.tables.formats.arrays import Shapes, StoredArray
from separability.tables.formats.content import decode_text, read_bytes, unpack, without_fence
from separability.tables.formats.registry import find_format, refuse_known
from separability.tables.options import ReadOptions
from separability.tables.source import RaggedLine, Source

_LARGE_FILE_BYTES = 32 << 20
"""A binary file this large is read from its path, so that its bytes need not stay in memory."""

QUOTE_TEXT = "put double quotes around each value that contains a comma or another separator"

Digested = tuple[Source, Callable[[], str]]
"""A source, and the function that computes the digest of its file."""


def file_source(path: PathLike, options: ReadOptions) -> Digested:
    """Read the raw columns of a file, and those of its file of labels if the options name one."""
    source, digest = _read(path, options)
    if options.labels is None:
        return source, digest
    source.label_source, labels_digest = read_label_file(source, options.labels, options)
    source.warnings += source.label_source.warnings
    source.record = replace(source.record, labels_file=_path_from(path, options.labels))
    note = f"labels from {os.fspath(options.labels)}"
    # Half of all files of 0s and 1s begin with 0, which is too many for a warning.
    if first_line.may_be_pandas_header(source.label_source):
        note += ", whose first line (0) was read as a label and not as a header"
    source.notes.append(note)
    return source, partial(joint_digest, digest, labels_digest)


def _path_from(data: PathLike, labels: PathLike) -> str:
    """The path of the labels from the data's folder, so that the two can be moved together."""
    try:
        return Path(os.path.relpath(labels, os.path.dirname(os.path.abspath(data)))).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return Path(os.path.abspath(labels)).as_posix()


@contextmanager
def naming_the_file(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of any refusal that is raised while the file is read."""
    try:
        yield
    except InputError as error:
        raise _about(_shown(path), error) from None
    except MemoryError:
        raise InputError(
            f"{_shown(path)}: it does not fit in memory; save it as .npy or Parquet, which are "
            "streamed",
            names_file=True,
        ) from None


def _shown(path: PathLike) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def _about(subject: str, error: InputError) -> InputError:
    """A copy of an error that begins with the file that it is about, and keeps its remedies."""
    return InputError(f"{subject}: {error.problem}", remedies=error.remedies, names_file=True)


def read_label_file(
    data: Source, path: PathLike, given: ReadOptions, noun: str = "labels"
) -> Digested:
    """Read a file with a value for each row of `data`: its labels, or whatever `noun` names.

    Options about text apply to that file only if the data itself is not text.
    """
    options = ReadOptions(label=given.label)
    if data.line_of is None:
        options = replace(given, format=None, sheet=None, scheduler=None)
    subject = f"the {noun} in {_shown(path)}"
    try:
        source, digest = _read(path, options, of_labels=True)
        if source.record.format == "delimited" and options.header is None:
            if (header := first_line.corrected_guess(source, data.count, noun)) is not None:
                source, digest = _read(path, replace(options, header=header), of_labels=True)
            source.warnings += first_line.lone_value_warnings(source, data.count)
    except RaggedLine as error:
        problem = f"its lines do not all split alike ({error.problem})"
        raise _about(
            subject, InputError(problem, remedies=[QUOTE_TEXT, "correct the line"])
        ) from None
    except InputError as error:
        raise _about(subject, error) from None
    source.warnings = [f"{subject}: {warning}" for warning in source.warnings]
    return source, digest


def _read(path: PathLike, options: ReadOptions, of_labels: bool = False) -> Digested:
    """Read one file. `of_labels` says that it holds the labels of another file."""
    source, digest = _read_in_place(path, options, of_labels) or _load(path, options, of_labels)
    return with_stored_index(source), digest


def _read_in_place(path: PathLike, options: ReadOptions, of_labels: bool) -> Digested | None:
    """Read a folder, or a binary file that is large or can be streamed. None for any other file."""
    if path == "-" or not (os.path.isdir(path) or os.path.isfile(path)):
        return None
    absolute = os.path.abspath(path)
    named = None
    if os.path.isdir(path):
        named = "arrow" if saved_shards(absolute) and not parquet_files(absolute) else "parquet"
    form = find_format(absolute, named, text=False)
    if form is None or options.format not in (None, form.name):
        return None
    if not form.streams and os.path.getsize(path) < _LARGE_FILE_BYTES:
        return None
    return form.read(absolute, options, of_labels), partial(path_digest, absolute)


def _load(path: PathLike, options: ReadOptions, of_labels: bool) -> Digested:
    """Read a file of any format from its bytes, which are unpacked first if need be."""
    stored = read_bytes(path)
    data, digest = unpack(stored), partial(bytes_digest, stored)
    if form := find_format(data, options.format, text=False):
        return form.read(data, options, of_labels), digest
    return _read_text(data, options, of_labels), digest


def _read_text(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Decode a text file, and read it in the text format that it has."""
    if options.format is None:
        refuse_known(data)
    text = decode_text(data, options.encoding)
    if options.format is None:
        refuse_known(text.utf8)  # HTML or JSON in UTF-16 is recognised only once it is decoded
    unfenced = without_fence(text.utf8)
    if (form := find_format(unfenced, options.format, text=True)) is None:
        raise InputError(
            f"it is text, and not in the format {options.format!r}; omit {Option('format')}"
        )
    fenced = unfenced is not text.utf8 and form.name != "delimited"  # that reader skips a fence
    source = form.read(unfenced if fenced else text.utf8, options, of_labels)
    source.record = replace(source.record, encoding=text.encoding, fenced=fenced)
    if text.encoding != "utf-8":
        source.notes.append(f"{text.encoding} text")
    if text.doubt:
        source.warnings.insert(0, _guess_warning(text.doubt, of_labels))
        if not source.count:  # a wrong guess of UTF-16 leaves no line ends, and so no rows
            raise InputError(f"no rows were found: {source.warnings[0]}")
    return source


def _guess_warning(doubt: str, of_labels: bool) -> str:
    """The warning about a guessed encoding. The option is for the data, not a file of labels."""
    remedies: list[Remedy] = ["correct the line if it is damaged", "save the file as UTF-8"]
    if not of_labels:
        remedies.append(f"name its encoding with {Option('encoding')}")
    return with_remedies(doubt, remedies)


def array_shapes(path: PathLike) -> Shapes:
    """The arrays of an `.npz` or safetensors file, in their order; none for any other file.

    Each can be read by its name, with the option `sheet`.
    """
    name = os.fspath(path)
    with naming_the_file(name):
        form = find_format(name, None, text=False) if os.path.isfile(name) else None
        return form.shapes(name) if form else {}


def stored_array(path: PathLike, array: str | None) -> StoredArray | None:
    """The array of an `.npy` file, or the named one of an archive. None for any other file."""
    name = os.fspath(path)
    with naming_the_file(name):
        form = find_format(name, None, text=False) if os.path.isfile(name) else None
        return form.array(name, array) if form else None
