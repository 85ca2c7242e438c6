"""The bytes of a file, unpacked."""

import bz2
import gzip
import io
import lzma
import zipfile
from typing import IO, Any

from separability.errors import InvalidCertificate
from separability.support import limits


def check_archive(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > limits.DECOMPRESSED_BYTES:
        raise InvalidCertificate("the data unpacks to more than the limit on input")


def unpacked(content: str | bytes) -> IO[bytes]:
    """The bytes of a path, or these bytes, without a layer of gzip, bzip2, xz or zip."""
    file: IO[bytes] = open(content, "rb") if isinstance(content, str) else io.BytesIO(content)  # noqa: SIM115
    start = file.read(10)
    file.seek(0)
    inner: Any = None
    if start[:2] == b"\x1f\x8b":
        inner = gzip.GzipFile(fileobj=file)
    elif start[:3] + start[4:] == b"BZh1AY&SY":
        inner = bz2.BZ2File(file)
    elif start[:6] == b"\xfd7zXZ\0":
        inner = lzma.LZMAFile(file)  # noqa: SIM115
    elif start[:4] == b"PK\3\4":
        archive = zipfile.ZipFile(file)
        check_archive(archive)
        names = [n for n in archive.namelist() if n[-1:] != "/" and n[:9] != "__MACOSX/"]
        if len(names) == 1 and not names[0].endswith(".npy"):
            inner = archive.open(names[0])
        file.seek(0)
    if inner is None:
        return file
    with file, inner:
        plain = io.BytesIO()
        while piece := inner.read(1 << 24):
            plain.write(piece)
            if plain.tell() > limits.DECOMPRESSED_BYTES:
                raise InvalidCertificate("the data unpacks to more than the limit on input")
    plain.seek(0)
    return plain
