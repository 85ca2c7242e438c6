"""The label: which column holds it, which class each row has, and how a second file is matched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.reading import ClassName
from separability.points import Indices
from separability.support.text import column_name, column_phrase, counted, quoted
from separability.tables.cells.columns import level_name
from separability.tables.cells.labels import Labels, class_keys, given_labels, written_labels
from separability.tables.cells.missing import MissingCodes, WithCodes
from separability.tables.column_names import (
    LABEL_NAMES,
    LIKELY_NAMES,
    MAX_GUESSED_CLASSES,
    find_column,
    find_columns,
    has_id_name,
    has_row_names,
    plain_name,
    row_names,
    transpose_advice,
)
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source

MAX_GUESSED_COLUMNS = 5000
"""In a table with more columns, the label is guessed by its name alone, not by its values."""
_MAX_LISTED_CANDIDATES = 60


class UnclearLabel(InputError):
    """The refusal to guess the label."""

    candidates: Sequence[int] = ()
    """The columns that could be the label, likeliest first."""


def read_labels(selection: Selection) -> tuple[Labels, str]:
    """Return the label of each row of the source, and the name of the label column."""
    source, options = selection.source, selection.options
    holder = source.label_source or source
    if holder is source:
        position, note = find_label(source, options)
    else:
        # A format that keeps its labels apart has used `label` already, to pick them.
        of_labels = DEFAULTS if options.labels is None else ReadOptions(label=options.label)
        position, note = find_label(holder, of_labels)
    if note:
        selection.notes.append(note)

    label = position if holder is source else selection.record.label
    fold_case = _folds_case(selection)
    if fold_case or label is not None:
        selection.record = replace(selection.record, fold_case=fold_case, label=label)
    label_rows = None if holder is source else _join_labels(selection, holder, position)

    record, labels = selection.record, column_labels(selection, holder, position)
    if label_rows is not None:
        labels = labels.on(label_rows)

    def name_label(row: int) -> str:
        place = holder.place(row if label_rows is None else label_rows[row])
        in_file = f" of {record.labels_file}" if record.labels_file else ""
        stored = ", for which ClassLabel stores -1," if labels.numbered else ""
        return f"the label of {place}{in_file}{stored}"

    if labels.codes.min() < 0:
        selection.require(np.flatnonzero(labels.codes < 0), name_label)
    if holder is source or holder.header:
        return labels, column_name(holder.header, position)
    return labels, record.labels_file or "y"


def _folds_case(selection: Selection) -> bool:
    return not (selection.source.in_memory or selection.options.match_case)


def column_labels(selection: Selection, holder: Source, position: int) -> Labels:
    """One column of `holder` as labels. That is the selection's source, or its file of labels."""
    column, decimal = holder.column(position), holder.record.decimal
    if selection.record.na_values:
        column = WithCodes(column, MissingCodes(selection.record.na_values, decimal))
    if selection.source.in_memory:
        labels = given_labels(*column.coded())
    else:
        labels = written_labels(*column.coded(), decimal, _folds_case(selection))
    is_numbered = column.categories and isinstance(column.categories[0], ClassName)
    return labels.by_number(column.categories) if is_numbered else labels


def find_label(source: Source, options: ReadOptions) -> tuple[int, str | None]:
    """Return the position of the label column and, if it was guessed, a note that says why.

    A guess passes over a stored index and the columns that the options name for another purpose.
    """
    if options.label is not None:
        return find_column(source, options.label, Option("label")), None
    width = source.record.width
    if width == 1:
        return 0, None
    taken = set(source.index_columns)
    taken |= find_columns(source, options.columns, Option("columns"))
    taken |= find_columns(source, options.drop, Option("drop"))
    if options.counts is not None:
        taken.add(find_column(source, options.counts, Option("counts")))
    candidates = [j for j in range(width) if j not in taken] or list(range(width))
    position, reason = _guess_label(source, candidates)
    return position, f"label guessed ({reason})"


