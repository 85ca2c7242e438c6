"""Digests that tie a certificate to a file's bytes."""

import hashlib
import json
import os
from collections.abc import Callable

from separability.support.files import partition_values, readable, table_files


def bytes_digest(data: bytes) -> str:
    """The SHA-256 digest, with the digits that `sha256sum` prints."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def path_digest(path: str, version: int = 2) -> str:
    """The digest of a file. For a folder, the digest of its table's files' digests, in order.

    `version` is that of the reading rules. From version 2 on, the values in the names of subfolders
    (such as `year=2020`) are data, so they are digested too.
    """
    if os.path.isdir(path):
        files = table_files(path)
        lines = list(map(path_digest, files))
        if version > 1:
            partitions = [partition_values(path, file) for file in files]
            lines += [json.dumps(values) for values in partitions if values]
        return bytes_digest("\n".join(lines).encode())
    with readable(path), open(path, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def joint_digest(data: Callable[[], str], labels: Callable[[], str]) -> str:
    """The digest of data whose labels are in a second file."""
    return bytes_digest(f"{data()}\n{labels()}".encode())
