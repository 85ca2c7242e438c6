"""Any file as a Table: find its format, read it, and join it to its labels."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from separability.errors import InputError, Option, Remedy, with_remedies
from separability.evidence.digests import bytes_digest, joint_digest, path_digest
from separability.support.files import PathLike
from separability.tables.column_names import (
    LABEL_NAMES,
    LIKELY_NAMES,
    plain_name,
    with_stored_index,
)
from separability.tables.formats.arrays import Shapes
from separability.tables.formats.content import decode_text, read_bytes, unpack
from separability.tables.formats.registry import find_format, refuse_known
from separability.tables.options import ReadOptions
from separability.tables.source import Source

T = TypeVar("T")

_LARGE_FILE_BYTES = 32 << 20
"""A binary file this large is read from its path, so that its bytes need not stay in memory."""

Digested = tuple[Source, Callable[[], str]]
"""A source, and a way to its digest."""


def read_with(
    build: Callable[[Source, ReadOptions, Callable[[], str]], T],
    path: PathLike,
    options: ReadOptions,
) -> T:
    """What `build` makes of a file's columns. An error names the file."""
    try:
        source, digest = _read(path, options)
        if source.label_source and options.labels is None:
            options = replace(options, label=None)  # the reader has used it
        if options.labels is not None:
            source.label_source, second = _read_labels(source, options.labels, options)
            for warning in source.label_source.warnings:
                source.warnings.append(f"the labels in {_shown(options.labels)}: {warning}")
            folder = os.path.dirname(os.path.abspath(path))
            name = Path(os.path.relpath(options.labels, folder)).as_posix()
            source.record = replace(source.record, labels_file=name)
            source.notes.append(f"labels from {os.fspath(options.labels)}")
            digest = partial(joint_digest, digest, second)
        return build(source, options, digest)
    except InputError as error:
        raise InputError(f"{_shown(path)}: {error.problem}", remedies=error.remedies) from None
    except MemoryError:
        raise InputError(
            f"{_shown(path)}: it does not fit in memory; save it as .npy or Parquet, which are "
            "streamed"
        ) from None


def _shown(path: PathLike) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def _read_labels(data: Source, path: PathLike, given: ReadOptions) -> Digested:
    """Options about text apply to the labels only where the data itself is not text."""
    options = ReadOptions(label=given.label)
    if data.line_of is None:
        options = replace(given, format=None, sheet=None, scheduler=None)
    try:
        source, digest = _read(path, options, of_labels=True)
        # A first label that occurs only once looks like a header, but the lengths tell.
        guessed = source.record.format == "delimited" and options.header is None
        if guessed and len(source.header) == 1 and source.count != data.count:
            if plain_name(source.header[0]) in LABEL_NAMES | LIKELY_NAMES:
                return source, digest
            return _read(path, replace(options, header=False), of_labels=True)
    except InputError as error:
        raise InputError(f"the labels in {_shown(path)}: {error}") from None
    return source, digest


def _read(path: PathLike, options: ReadOptions, of_labels: bool = False) -> Digested:
    """The columns of a file, in which a stored index is marked as such."""
    source, digest = _read_in_place(path, options, of_labels) or _load(path, options, of_labels)
    return with_stored_index(source), digest


def _read_in_place(path: PathLike, options: ReadOptions, of_labels: bool) -> Digested | None:
    """Read a folder, or a binary file that is large or can be streamed. None for any other file."""
    if path == "-" or not (os.path.isdir(path) or os.path.isfile(path)):
        return None
    absolute = os.path.abspath(path)
    form = find_format(absolute, "parquet" if os.path.isdir(path) else None, text=False)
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
    if (form := find_format(text.utf8, options.format, text=True)) is None:
        raise InputError(
            f"it is text, and not in the format {options.format!r}; omit {Option('format')}"
        )
    source = form.read(text.utf8, options, of_labels)
    source.record = replace(source.record, encoding=text.encoding)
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
    try:
        form = find_format(name, None, text=False) if os.path.isfile(name) else None
        return form.shapes(name) if form else {}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
