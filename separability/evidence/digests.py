"""Digests that tie a certificate to a file's bytes."""

import hashlib
import json
import os
from collections.abc import Callable

from separability.support.files import parquet_files, partition_values, readable


def bytes_digest(data: bytes) -> str:
    """SHA-256, as `sha256sum` gives it."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def path_digest(path: str, version: int = 2) -> str:
    """The digest of a file; for a folder, of the digests of its Parquet files in order.

    From version 2 of the reading rules on, the values in the names of subfolders are data too.
    """
    if os.path.isdir(path):
        files = parquet_files(path)
        lines = list(map(path_digest, files))
        if version > 1:
            lines += map(json.dumps, filter(None, (partition_values(path, f) for f in files)))
        return bytes_digest("\n".join(lines).encode())
    with readable(path), open(path, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def joint_digest(data: Callable[[], str], labels: Callable[[], str]) -> str:
    """The digest of data whose labels are in a second file."""
    return bytes_digest(f"{data()}\n{labels()}".encode())