def _guess_label(source: Source, candidates: Sequence[int]) -> tuple[int, str]:
    """Return the likeliest label and the reason, or refuse if another column is about as likely."""
    names = {j: plain_name(source.header[j]) for j in candidates} if source.header else {}
    if "x" in names.values() and len(names) > 2:  # then y is a coordinate
        names = {j: name for j, name in names.items() if name != "y"}
    named = [j for j, name in names.items() if name in LABEL_NAMES]
    first, last = candidates[0], candidates[-1]
    # A column `class` in the middle of a table is often a feature, as with a ship's passengers.
    if len(named) == 1 and (
        names[named[0]] != "class" or named[0] in (first, last, source.usual_label)
    ):
        return named[0], "by its name"
    if source.usual_label is not None and source.usual_label in candidates and not named:
        return source.usual_label, "the last attribute"
    if len(candidates) > MAX_GUESSED_COLUMNS:
        raise _unclear_label(source, named)

    class_counts = {j: count for j in candidates if (count := _class_count(source, j))}
    likely = {j for j, name in names.items() if name in LIKELY_NAMES}

    def is_text(position: int) -> bool:
        return source.column(position).is_text()

    def resemblance(position: int) -> tuple[bool, bool]:
        return position in likely, is_text(position)

    # A table with one class is to be refused as such, and must not get a feature for its label.
    ends_in_constant = last not in class_counts and not named and _is_constant(source, last)
    if ends_in_constant and all(resemblance(last) > resemblance(j) for j in class_counts):
        return last, "the last column"
    if len(class_counts) == 1:
        (only,) = class_counts
        if only in (first, last, *named) or is_text(only) or only in likely:
            return only, "the only column that looks like classes"
    if last in class_counts and not named:
        likely &= class_counts.keys()
        two_valued = {j for j, count in class_counts.items() if count == 2}
        with_text = set(filter(is_text, class_counts))
        if likely == {last}:
            return last, "by its name"
        if two_valued == {last} and not likely:
            return last, "the last column, and the only one with two values"
        if with_text == {last} and not likely and not (source.header and two_valued - {last}):
            return last, "the last column, and the only one with text"
    others = sorted(class_counts.keys() - set(named), key=lambda j: (class_counts[j], -j))
    raise _unclear_label(source, [*named, *others])


def _unclear_label(source: Source, possible: Sequence[int]) -> InputError:
    """The refusal to guess. `possible` are the columns that could be the label, likeliest first."""
    why = ", since none looks like classes"
    if possible:
        why = f" ({column_phrase(source.header, *possible, most=_MAX_LISTED_CANDIDATES)} could be)"
    problem = f"it is not clear which column is the label{why}"
    remedies = [f"name it with {Option('label')}", f"give a file of labels with {Option('labels')}"]
    if source.record.width > source.count and row_names(source):
        return InputError(problem, remedies=[*remedies, transpose_advice(source)])
    error = UnclearLabel(problem, remedies=remedies)
    error.candidates = possible[:_MAX_LISTED_CANDIDATES]
    return error


