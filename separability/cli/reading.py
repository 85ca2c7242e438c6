"""The options of every command that reads data."""

from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from separability.cli.options import panel_option
from separability.cli.output import warn
from separability.cli.progress import Progress

if TYPE_CHECKING:
    from separability.tables import ReadOptions, Table

_LISTS = ("columns", "drop", "categorical")
_what = partial(panel_option, "What to compare")
_how = partial(panel_option, "How to read the file (found from the file, unless given)")


@dataclass(frozen=True)
class DataOptions:
    """`positive` and `negative` choose classes; the others are those of `ReadOptions`."""

    label: Annotated[
        str | None, _what("COLUMN", "The label column: a name, a position from 1, or -1.")
    ] = None
    labels: Annotated[str | None, _what("FILE", "A second file, with one label a row.")] = None
    positive: Annotated[
        str | None, _what("VALUE", "This class against all the rest, or against --negative.")
    ] = None
    negative: Annotated[str | None, _what("VALUE", "The class to compare it with.")] = None
    columns: Annotated[list[str] | None, _what("A,B", "Use only these columns.")] = None
    drop: Annotated[list[str] | None, _what("A,B", "Leave these columns out.")] = None
    categorical: Annotated[
        list[str] | None, _what("A,B", "One-hot encode these columns, though they hold numbers.")
    ] = None
    missing: Annotated[
        str, _what("HOW", "For a missing number or label: error, drop-rows or drop-columns.")
    ] = "error"
    format: Annotated[
        str | None, _how("NAME", "delimited, excel, parquet, npy, npz, libsvm or arff.")
    ] = None
    header: Annotated[
        bool | None, _how(None, "Whether the first row holds names.", "--header/--no-header")
    ] = None
    skip: Annotated[int | None, _how("N", "Lines above the table and its header.")] = None
    separator: Annotated[str | None, _how("MARK", "One character, tab or space.")] = None
    decimal: Annotated[str | None, _how("MARK", "The decimal mark: a point or a comma.")] = None
    encoding: Annotated[str | None, _how("NAME", "Such as utf-8 or cp1252.")] = None
    sheet: Annotated[str | None, _how("NAME", "A workbook's sheet, or an archive's array.")] = None
    match_case: Annotated[
        bool, _how(None, "Keep apart labels that differ in letter case.", "--match-case")
    ] = False
    scheduler: Annotated[
        str | None, _how("ADDRESS", "A Dask scheduler, whose workers then do the work.")
    ] = None

    def read_options(self, **extra: Any) -> "ReadOptions":
        """The same for the readers, with any options that have no flag."""
        from separability.tables import ReadOptions

        given = {field.name: getattr(self, field.name) for field in fields(self)}
        del given["positive"], given["negative"]
        for name in _LISTS:
            given[name] = [part for text in given[name] or () for part in _split(text)]
        return ReadOptions(**given | extra)

    def read(self, path: str, **extra: Any) -> "Table":
        """Read a file, and print its warnings."""
        from separability.tables import read_file

        with Progress("reading"):
            table = read_file(path, self.read_options(**extra))
        for warning in table.warnings:
            warn(warning)
        return table


def _split(text: str) -> list[str]:
    """A list as one line of CSV, so that a name can hold a comma.

    >>> _split('id, "mass, kg",3')
    ['id', 'mass, kg', '3']
    """
    import csv

    return [part.strip() for row in csv.reader([text], skipinitialspace=True) for part in row]
