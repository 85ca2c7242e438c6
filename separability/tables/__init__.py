"""Files, DataFrames and arrays as labelled Points."""

from separability.tables.options import ReadOptions
from separability.tables.table import Table, TwoClasses

__all__ = ["ReadOptions", "Table", "TwoClasses"]
