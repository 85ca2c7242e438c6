"""The checker's own view of the data. It shares no code with the readers that the solver uses."""

from separability.checker.readers.rows import Data, Row, array_data, file_data
from separability.evidence.reading import ReadSpec

__all__ = ["Data", "ReadSpec", "Row", "array_data", "file_data"]
