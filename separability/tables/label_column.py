"""Labels in a second file whose ids are in another order than those of the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.points import Indices
from separability.support.text import column_name, column_phrase, counted, flag_value, quoted
from separability.tables.cells.columns import level_name
from separability.tables.cells.labels import Labels, given_labels, written_labels
from separability.tables.cells.missing import MissingCodes, WithCodes
from separability.tables.column_names import (
    LABEL_NAMES,
    LIKELY_NAMES,
    MOST_CLASSES,
    find_column,
    find_columns,
    has_id_name,
    has_row_names,
    plain_name,
    row_names,
    transposed,
)
from separability.tables.options import ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source

WIDEST_GUESS = 5000


@dataclass(frozen=True)
class Match:
    """How the ids of the rows and those of the labels compare."""

    warning: str
    own: int | None = None
    """The position of the rows' ids, if the labels are matched by them."""
    other: int | None = None
    """The same among the columns of the labels."""
    order: Indices | None = None
    """For each row, the row of its label."""


def match_ids(source: Source, labels: Source, label: int) -> Match | None:
    """None where there are no ids, or where they agree with matching by position."""
    for own, other, same_name in _pairs(source, labels, label):
        if source.read_column(own).holds_vectors or labels.read_column(other).holds_vectors:
            continue
        rows, ids = _ids(source, own), _ids(labels, other)
        name = column_phrase(source.header, own)
        place = {text: row for row, text in enumerate(ids)}
        distinct = len(place) == len(ids) and len(set(rows)) == len(rows) and "" not in place
        is_id = same_name and has_id_name(source.header[own])
        if rows == ids:
            if distinct and (is_id or not _are_row_numbers(rows)):
                return None
        elif (
            distinct
            and all(map(place.__contains__, rows))
            and (is_id or not _are_row_numbers(rows))
        ):
            unused = f", and {len(ids) - len(rows):,} labels have no row" * (len(ids) > len(rows))
            warning = (
                f"the labels were matched to the rows by the ids in {name}, since their order "
                f"differs{unused}; to match by position, remove the ids from the file of labels"
            )
            return Match(warning, own, other, np.array([place[text] for text in rows], np.intp))
        elif len(rows) == len(ids) and (
            is_id or (same_name and distinct) or sorted(rows) == sorted(ids)
        ):
            row = next(i for i, text in enumerate(rows) if text != ids[i])
            return Match(
                f"labels are matched to rows by position, but {source.place(row)} has "
                f"{quoted(rows[row])} in {name} and its label has {quoted(ids[row])}; put both "
                "files in one order"
            )
    return None


def _pairs(source: Source, labels: Source, label: int) -> Iterator[tuple[int, int, bool]]:
    """Columns that may hold the same ids: those of one name, and then those where ids stand."""
    if source.record.format == "libsvm":
        return
    others = [j for j in range(labels.record.width) if j != label]
    names = {plain_name(name): j for j, name in enumerate(source.header) if name}
    for other in others if labels.header else ():
        if (own := names.get(plain_name(labels.header[other]))) is not None:
            yield own, other, True
    if others and (source.header or source.line_of):
        own, other = (
            min(source.index_columns, default=0),
            min(labels.index_columns, default=others[0]),
        )
        if other != label:
            yield own, other, False


def _ids(source: Source, position: int) -> list[str]:
    values, codes = source.column(position).coded()
    names = list(map(level_name, values))
    return [names[code] for code in codes.tolist()]


