"""The checker's own view of the data. It shares no code with the readers that the solver uses."""

from separability.certificate.data.record import Record
from separability.certificate.data.rows import Data, Row, array_data, file_data

__all__ = ["Data", "Record", "Row", "array_data", "file_data"]
