"""From a path to bytes, and from bytes to text."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any
from zipfile import ZipFile

from separability.errors import InputError
from separability.support import limits
from separability.support.files import PathLike
from separability.support.validation import usable_memory

Content = str | bytes
"""The path of a file, or its bytes."""

_KEPT_UNMEASURED = 1 << 27
_PACKERS = {b"\x1f\x8b\x08": "gzip", b"BZh.1AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
_ZIP = b"PK\3\4"


@contextmanager
def reading_as(kind: str, remedy: str = "save it again") -> Iterator[None]:
    """Libraries report damaged files by many kinds of exception; users get one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise  # a library written in Rust reports a panic as no ordinary exception
        reason = repr(str(error).partition("\n")[0][:200] or type(error).__name__)
        raise InputError(f"it cannot be read as {kind} ({reason}); {remedy}") from None


def optional(module: str, extra: str) -> Any:
    """Import a library that comes with one of the extras."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"this needs {module}; install it, or the extra: pip install '.[{extra}]' in the clone"
        ) from None


def read_bytes(path: PathLike, size: int = -1) -> bytes:
    """The first bytes of a file, or of standard input for "-"."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(size)
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{(error.strerror or 'unreadable').lower()}; check the path") from None


def read_start(data: Content) -> bytes:
    """Bytes as they are, and of a path enough to tell a binary format by."""
    return read_bytes(data, 64) if isinstance(data, str) else data


def open_content(data: Content) -> IO[bytes]:
    return open(data, "rb") if isinstance(data, str) else io.BytesIO(data)


def _too_large(limit: int) -> InputError:
    return InputError(
        f"it unpacks to more than the limit of {limit:,} bytes; unpack it "
        "yourself, or save it as .npy or Parquet, which are streamed"
    )


def members(data: Content) -> list[str]:
    """The files in a zip archive, and none for anything else. Refuses one beyond the limit."""
    if not read_start(data).startswith(_ZIP):
        return []
    with reading_as("a zip archive"), open_content(data) as file, ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if sum(entry.file_size for entry in entries) > limits.DECOMPRESSED_BYTES:
        raise _too_large(limits.DECOMPRESSED_BYTES)
    return [entry.filename for entry in entries if not entry.filename.startswith("__MACOSX/")]


def member(data: Content, name: str) -> bytes:
    """One file of a zip archive, unpacked no further than the archive says that it goes."""
    with reading_as("a zip archive"), open_content(data) as file, ZipFile(file) as archive:
        return archive.open(name).read(archive.getinfo(name).file_size + 1)


def unpack(data: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file, or of a zip file around one table."""
    for magic, module in _PACKERS.items():
        if re.match(magic, data):
            with reading_as(f"a compressed file ({module})"):
                stream = import_module(module).open(io.BytesIO(data))
                return _bounded(stream, min(limits.most_unpacked(len(data)), usable_memory()))
    names = members(data)
    return member(data, names[0]) if len(names) == 1 and not names[0].endswith(".npy") else data


def _bounded(stream: IO[bytes], limit: int) -> bytes:
    """Large content is measured before it is kept, so that a refusal takes little memory."""
    content = stream.read(_KEPT_UNMEASURED)
    size = len(content)
    while size <= limit and (piece := stream.read(1 << 20)):
        size += len(piece)
    if size > limit:
        raise _too_large(limit)
    if size == len(content):
        return content
    stream.seek(0)
    return stream.read(size)


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The same text in UTF-8 without a byte-order mark, and the encoding that it had."""
    for name in [encoding] if encoding else _likely_encodings(data):
        try:
            name = codecs.lookup(name).name
            text = data
            if name != "utf-8" or not data.isascii():
                text = data.decode(name).removeprefix("\ufeff").encode()
        except LookupError:
            raise InputError(
                f"--encoding {name!r} is not known; try utf-8, utf-16, cp1252 or shift_jis"
            ) from None
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            problem = f"line {line} is not {name} text; name the encoding with --encoding"
        else:
            start = text[:4096]
            if 20 * (len(start) - len(start.translate(None, _CONTROLS))) <= len(start):
                return text, name
            problem = (
                "it is neither text nor a known format; save it as CSV, .xlsx, Parquet, .npy, "
                ".npz or safetensors"
            )
    raise InputError(problem)


def _likely_encodings(data: bytes) -> list[str]:
    for mark, name in _MARKS.items():
        if data.startswith(mark):
            return [name]
    start = data[:4096]
    for zeros, name in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if 2 * zeros.count(0) > len(zeros) and 3 * start.count(0) < 2 * len(start):
            return [name, "latin-1"]
    return ["utf-8"] if data.startswith(codecs.BOM_UTF8) else ["utf-8", "cp1252", "latin-1"]


def text_lines(data: bytes) -> Iterator[str]:
    """The lines of UTF-8 text, each with its own line end."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
