"""CSV and its kin, whose parser is the package `csv` beside this one."""

from separability.tables.formats.csv.reader import read_delimited
from separability.tables.options import ReadOptions
from separability.tables.source import Source


def read(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Spaces do not part the cells of a file of labels, since a label may be several words."""
    return read_delimited(data, options, spaces=not of_labels)