def _are_row_numbers(ids: list[str]) -> bool:
    """An index that was reset says nothing about which row is which."""
    return any(ids == list(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _class_count(source: Source, position: int) -> int | None:
    """How many classes a column holds; None if it looks like measurements or ids."""
    column = source.read_column(position)
    if column.holds_vectors:
        return None
    sample = column.sample()
    if len(set(sample)) > 2 * MOST_CLASSES or (
        _has_fractions(source, sample[:3]) and not column.is_text()
    ):
        return None
    values, _ = column.coded()
    if len(values) > 2 * MOST_CLASSES or (_has_fractions(source, values) and not column.is_text()):
        return None
    count = len(_keys(values, source.record.decimal))
    return count if 1 < count <= max(2, min(MOST_CLASSES, source.count // 2)) else None


def _is_constant(source: Source, position: int) -> bool:
    column = source.read_column(position)
    if len(set(column.sample())) > MOST_CLASSES:
        return False
    return len(_keys(column.coded()[0], source.record.decimal)) == 1


def _keys(values: Sequence[Any], decimal: str) -> tuple[str, ...]:
    try:
        return written_labels(values, np.zeros(0, np.int8), decimal, True).keys
    except InputError:  # a number beyond the limits, which is reported with its line later
        return ()


def _has_fractions(source: Source, values: Sequence[Any]) -> bool:
    return any("/" in key for mark in {".", source.record.decimal} for key in _keys(values, mark))


def guess_label(source: Source, candidates: Sequence[int]) -> tuple[int, str]:
    """The label's position and the reason, where no other column is about as likely."""
    header = source.header
    names = {j: plain_name(header[j]) for j in candidates} if header else {}
    if "x" in names.values() and len(names) > 2:  # then y is a coordinate
        names = {j: name for j, name in names.items() if name != "y"}
    named = [j for j, name in names.items() if name in LABEL_NAMES]
    if len(named) == 1:
        # A table of passengers has a `class` too, but not at its edge.
        (j,) = named
        if names[j] != "class" or j in (candidates[0], candidates[-1], source.usual_label):
            return j, "by its name"
    if source.usual_label is not None and source.usual_label in candidates and not named:
        return source.usual_label, "the last attribute"
    looked_at = candidates if len(candidates) <= WIDEST_GUESS else []
    counts = {j: count for j in looked_at if (count := _class_count(source, j))}
    first, last = candidates[0], candidates[-1]
    if looked_at and last not in counts and not named and _is_constant(source, last):
        # A table with one class is reported as such, and does not get a feature for its label.
        def standing(j: int) -> tuple[bool, bool]:
            return names.get(j) in LIKELY_NAMES, source.column(j).is_text()

        if all(standing(last) > standing(j) for j in counts):
            return last, "the last column"
    if counts:
        (only, *others) = counts
        if not others and (
            only in (first, last, *named)
            or source.column(only).is_text()
            or names.get(only) in LIKELY_NAMES
        ):
            return only, "the only column that looks like classes"
        if last in counts and not named:
            two_valued = [j for j, count in counts.items() if count == 2]
            text = [j for j in counts if source.column(j).is_text()]
            likely = [j for j in counts if names.get(j) in LIKELY_NAMES]
            if likely == [last]:
                return last, "by its name"
            if two_valued == [last] and not likely:
                return last, "the last column, and the only one with two values"
            if text == [last] and not likely and not (header and set(two_valued) - {last}):
                return last, "the last column, and the only one with text"
    likely = named or sorted(counts, key=lambda j: (counts[j], -j))
    is_wide = source.record.width > source.count and row_names(source)
    why = f" ({column_phrase(header, *likely)} could be)" if likely else ""
    example = f", such as --label {flag_value(header, likely[0])}" if likely and not is_wide else ""
    raise InputError(
        f"it is not clear which column is the label{why or ', since none looks like classes'}; "
        f"name it with --label{example}, or give a file of labels with --labels"
        + (f"; or {transposed(source)}" if is_wide else "")
    )


def read_labels(selection: Selection) -> tuple[Labels, str]:
    """The label of each row of the source, and the name of their column."""
    source = selection.source
    holder = source.label_source or source
    options = selection.options
    if holder is not source:  # the options that name columns are about the data, not its labels
        options = ReadOptions(label=options.label)
    position, note = find_label(holder, options)
    if note:
        selection.notes.append(note)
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
    position, reason = guess_label(source, candidates)
    return position, f"label guessed ({reason})"
