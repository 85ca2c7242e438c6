"""The checker's own readers of files and of data in memory.

They share no code with the readers in `tables/`, so that a mistake in one cannot fool both. Start
at `rows.py`, which turns the cells from `formats.py` or `memory.py` into exact rows.
"""

from separability.checker.readers.rows import Data, Row, array_data, file_data
from separability.evidence.reading import ReadSpec

__all__ = ["Data", "ReadSpec", "Row", "array_data", "file_data"]
