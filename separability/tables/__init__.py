"""Files, DataFrames and arrays as labelled Points.

Names load on first use, so that the command can declare its flags without importing NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from separability.tables.file_source import array_shapes as array_shapes
    from separability.tables.file_source import read_file as read_file
    from separability.tables.memory_source import from_arrays as from_arrays
    from separability.tables.options import ReadOptions as ReadOptions
    from separability.tables.table import Table as Table
    from separability.tables.table import TwoClasses as TwoClasses

_HOMES = {
    "ReadOptions": "options",
    "Table": "table",
    "TwoClasses": "table",
    "array_shapes": "reading",
    "from_arrays": "memory",
    "read_file": "reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
