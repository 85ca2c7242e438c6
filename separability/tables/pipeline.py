"""From a source and a user's options to a Table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separability.errors import InputError
from separability.points import Indices
from separability.support.text import column_name, column_phrase, counted, quoted
from separability.tables import warnings as cautions
from separability.tables.advice.transposed import has_row_names, transposed
from separability.tables.cells.labels import Labels, given_labels, written_labels
from separability.tables.cells.missing import MissingCodes, WithCodes
from separability.tables.column_names import find_column, guess_label
from separability.tables.label_column import match_ids
from separability.tables.options import ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.suspect_columns import Suspects
from separability.tables.table import Table


def assemble(source: Source, options: ReadOptions, digest: Callable[[], str]) -> Table:
    """Choose the label and the features, deal with missing cells, and encode the rest."""
    selection = Selection(source, options)
    labels, name = _labels(selection)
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


def _labels(selection: Selection) -> tuple[Labels, str]:
    """The label of each row of the source, and the name of their column."""
    source = selection.source
    holder = source.label_source or source
    position = _label_position(selection, holder)
    fold_case = not (source.in_memory or selection.options.match_case)
    selection.record = replace(selection.record, fold_case=fold_case)
    order = None
    if holder is source:
        selection.record = replace(selection.record, label=position)
    else:
        order = _join_labels(selection, holder, position)
    record, column = selection.record, holder.column(position)
    if record.na_values:
        column = WithCodes(column, MissingCodes(record.na_values, holder.record.decimal))
    values, codes = column.coded()
    if source.in_memory:
        labels = given_labels(values, codes)
    else:
        labels = written_labels(values, codes, holder.record.decimal, fold_case)
    labels = labels if order is None else labels.on(order)
    if labels.codes.min() < 0:
        where = f" of {record.labels_file}" * bool(record.labels_file)
        selection.require(
            np.flatnonzero(labels.codes < 0),
            lambda row: f"the label of {holder.place(row if order is None else order[row])}{where}",
        )
    is_named = holder is source or holder.header
    return labels, column_name(holder.header, position) if is_named else record.labels_file or "y"


def _join_labels(selection: Selection, holder: Source, position: int) -> Indices | None:
    """Record where the labels are. The result is the row of each row's label, if not its own."""
    source, record = selection.source, selection.record
    match = record.labels_file and match_ids(source, holder, position)
    if match:
        selection.warnings.append(match.warning)
    if record.labels_file or record.format not in ("arrays", "libsvm"):
        labels = replace(holder.record, label=None if holder.record.one_hot else position)
        if match and match.order is not None:
            selection.record = replace(
                record, ids=match.own, labels=replace(labels, ids=match.other)
            )
            return match.order
        selection.record = replace(record, labels=labels)
    _require_one_label_a_row(source, holder)
    return None


def _label_position(selection: Selection, holder: Source) -> int:
    if (wanted := selection.options.label) is not None:
        return find_column(holder, wanted, "--label")
    width = holder.record.width
    if width == 1:
        return 0
    taken: set[int | None] = set(holder.index_columns)
    if holder is selection.source:
        taken = {*selection.unused, *selection.chosen, selection.record.counts}
    candidates = [j for j in range(width) if j not in taken] or list(range(width))
    position, reason = guess_label(holder, candidates)
    selection.notes.append(f"label guessed ({reason})")
    return position


def _require_one_label_a_row(source: Source, holder: Source) -> None:
    if holder.count == source.count:
        return
    remedy = "give one label a row"
    if holder.count == source.count + 1 and holder.line_of:
        # Where the data is text too, --header is about the data.
        how = "remove" if source.line_of else "pass --header to pass over"
        remedy += f", or {how} the first line if it is a name"
        if source.line_of and source.header:
            remedy += ", or pass --no-header if the table's first line is data"
    if holder.count == source.record.width - has_row_names(source.column(0).sample()):
        remedy = transposed(source)
    where = source.record.labels_file or holder.record.sheet or "y"
    raise InputError(
        f"there are {counted(source.count, 'row')} but {counted(holder.count, 'label')} in "
        f"{where}, so the lengths differ; {remedy}"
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
