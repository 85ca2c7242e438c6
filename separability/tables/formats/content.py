"""The content of a file: reading its bytes, unpacking them, and decoding them as text."""

import codecs
import io
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

from separability.errors import InputError, Option, option_name
from separability.support import limits
from separability.support.files import PathLike
from separability.support.validation import usable_memory

Content = str | bytes
"""The path of a file, or its bytes."""

_FIRST_READ_BYTES = 1 << 27
"""Compressed content beyond this size is measured before it is kept in memory."""
_COMPRESSORS = {b"\x1f\x8b\x08": "gzip", b"BZh.1AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
"""A pattern for the first bytes of each kind of compressed file, and the module that opens it."""
_NOT_CP1252 = re.compile(b"[\x81\x8d\x8f\x90\x9d]")
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
"""The control characters that ordinary text does not have."""
_ZIP = b"PK\3\4"
_NOT_TEXT = (
    "it is neither text nor a known format; save it as CSV, .xlsx, Parquet, .npy, .npz or "
    "safetensors"
)


@contextmanager
def reading_as(kind: str, remedy: str = "save it again") -> Iterator[None]:
    """Report any failure of a library inside the block as one `InputError` about a damaged file.

    `kind` says what the file was being read as, such as "a zip archive".
    """
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise  # such as Ctrl-C; a panic in a Rust library is not an `Exception` either
        reason = repr(str(error).partition("\n")[0][:200] or type(error).__name__)
        raise InputError(f"it cannot be read as {kind} ({reason}); {remedy}") from None


def optional(module: str, extra: str) -> Any:
    """Import a library that one of the package's extras installs, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"this needs {module}; install it, or the extra: pip install '.[{extra}]' in the clone"
        ) from None


def read_bytes(path: PathLike, size: int = -1) -> bytes:
    """The bytes of a file, or of standard input for "-". `size` limits how many are read."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(size)
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{(error.strerror or 'unreadable').lower()}; check the path") from None


def read_start(data: Content) -> bytes:
    """Enough of the content to recognise its format: all bytes in memory, or 64 from a path."""
    return read_bytes(data, 64) if isinstance(data, str) else data


def open_content(data: Content) -> IO[bytes]:
    """The content as an open binary file."""
    return open(data, "rb") if isinstance(data, str) else io.BytesIO(data)


def _too_large(limit: int) -> InputError:
    return InputError(
        f"it unpacks to more than the limit of {limit:,} bytes; unpack it "
        "yourself, or save it as .npy or Parquet, which are streamed"
    )


def members(data: Content) -> list[str]:
    """The names of the files in a zip archive, or an empty list for any other content.

    An archive that would unpack to more than the limit is refused.
    """
    if not read_start(data).startswith(_ZIP):
        return []
    with reading_as("a zip archive"), open_content(data) as file, ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if sum(entry.file_size for entry in entries) > limits.DECOMPRESSED_BYTES:
        raise _too_large(limits.DECOMPRESSED_BYTES)
    return [entry.filename for entry in entries if not entry.filename.startswith("__MACOSX/")]


def member(data: Content, name: str) -> bytes:
    """One file of a zip archive. No more is unpacked than the size that the archive states."""
    with reading_as("a zip archive"), open_content(data) as file, ZipFile(file) as archive:
        return archive.open(name).read(archive.getinfo(name).file_size + 1)


def unpack(data: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file, or of a zip archive that holds one table.

    Any other data is returned unchanged.
    """
    for magic, module in _COMPRESSORS.items():
        if re.match(magic, data):
            with reading_as(f"a compressed file ({module})"):
                return _read_within(import_module(module).open, data)
    names = members(data)
    return member(data, names[0]) if len(names) == 1 and not names[0].endswith(".npy") else data


def _read_within(opener: Callable[[IO[bytes]], IO[bytes]], data: bytes) -> bytes:
    """Unpack data that is within the limit, and refuse any other in little time or memory."""
    limit = min(limits.max_unpacked_bytes(len(data)), usable_memory())
    packed = io.BytesIO(data)
    stream = opener(packed)
    content = stream.read(_FIRST_READ_BYTES)
    if limits.unpacks_beyond(limit, stream, packed):
        raise _too_large(limit)
    if (size := stream.tell()) == len(content):
        return content
    stream.seek(0)
    return stream.read(size)


class Text(NamedTuple):
    """The content of a text file."""

    utf8: bytes
    """The text in UTF-8, without a byte-order mark."""
    encoding: str
    """Python's name for the encoding of the file."""
    doubt: str | None = None
    """If the encoding is only a guess, a sentence that says so."""


def decode_text(data: bytes, encoding: str | None) -> Text:
    """Decode a text file in the `encoding` that the user named, or else in UTF-8.

    If no encoding is named and the file is not UTF-8, charset-normalizer guesses one. It is not
    asked about UTF-8 files, some of which it would take for Windows-1252.
    """
    if encoding or (line := _first_line_not_utf8(data)) is None:
        return _decoded(data, encoding or "utf-8")
    from charset_normalizer import from_bytes

    # The threshold limits how unlike prose the text may be, and a table can be very unlike it.
    guess = from_bytes(data, cp_isolation=_possible_encodings(data), threshold=math.inf).best()
    if guess is None:
        raise InputError(_NOT_TEXT)
    text = _decoded(data, guess.encoding)
    if guess.bom:  # the file states its encoding
        return text
    doubt = f"line {line} is not UTF-8, so the encoding was guessed to be {text.encoding}"
    return text._replace(doubt=doubt)


def _possible_encodings(data: bytes) -> list[str]:
    """The few encodings among which to guess.

    charset-normalizer judges text as prose, so for a short table it often prefers a wrong encoding.
    Almost any bytes decode as UTF-16, but a real table in UTF-16 has a zero byte in each line end.
    """
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if 2 * (even + odd) > start.count(b"\n"):
        return ["utf_16", "utf_32", "utf_16_le" if odd > even else "utf_16_be"]
    return ["latin_1" if _NOT_CP1252.search(data) else "cp1252"]


def _first_line_not_utf8(data: bytes) -> int | None:
    """The number of the first line that is not UTF-8 text, or None if the file is UTF-8."""
    if data.startswith(codecs.BOM_UTF8):  # the file states its encoding
        return None
    if not _is_text(data):  # the zero bytes of UTF-16 are valid UTF-8, but are not text
        return 1
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return _line_of(error)
    return None


def _decoded(data: bytes, encoding: str) -> Text:
    """Decode a file whose encoding is settled, or refuse it with the line that does not fit."""
    try:
        name = codecs.lookup(encoding).name
        if name != "utf-8":
            data = data.decode(name).encode()
        elif not data.isascii():
            data.decode()  # only to check it
    except LookupError:
        raise InputError(
            f"{option_name('encoding')} {encoding!r} is not known; try utf-8, utf-16, cp1252 or "
            "shift_jis"
        ) from None
    except UnicodeError as error:
        raise InputError(
            f"line {_line_of(error)} is not {name} text; name the encoding with "
            f"{Option('encoding')}"
        ) from None
    if not _is_text(data):
        raise InputError(_NOT_TEXT)
    return Text(data.removeprefix(codecs.BOM_UTF8), name)


def _line_of(error: UnicodeError) -> int:
    """The number of the line on which decoding failed."""
    if not isinstance(error, UnicodeDecodeError):
        return 1
    return max(error.object.count(end, 0, error.start) for end in (b"\n", b"\r")) + 1


def _is_text(utf8: bytes) -> bool:
    """Whether at most one in twenty of the first bytes is a control character."""
    start = utf8[:4096]
    controls = len(start) - len(start.translate(None, _CONTROLS))
    return 20 * controls <= len(start)


def without_fence(utf8: bytes) -> bytes:
    """Text that starts with a Markdown fence, with the fence's lines blank; other text as it is."""
    if not re.match(rb"\s*```", utf8):
        return utf8
    return re.sub(rb"(?<![^\r\n])[ \t]*```[^\r\n]*", b" ", utf8)


def text_lines(data: bytes) -> Iterator[str]:
    """The lines of UTF-8 text, each with its own line end."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
