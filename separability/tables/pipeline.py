"""From a source and a user's options to a Table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints
from separability.support.files import PathLike
from separability.support.text import column_phrase, counted, quoted
from separability.tables import warnings as cautions
from separability.tables.cells.arrays import binary_rounding, is_native, surely_finite
from separability.tables.cells.labels import Labels, code_array, given_labels
from separability.tables.file_source import read_with
from separability.tables.label_column import read_labels
from separability.tables.memory_source import index_warnings, memory_labels, memory_source
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.suspect_columns import Suspects
from separability.tables.table import Table


def assemble(source: Source, options: ReadOptions, digest: Callable[[], str]) -> Table:
    """Choose the label and the features, deal with missing cells, and encode the rest."""
    selection = Selection(source, options)
    labels, name = read_labels(selection)
    selection.survey()
    selection.drop_columns()
    selection.drop_rows()
    record, found, kept = selection.record, selection.found, selection.kept
    labels = labels if kept is None else labels.on(kept)
    _require_two_classes(selection, labels)
    if options.reference_levels and record.levels:
        record = selection.record = replace(record, reference_levels=True)
    points = source.points(record, found, kept)
    if not points.shape[1]:
        raise InputError(
            "no column is left beside the label; give at least one feature"
            + ", or name the separator with --separator"
            * (record.width == 1 and bool(source.line_of))
        )
    suspects = Suspects(selection, points, record)
    warnings = [
        *selection.warnings,
        *cautions.about_columns(selection),
        *cautions.about_spellings(selection),
        *suspects.codes(),
        *suspects.copies(labels, name),
        *suspects.counts(labels),
        *suspects.unused_counts(),
        *cautions.about_labels(labels, source),
    ]
    return Table(
        points,
        labels,
        record,
        digest,
        label=name,
        header=source.header,
        kept=kept,
        line_of=source.line_of,
        notes=(*selection.notes, *_encoding_notes(selection)),
        warnings=tuple(warnings),
        rounding=found.rounding,
        counts=selection.counts,
        source=source,
    )


def _require_two_classes(selection: Selection, labels: Labels) -> None:
    if len(labels.classes) > 1:
        return
    where = remedy = ""
    if (position := selection.record.label) is not None:
        where = f" in {column_phrase(selection.source.header, position)}"
        remedy = ", or another column with --label"
    raise InputError(
        f"every row has the label {quoted(labels.classes[0])}{where}, so there is only one "
        f"class; give rows of two classes{remedy}"
    )


def _encoding_notes(selection: Selection) -> list[str]:
    record, header, notes = selection.record, selection.source.header, []
    if record.levels:
        how = "coded against the first level" if record.reference_levels else "one-hot encoded"
        features = counted(sum(len(record.coded_levels(j)) for j in record.levels), "column")
        notes.append(f"text {column_phrase(header, *record.levels)} {how} as {features}")
    if record.vectors:
        features = counted(sum(record.vectors.values()), "column")
        notes.append(f"vectors in {column_phrase(header, *record.vectors)} read as {features}")
    return notes


def read_file(path: PathLike, options: ReadOptions = DEFAULTS) -> Table:
    """Read a file, a folder of Parquet files, or standard input for "-"."""
    return read_with(assemble, path, options)


def _no_digest() -> str:
    raise RuntimeError("this table was read without a digest, which a certificate needs")


def from_arrays(
    X: Any, y: Any, options: ReadOptions = DEFAULTS, digest: Callable[[], str] = _no_digest
) -> Table:
    """Label the rows of X. Where X has named columns, y may be the name of one.

    >>> table = from_arrays([[1, "a"], [2.5, "b"]], ["yes", "no"])
    >>> table.columns, table.classes
    (['column 1', 'column 2=a', 'column 2=b'], ('no', 'yes'))
    """
    if options is DEFAULTS and (table := _clean_arrays(X, y, digest)):
        return table
    source = memory_source(X, options)
    if isinstance(y, str) and source.header:
        options = replace(options, label=y)
    elif y is not None or options.label is None:
        source.label_source = memory_labels(y)
        source.warnings += index_warnings(X, y)
    return assemble(source, options, digest)


def _clean_arrays(X: Any, y: Any, digest: Callable[[], str]) -> Table | None:
    """The table of two NumPy arrays with nothing to report, in a few microseconds and one pass."""
    if not (type(X) is type(y) is np.ndarray and X.ndim == 2 and y.shape == X.shape[:1]):
        return None
    if not (X.size and is_native(X.dtype) and is_native(y.dtype) and surely_finite(X)):
        return None
    values, codes = code_array(y)
    if len(values) != 2 or len((labels := given_labels(values, codes)).classes) != 2:
        return None
    record = ReadSpec("arrays", X.shape[1])
    return Table(ArrayPoints(X), labels, record, digest, rounding=binary_rounding(X.dtype))
