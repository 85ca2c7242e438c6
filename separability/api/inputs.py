"""What the public functions take as data."""

import os
from dataclasses import replace
from typing import Any

from separability.errors import InputError
from separability.tables import ReadOptions, Table, from_arrays, read_file
from separability.tables.options import DEFAULTS


def as_table(X: Any, y: Any, options: ReadOptions = DEFAULTS) -> Table:
    """Rows and their labels; or a file's path and, unless it can be found, its label column."""
    if not isinstance(X, str | os.PathLike):
        if y is None:
            raise InputError("the labels are missing; pass them as y")
        return from_arrays(X, y, options)
    if y is not None and not isinstance(y, str | int):
        raise InputError("X is a file, so y is the name or position of its label column")
    return read_file(X, replace(options, label=y))
