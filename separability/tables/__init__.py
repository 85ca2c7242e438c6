"""Files, DataFrames and arrays as labelled Points."""

from separability.tables.memory import from_arrays
from separability.tables.options import ReadOptions
from separability.tables.reading import read_file
from separability.tables.table import Table, TwoClasses

__all__ = ["ReadOptions", "Table", "TwoClasses", "from_arrays", "read_file"]
