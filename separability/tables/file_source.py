"""Any file as a Table: find its format, read it, and join it to its labels."""

import mmap
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from separability.errors import InputError
from separability.evidence.digests import bytes_digest, joint_digest, path_digest
from separability.support.files import PathLike
from separability.tables.column_names import (
    LABEL_NAMES,
    LIKELY_NAMES,
    plain_name,
    with_stored_index,
)
from separability.tables.formats.registry import Format, find_format, refuse_known
from separability.tables.formats.arrays import Shapes
from separability.tables.formats.content import read_bytes, to_utf8, unpack
from separability.tables.formats.csv.reader import read_mapped
from separability.tables.options import ReadOptions
from separability.tables.source import Source

T = TypeVar("T")

MAPPED_BYTES = 32 << 20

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
    """A folder, a file that can be streamed, or a large one; None for any other."""
    if path == "-" or not (os.path.isdir(path) or os.path.isfile(path)):
        return None
    whole, source = os.path.abspath(path), None
    form = find_format(whole, "parquet" if os.path.isdir(path) else None, text=False)
    is_large = os.path.getsize(path) >= MAPPED_BYTES
    if form and options.format in (None, form.name) and (form.streams or is_large):
        source = form.read(whole, options, of_labels)
    elif is_large:
        source = _read_mapped(whole, options, of_labels)
    return (source, partial(path_digest, whole)) if source else None


def _read_mapped(path: str, options: ReadOptions, of_labels: bool) -> Source | None:
    """Regular delimited UTF-8 text, the usual large file; None for any other."""
    if options.encoding or options.scheduler:
        return None
    try:
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        top, encoding = to_utf8(data[: data.rfind(b"\n", 0, MAPPED_BYTES // 4) + 1], None)
        if encoding != "utf-8" or _text_format(top, options).name != "delimited":
            return None
        return read_mapped(data, top, options, spaces=not of_labels)
    except (OSError, InputError):  # the ordinary way reports it
        return None


def _load(path: PathLike, options: ReadOptions, of_labels: bool) -> Digested:
    stored = read_bytes(path)
    data, digest = unpack(stored), partial(bytes_digest, stored)
    if form := find_format(data, options.format, text=False):
        return form.read(data, options, of_labels), digest
    if options.format is None:
        refuse_known(data)
    data, encoding = to_utf8(data, options.encoding)
    source = _text_format(data, options).read(data, options, of_labels)
    source.record = replace(source.record, encoding=encoding)
    if encoding != "utf-8":
        source.notes.append(f"{encoding} text")
    return source, digest


def _text_format(data: bytes, options: ReadOptions) -> Format:
    if options.format is None:
        refuse_known(data)
    if (form := find_format(data, options.format, text=True)) is None:
        raise InputError(f"it is text, and not in the format {options.format!r}; omit --format")
    return form


def array_shapes(path: PathLike) -> Shapes:
    """The arrays of an `.npz` or safetensors file, in their order; none for any other file.

    Each can be read by its name, with the option `sheet`.
    """
    name = os.fspath(path)
    try:
        form = find_format(name, None, text=False) if os.path.isfile(name) else None
        shapes = getattr(form and form.module, "shapes", None)
        return shapes(name) if shapes else {}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
