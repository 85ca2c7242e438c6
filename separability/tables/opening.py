"""From a path to bytes, and from bytes to text."""

import codecs
import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any

from separability.errors import InputError
from separability.support import limits
from separability.support.files import PathLike

_PACKERS = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
ZIP = b"PK\3\4"


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Libraries report damaged files by many kinds of exception; users get one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = repr(str(error).partition("\n")[0][:200] or type(error).__name__)
        raise InputError(f"it cannot be read as {kind} ({reason}); save it again") from None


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


def _too_large() -> InputError:
    return InputError(
        f"it unpacks to more than the limit of {limits.DECOMPRESSED_BYTES:,} bytes; unpack it "
        "yourself, or save it as .npy or Parquet, which are streamed"
    )


def members(data: bytes) -> list[str]:
    """The files in a zip archive, which is refused if it unpacks beyond the limit."""
    with reading_as("a zip archive"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if sum(entry.file_size for entry in entries) > limits.DECOMPRESSED_BYTES:
        raise _too_large()
    return [entry.filename for entry in entries if not entry.filename.startswith("__MACOSX/")]


def unpack(data: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file, or of a zip file around one table."""
    start = data[:3] + b"9" + data[4:10] if data.startswith(b"BZh") else data[:10]
    for magic, module in _PACKERS.items():
        if start.startswith(magic):
            with reading_as(f"a compressed file ({module})"):
                return _bounded(import_module(module).open(io.BytesIO(data)))
    if data.startswith(ZIP) and len(names := members(data)) == 1 and not names[0].endswith(".npy"):
        with reading_as("a zip archive"):
            return zipfile.ZipFile(io.BytesIO(data)).read(names[0])
    return data


def _bounded(stream: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(1 << 24):
        if content.tell() + content.write(piece) > limits.DECOMPRESSED_BYTES:
            raise _too_large()
    return content.getvalue()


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
                ".npz, LIBSVM or ARFF"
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
