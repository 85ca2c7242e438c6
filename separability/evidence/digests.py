"""Digests that tie a certificate to a file's bytes."""

import hashlib
import os
from collections.abc import Callable

from separability.support.files import parquet_files, readable


def bytes_digest(data: bytes) -> str:
    """SHA-256, as `sha256sum` gives it."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def path_digest(path: str) -> str:
    """The digest of a file; for a folder, of the digests of its Parquet files in order."""
    if os.path.isdir(path):
        return bytes_digest("\n".join(map(path_digest, parquet_files(path))).encode())
    with readable(path), open(path, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def joint_digest(data: Callable[[], str], labels: Callable[[], str]) -> str:
    """The digest of data whose labels are in a second file."""
    return bytes_digest(f"{data()}\n{labels()}".encode())
