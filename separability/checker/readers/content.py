"""The content of a file for the checker: its unpacked bytes, and its lines of text."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from separability.errors import InvalidCertificate
from separability.evidence.reading import ReadSpec
from separability.support import limits

_TOO_LARGE = "the data unpacks to more than the limit on input"


def archive(file: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip archive, and refuse it if it would unpack to more than the limit."""
    opened = zipfile.ZipFile(file)
    if sum(member.file_size for member in opened.infolist()) > limits.DECOMPRESSED_BYTES:
        raise InvalidCertificate(_TOO_LARGE)
    return opened


def unpacked(content: str | bytes) -> IO[bytes]:
    """Open a path or some bytes, and remove one layer of gzip, bzip2, xz or zip if there is one."""
    file: IO[bytes] = open(content, "rb") if isinstance(content, str) else io.BytesIO(content)  # noqa: SIM115
    start = file.read(10)
    packed_size = file.seek(0, io.SEEK_END)
    file.seek(0)
    inner: Any = None
    if start[:3] == b"\x1f\x8b\x08":
        inner = gzip.GzipFile(fileobj=file)
    elif start[:3] + start[4:] == b"BZh1AY&SY":
        inner = bz2.BZ2File(file)
    elif start[:6] == b"\xfd7zXZ\0":
        inner = lzma.LZMAFile(file)  # noqa: SIM115
    elif start[:4] == b"PK\3\4":
        members = archive(file)
        names = [n for n in members.namelist() if n[-1:] != "/" and n[:9] != "__MACOSX/"]
        if len(names) == 1 and not names[0].endswith(".npy"):
            inner = members.open(names[0])
        file.seek(0)
    if inner is None:
        return file
    with file, inner:
        # Measure first, so that a refusal takes no memory.
        if limits.unpacks_beyond(limits.max_unpacked_bytes(packed_size), inner, file):
            raise InvalidCertificate(_TOO_LARGE)
        size = inner.tell()
        inner.seek(0)
        return io.BytesIO(inner.read(size))


def text_lines(file: IO[bytes], record: ReadSpec) -> Iterator[str]:
    """The lines from the first row of data on, each with its own line end."""
    text = io.TextIOWrapper(file, record.encoding, newline="")
    lines: Iterator[str] = chain([text.readline().removeprefix("\ufeff")], text)
    if record.fenced:
        lines = (line for line in lines if not line.lstrip(" \t").startswith("```"))
    return islice(lines, record.skip, None)