def _class_count(source: Source, position: int) -> int | None:
    """How many classes a column holds; None if it looks like measurements or ids."""
    column = source.read_column(position)
    if column.holds_vectors:
        return None

    def are_measurements(values: Sequence[Any]) -> bool:
        return _has_fractions(source, values) and not column.is_text()

    # A class may be spelled in several ways, such as 1 and 1.0.
    max_spellings = 2 * MAX_GUESSED_CLASSES
    sample = column.sample()  # the first rows rule out most columns, without reading them whole
    if len(set(sample)) > max_spellings or are_measurements(sample[:3]):
        return None
    values, _ = column.coded()
    if len(values) > max_spellings or are_measurements(values):
        return None
    count = len(_class_keys(values, source.record.decimal))
    return count if 1 < count <= max(2, min(MAX_GUESSED_CLASSES, source.count // 2)) else None


def _is_constant(source: Source, position: int) -> bool:
    column = source.read_column(position)
    if len(set(column.sample())) > MAX_GUESSED_CLASSES:
        return False
    return len(_class_keys(column.coded()[0], source.record.decimal)) == 1


def _class_keys(values: Sequence[Any], decimal: str) -> tuple[str, ...]:
    """The keys of the classes that these cells would give, or none if the cells are refused."""
    try:
        return class_keys(values, decimal)
    except InputError:  # a number beyond the limits, which is reported with its line later
        return ()


def _has_fractions(source: Source, values: Sequence[Any]) -> bool:
    """Whether some cell is a number that is not whole, which has a key such as "1/2"."""
    decimal_marks = {".", source.record.decimal}
    return any("/" in key for mark in decimal_marks for key in _class_keys(values, mark))


def _join_labels(selection: Selection, holder: Source, position: int) -> Indices | None:
    """Match the rows to labels that are kept apart from them, in column `position` of `holder`.

    Returns for each row the row of its label, or None if the two are matched by position.
    """
    source, record = selection.source, selection.record
    if record.labels_file or record.format not in ("arrays", "libsvm"):
        of_labels = replace(holder.record, label=None if holder.record.one_hot else position)
        if record.labels_file and (match := _match_by_ids(selection, holder, position)):
            data_ids, label_ids, label_rows = match
            of_labels = replace(of_labels, ids=label_ids)
            selection.record = replace(record, ids=data_ids, labels=of_labels)
            return label_rows
        selection.record = replace(record, labels=of_labels)
    if holder.count != source.count:
        raise _unequal_lengths(source, holder)
    return None


def _unequal_lengths(source: Source, holder: Source) -> InputError:
    remedies = ["give one label a row"]
    if holder.count == source.count + 1 and holder.line_of:
        # Where the data is text too, the option `header` is about the data and not the labels.
        how = "remove" if source.line_of else f"pass {Option('header', True)} to pass over"
        remedies.append(f"{how} the first line if it is a name")
        if source.line_of and source.header:
            remedies.append(f"pass {Option('header', False)} if the table's first line is data")
    if holder.count == source.count - 1 and source.line_of and not source.header:
        remedies.append(
            f"pass {Option('header', True)} if the table's first line names the columns"
        )
    name_columns = 1 if has_row_names(source.column(0).sample()) else 0
    if holder.count == source.record.width - name_columns:
        remedies = [transpose_advice(source)]
    where = source.record.labels_file or holder.record.sheet or "y"
    return InputError(
        f"there are {counted(source.count, 'row')} but {counted(holder.count, 'label')} in "
        f"{where}, so the lengths differ",
        remedies=remedies,
    )


def _match_by_ids(
    selection: Selection, labels: Source, label: int
) -> tuple[int, int, Indices] | None:
    """Match rows to a file of labels by their ids, if both have ids and their order differs.

    Returns the column of ids in the data, that in the labels, and for each row the row of its
    label. Ids that are matched get a warning, and so do ids that disagree but cannot be matched.
    """
    source = selection.source
    for data_column, labels_column, have_one_name in _id_candidates(source, labels, label):
        if (
            source.read_column(data_column).holds_vectors
            or labels.read_column(labels_column).holds_vectors
        ):
            continue
        data_ids, label_ids = _ids(source, data_column), _ids(labels, labels_column)
        row_of_id = {text: row for row, text in enumerate(label_ids)}
        are_distinct = (
            len(row_of_id) == len(label_ids)
            and len(set(data_ids)) == len(data_ids)
            and "" not in row_of_id
        )
        is_named_id = have_one_name and has_id_name(source.header[data_column])
        identify_rows = are_distinct and (is_named_id or not _are_row_numbers(data_ids))
        column = column_phrase(source.header, data_column)
        if data_ids == label_ids:
            if identify_rows:
                return None
        elif identify_rows and all(text in row_of_id for text in data_ids):
            surplus = len(label_ids) - len(data_ids)
            unused = f", and {surplus:,} labels have no row" if surplus else ""
            selection.warnings.append(
                f"the labels were matched to the rows by the ids in {column}, since their order "
                f"differs{unused}; to match by position, remove the ids from the file of labels"
            )
            label_rows = np.array([row_of_id[text] for text in data_ids], np.intp)
            return data_column, labels_column, label_rows
        elif len(data_ids) == len(label_ids) and (
            is_named_id or (have_one_name and are_distinct) or sorted(data_ids) == sorted(label_ids)
        ):
            row = next(i for i, text in enumerate(data_ids) if text != label_ids[i])
            selection.warnings.append(
                f"labels are matched to rows by position, but {source.place(row)} has "
                f"{quoted(data_ids[row])} in {column} and its label has {quoted(label_ids[row])}; "
                "put both files in one order"
            )
            return None
    return None


def _id_candidates(source: Source, labels: Source, label: int) -> Iterator[tuple[int, int, bool]]:
    """Yield pairs of columns that may hold the ids of both files, and whether they have one name.

    Columns of one name come first. The last pair is each file's stored index or first column.
    """
    if source.record.format == "libsvm":
        return
    beside_label = [j for j in range(labels.record.width) if j != label]
    positions = {plain_name(name): j for j, name in enumerate(source.header) if name}
    for labels_column in beside_label if labels.header else ():
        if (name := plain_name(labels.header[labels_column])) in positions:
            yield positions[name], labels_column, True
    if beside_label and (source.header or source.line_of):
        labels_column = min(labels.index_columns, default=beside_label[0])
        if labels_column != label:
            yield min(source.index_columns, default=0), labels_column, False


def _ids(source: Source, position: int) -> list[str]:
    values, codes = source.column(position).coded()
    names = list(map(level_name, values))
    return [names[code] for code in codes.tolist()]


def _are_row_numbers(ids: list[str]) -> bool:
    """Whether ids just count up from 0 or 1, and so say nothing about which row is which."""
    return any(ids == list(map(str, range(first, first + len(ids)))) for first in (0, 1))
