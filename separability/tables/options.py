"""What a user may say about how data is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from separability.errors import InputError
from separability.evidence.reading import FILE_FORMATS
from separability.support.files import PathLike

MISSING = ("error", "drop-rows", "drop-columns")

ColumnName = str | int
"""A name, or a position from 1, or from -1 for the last. A name wins over a position."""


@dataclass(frozen=True)
class ReadOptions:
    """Each option is the command-line flag of the same name. None means: find it from the data."""

    label: ColumnName | None = None
    """The label column; in an `.npz` archive, the array of labels."""
    labels: PathLike | None = None
    """A second file with one label a row."""
    columns: Sequence[ColumnName] = ()
    """Use only these columns as features."""
    drop: Sequence[ColumnName] = ()
    """Leave these columns out."""
    categorical: Sequence[ColumnName] = ()
    """One-hot encode these columns even though they hold numbers."""
    missing: str = "error"
    """What a missing number or label leads to: one of `MISSING`."""
    match_case: bool = False
    """Keep apart labels of a file that differ only in letter case."""
    format: str | None = None
    """One of `FILE_FORMATS`."""
    header: bool | None = None
    skip: int | None = None
    """The lines above the table and its header."""
    separator: str | None = None
    """One character, "tab" or "space"."""
    decimal: str | None = None
    """The decimal mark, "." or ","."""
    encoding: str | None = None
    sheet: str | None = None
    """The sheet of a workbook, or the array of features in an `.npz` archive."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers make the passes over Parquet files."""
    reference_levels: bool = False
    """Code a text column against its first level, as regression software does."""

    def __post_init__(self) -> None:
        for flag, value, allowed in (
            ("missing", self.missing, MISSING),
            ("format", self.format, FILE_FORMATS),
            ("decimal", self.decimal, (".", ",")),
        ):
            if value is not None and value not in allowed:
                choices = ", ".join(map(repr, allowed))
                raise InputError(f"--{flag} is {value!r}; choose one of {choices}")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"--skip is {self.skip}; give a number of lines, at least 0")


DEFAULTS = ReadOptions()
