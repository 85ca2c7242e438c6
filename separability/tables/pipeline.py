"""The way from a file or from arrays to a Table, stage by stage."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from separability.errors import InputError, Option
from separability.points import Points
from separability.support.files import PathLike
from separability.support.text import column_phrase, counted, quoted
from separability.tables.cells.labels import Labels
from separability.tables.file_source import file_source, naming_the_file
from separability.tables.label_column import read_labels
from separability.tables.memory_source import index_warnings, memory_labels, memory_source
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.table import Table
from separability.tables.warnings import table_warnings


def read_file(path: PathLike, options: ReadOptions = DEFAULTS) -> Table:
    """Read a file, a folder of Parquet files, or standard input for "-"."""
    with naming_the_file(path):
        source, digest = file_source(path, options)
        return build_table(source, options, digest)


def _no_digest() -> str:
    raise RuntimeError("this table was read without a digest, which a certificate needs")


def from_arrays(
    X: Any, y: Any, options: ReadOptions = DEFAULTS, digest: Callable[[], str] = _no_digest
) -> Table:
    """Label the rows of X with y. Where X has named columns, y may be the name of one.

    >>> table = from_arrays([[1, "a"], [2.5, "b"]], ["yes", "no"])
    >>> table.columns, table.classes
    (['column 1', 'column 2=a', 'column 2=b'], ('no', 'yes'))
    """
    source = memory_source(X, options)
    if isinstance(y, str) and source.header:
        options = replace(options, label=y)
    elif y is not None or options.label is None:
        source.label_source = memory_labels(y)
        source.warnings += index_warnings(X, y)
    return build_table(source, options, digest)


def build_table(source: Source, options: ReadOptions, digest: Callable[[], str]) -> Table:
    """Take raw columns through every stage. `digest` hashes the data, if a certificate needs it."""
    selection = Selection(source, options)
    labels, label_name = read_labels(selection)

    selection.survey()
    selection.drop_columns()
    selection.drop_rows()
    if selection.kept is not None:
        labels = labels.on(selection.kept)
    _require_two_classes(selection, labels)

    points = _encode_features(selection)
    warnings = table_warnings(selection, points, labels, label_name)
    return Table(
        points,
        labels,
        selection.record,
        digest,
        label=label_name,
        header=source.header,
        kept=selection.kept,
        line_of=source.line_of,
        notes=tuple(selection.notes),
        warnings=warnings,
        rounding=selection.found.rounding,
        counts=selection.counts,
        source=source,
    )


def _require_two_classes(selection: Selection, labels: Labels) -> None:
    if len(labels.classes) > 1:
        return
    where = other_column = ""
    if (position := selection.record.label) is not None:
        where = f" in {column_phrase(selection.source.header, position)}"
        other_column = f", or another column with {Option('label')}"
    raise InputError(
        f"every row has the label {quoted(labels.classes[0])}{where}, so there is only one "
        f"class; give rows of two classes{other_column}"
    )


def _encode_features(selection: Selection) -> Points:
    """Make Points of the selected rows and columns, and note how text and vectors were encoded."""
    source = selection.source
    if selection.options.reference_levels and selection.record.levels:
        selection.record = replace(selection.record, reference_levels=True)
    record = selection.record
    points = source.points(record, selection.found, selection.kept)
    if not points.shape[1]:
        remedies = ["give at least one feature"]
        if record.width == 1 and source.line_of:
            remedies.append(f"name the separator with {Option('separator')}")
        raise InputError("no column is left beside the label", remedies=remedies)
    if record.levels:
        how = "coded against the first level" if record.reference_levels else "one-hot encoded"
        columns = column_phrase(source.header, *record.levels)
        width = sum(len(record.coded_levels(j)) for j in record.levels)
        selection.notes.append(f"text {columns} {how} as {counted(width, 'column')}")
    if record.vectors:
        columns = column_phrase(source.header, *record.vectors)
        width = sum(record.vectors.values())
        selection.notes.append(f"vectors in {columns} read as {counted(width, 'column')}")
    return points
