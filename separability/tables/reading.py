"""Any file as a Table: find its format, read it, and join it to its labels."""

import mmap
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from separability.errors import InputError
from separability.evidence.digests import bytes_digest, joint_digest, path_digest
from separability.support.files import PathLike
from separability.tables.assembly import assemble
from separability.tables.choosing import LABEL_NAMES, LIKELY_NAMES, plain_name
from separability.tables.csv.reader import read_delimited, read_mapped
from separability.tables.opening import ZIP, members, read_bytes, text_lines, to_utf8, unpack
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.source import Source
from separability.tables.table import Table

T = TypeVar("T")

MAPPED_BYTES = 32 << 20
_MAGIC = {b"\x93NUMPY": "npy", b"PAR1": "parquet"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_LIBSVM_LINE = re.compile(rb"[^\s:;\"]+((?:[ \t]+(?:[0-9]+|qid):[^\s:,;]+)*+)[ \t]*(?:#.*)?")

Digested = tuple[Source, Callable[[], str]]
"""A source, and a way to its digest."""


def read_file(path: PathLike, options: ReadOptions = DEFAULTS) -> Table:
    """Read a file, a folder of Parquet files, or standard input for "-"."""
    return read_with(assemble, path, options)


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
        raise InputError(f"{_shown(path)}: {error}") from None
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
    """Formats that can be streamed are not loaded here."""
    if path != "-" and (os.path.isdir(path) or os.path.isfile(path)):
        kind = "parquet" if os.path.isdir(path) else _by_magic(read_bytes(path, 8))
        if kind and options.format in (None, kind):
            whole = os.path.abspath(path)
            return _binary(kind, whole, options, of_labels), partial(path_digest, whole)
        if mapped := _read_mapped(path, options, of_labels):
            return mapped
    stored = read_bytes(path)
    data = unpack(stored)
    if data.startswith(_OLD_EXCEL):
        raise InputError("it is an old .xls workbook, or has a password; save it as .xlsx or CSV")
    kind = options.format or _by_magic(data) or _by_members(data)
    if kind in ("parquet", "npy", "npz", "excel"):
        source = _binary(kind, data, options, of_labels)
    else:
        source = _text(kind, data, options, of_labels)
    return source, partial(bytes_digest, stored)


def _read_mapped(path: PathLike, options: ReadOptions, of_labels: bool) -> Digested | None:
    """Large and regular delimited UTF-8 text, the usual large file; None for any other."""
    if (
        options.encoding
        or options.scheduler
        or not os.path.isfile(path)
        or os.path.getsize(path) < MAPPED_BYTES
    ):
        return None
    try:
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        top, encoding = to_utf8(data[: data.rfind(b"\n", 0, MAPPED_BYTES // 4) + 1], None)
        if encoding != "utf-8" or (options.format or _by_content(top)) != "delimited":
            return None
        source = read_mapped(data, top, options, spaces=not of_labels)
    except (OSError, InputError):  # the ordinary way reports it
        return None
    return (source, partial(path_digest, os.path.abspath(path))) if source else None


def _by_magic(data: bytes) -> str | None:
    if data.startswith(b"PAR1") and data[4:5].decode("latin-1").isprintable():
        return None  # text whose first column is called PAR1
    return next((kind for magic, kind in _MAGIC.items() if data.startswith(magic)), None)


def _by_members(data: bytes) -> str | None:
    if not data.startswith(ZIP):
        return None
    names = members(data)
    if any(name.startswith("xl/") for name in names):
        return "excel"
    if names and all(name.endswith(".npy") for name in names):
        return "npz"
    if "content.xml" in names:
        raise InputError("it is an OpenDocument file; save it as .xlsx or CSV")
    raise InputError(f"it is an archive of {len(names)} files; unpack it and name one of them")


def _binary(kind: str, data: str | bytes, options: ReadOptions, of_labels: bool) -> Source:
    if kind == "parquet":
        from separability.tables.formats.parquet import read_parquet

        return read_parquet(data, options)
    _refuse_scheduler(options)
    if kind == "excel":
        from separability.tables.formats.excel import read_excel

        return read_excel(data, options)
    from separability.tables.formats.npy import read_npy, read_npz

    return (read_npy if kind == "npy" else read_npz)(data, options, of_labels)


def _text(kind: str | None, data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    _refuse_scheduler(options)
    data, encoding = to_utf8(data, options.encoding)
    kind = kind or _by_content(data)
    if kind == "arff":
        from separability.tables.formats.arff import read_arff

        source = read_arff(data)
    elif kind == "libsvm":
        from separability.tables.formats.libsvm import read_libsvm

        source = read_libsvm(data, options)
    else:
        source = read_delimited(data, options, spaces=not of_labels)
    source.record = replace(source.record, encoding=encoding)
    if encoding != "utf-8":
        source.notes.append(f"{encoding} text")
    return source


def _by_content(data: bytes) -> str:
    if re.match(rb'\s*(?:\{\s*"|\[\s*[\[{]|<[?!]|<html)', data):
        raise InputError("it looks like JSON, XML or HTML; save the table as CSV")
    return "arff" if _ARFF.match(data) else "libsvm" if _looks_like_libsvm(data) else "delimited"


def _looks_like_libsvm(data: bytes) -> bool:
    lines = [line.strip().encode() for line in islice(text_lines(data), 20)]
    found = [_LIBSVM_LINE.fullmatch(line) for line in lines if line and not line.startswith(b"#")]
    with_entries = sum(bool(match and match[1]) for match in found)
    return bool(found and found[0]) and with_entries > found.count(None)


def _refuse_scheduler(options: ReadOptions) -> None:
    if options.scheduler:
        raise InputError("--scheduler needs a Parquet file or a folder of them; omit it")
