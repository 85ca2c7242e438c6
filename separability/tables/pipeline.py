"""The way from a file or from arrays to a Table, stage by stage."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from separability.errors import InputError, Option, together
from separability.points import Points
from separability.support.files import PathLike
from separability.support.text import column_phrase, counted, quoted
from separability.tables.cells.labels import Labels
from separability.tables.file_source import file_source, naming_the_file
from separability.tables.label_column import UnclearLabel, read_labels
from separability.tables.memory_source import index_warnings, memory_labels, memory_source
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.refusal import require_readable
from separability.tables.selection import DROP_COLUMNS, DROP_ROWS, Selection
from separability.tables.source import Source
from separability.tables.table import Table
from separability.tables.warnings import dropped_row_warnings, table_warnings


def read_file(path: PathLike, options: ReadOptions = DEFAULTS) -> Table:
    """Read a file, a folder that holds a table, or standard input for "-"."""
    with naming_the_file(path):
        source, digest = file_source(path, options)
        return build_table(source, options, digest)


def no_digest() -> str:
    """Stands for the digest of data that no certificate will be about."""
    raise RuntimeError("this table was read without a digest, which a certificate needs")


def from_arrays(
    X: Any, y: Any, options: ReadOptions = DEFAULTS, digest: Callable[[], str] = no_digest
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
    try:
        all_labels, label_name = read_labels(selection)
    except UnclearLabel as unclear:
        if unclear.candidates and source.label_source is None:
            _survey(selection, unclear)  # so that the refusal names any other fault too
        raise
    _survey(selection, all_labels)
    selection.drop_rows()
    labels = all_labels if selection.kept is None else all_labels.on(selection.kept)
    _require_two_classes(selection, labels, all_labels)
    if selection.kept is not None:
        selection.warnings += dropped_row_warnings(selection, all_labels, selection.kept)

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


def _survey(selection: Selection, labels: Labels | UnclearLabel) -> None:
    """Read the features, and refuse the table if anything is wrong with it."""
    selection.survey()
    selection.drop_columns()
    require_readable(selection, labels)


def _require_two_classes(selection: Selection, labels: Labels, all_labels: Labels) -> None:
    """Refuse a single class, and name the option that removed the others, if one did."""
    if len(labels.classes) > 1:
        return
    options, where, other_column = selection.options, "", ""
    if (position := selection.record.label) is not None:
        where = f" in {column_phrase(selection.source.header, position)}"
        other_column = f", or another column with {Option('label')}"
    after = ""
    if len(all_labels.classes) > 1:
        after = f"once {Option('counts', options.counts)} has left out the rows with a count of 0, "
    elif all_labels.codes.min() < 0:
        causes = [Option("na_values", list(options.na_values))] if options.na_values else []
        after = f"once {together([*causes, DROP_ROWS])} has left out the rows without a label, "
    raise InputError(
        f"{after}every row has the label {quoted(labels.classes[0])}{where}, so there is only one "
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
        if incomplete := selection.incomplete_columns:
            raise InputError(
                f"no column is left beside the label, since {DROP_COLUMNS} left out "
                f"{column_phrase(source.header, *incomplete)}",
                remedies=["fill in the missing cells", DROP_ROWS],
            )
        remedies = ["give at least one feature"]
        if selection.options.drop:
            remedies = [f"name fewer columns with {Option('drop')}"]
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
