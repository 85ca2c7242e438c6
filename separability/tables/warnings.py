"""Warnings about tables that can be read, but may not mean what their owner thinks.

The warnings that need the features' values are in `suspect_columns.py`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from separability.errors import Option, with_remedies
from separability.evidence.reading import ReadSpec
from separability.points import Points
from separability.support.text import column_phrase, counted, quoted, quoted_list
from separability.tables.cells.labels import Labels
from separability.tables.cells.numbers import kind
from separability.tables.column_names import has_id_name, has_row_names, transposed
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.suspect_columns import Suspects, leave_out

MAX_ID_WARNINGS = 5
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"[<>~≈]? ?[+-]?[.,]?[0-9]")

_Differences = Mapping[str, Callable[[str], str]]
"""Small ways in which spellings differ, each with the function that removes the difference."""
_LABEL_DIFFERENCES: _Differences = {
    "in character width": lambda name: normalize("NFKC", name),
    "by a full stop": lambda name: normalize("NFKC", name).rstrip(".。") or name,
}
_LEVEL_DIFFERENCES: _Differences = {**_LABEL_DIFFERENCES, "in letter case": str.casefold}


def table_warnings(
    selection: Selection, points: Points, labels: Labels, label_name: str
) -> tuple[str, ...]:
    """All the warnings about a labelled table, in the order in which they are shown."""
    suspects = Suspects(selection, points, selection.record)
    return (
        *selection.warnings,
        *_about_columns(selection),
        *_about_spellings(selection),
        *suspects.missing_value_codes(),
        *suspects.copies_of_label(labels, label_name),
        *suspects.counts_as_features(labels),
        *suspects.unused_counts(),
        *_about_merged_labels(labels),
        *_about_classes(labels, selection.source),
    )


def variable_warnings(
    selection: Selection, points: Points | None, record: ReadSpec
) -> tuple[str, ...]:
    """The warnings that need no label. `points` are the numeric columns, which `record` lists."""
    suspects = Suspects(selection, points, record)
    return (
        *selection.warnings,
        *_about_spellings(selection),
        *suspects.missing_value_codes(),
        *suspects.unused_counts(),
    )


def looks_like_id(source: Source, position: int) -> bool:
    """Whether a column's integers count the rows, or are distinct and named or placed like ids."""
    sample = source.column(position).sample()
    ids = set()
    for cell in sample:
        if isinstance(cell, str | Decimal):
            cell = float(cell) if re.fullmatch(r" *[0-9]+(\.0*)? *", str(cell)) else None
        if not isinstance(cell, int | float) or cell % 1:
            return False
        ids.add(cell)
    if len(ids) < 0.9 * len(sample):
        return False
    if source.header and has_id_name(source.header[position]):
        return True
    are_consecutive = max(ids) - min(ids) == len(sample) - 1
    if are_consecutive:
        is_row_number = position == 0 and min(ids) in (0, 1)
        return len(sample) >= (5 if is_row_number else 10)  # a shorter run may be chance
    return position == 0 and not source.header and len(sample) >= 20 and min(ids) >= 1000


def _id_columns(selection: Selection) -> list[int]:
    """The features that look like ids: by their numbers, or by a level for nearly every row."""
    source, record = selection.source, selection.record
    ids = [j for j, levels in record.levels.items() if len(levels) >= max(0.9 * selection.count, 4)]
    if record.format != "libsvm":
        taken = {record.label, record.counts, record.ids}
        taken.update(record.dropped, record.vectors, record.levels)
        numeric = selection.found.numbers or [0]  # of a matrix, only the first column is examined
        ids += [j for j in numeric if j not in taken and looks_like_id(source, j)]
    return sorted(ids)


def _about_columns(selection: Selection) -> Iterator[str]:
    """Warn of ids, of a last row of totals, and of text that may be numbers or has many levels."""
    source, count, ids = selection.source, selection.count, _id_columns(selection)
    for j in ids[:MAX_ID_WARNINGS]:
        yield (
            f"{column_phrase(source.header, j)} looks like a row id or an index, which can make "
            f"anything separable; if so, {leave_out(source, j)}"
        )
    for j, levels in selection.record.levels.items():
        names, codes = selection.found.text[j]
        last = names[codes[-1]]
        if last in levels and _TOTAL.fullmatch(last) and np.count_nonzero(codes == codes[-1]) == 1:
            place = source.place(source.count - 1)
            yield f"{place} is marked {quoted(last)} but was read as data; remove any summary"
        if j in ids:
            continue
        name = column_phrase(source.header, j)
        numeric = [level for level in levels if _STARTS_WITH_NUMBER.match(level)]
        if len(numeric) > max(len(levels) / 2, 2) and source.column(j).is_text():
            yield (
                f"{name} holds text such as {quoted(numeric[0])}, read as {len(levels):,} "
                f"categories without order; if it is a date or a quantity, write it as plain "
                f"numbers or {leave_out(source, j)}"
            )
        elif _are_many(len(levels), count):
            yield (
                f"{name} has {len(levels):,} levels in {count:,} rows, which like an id can make "
                f"almost anything separable; if that is not meant, {leave_out(source, j)}"
            )


def _are_many(distinct: int, rows: int) -> bool:
    """Whether there are too many distinct values in these rows for them to be categories."""
    return distinct > max(rows / 2, 10)


def _about_spellings(selection: Selection) -> Iterator[str]:
    """Warn of numbers that may be categories, and of one level in several spellings."""
    source = selection.source
    for j, numbers in selection.found.numbers.items():
        if numbers.doubt:
            yield (
                f"{column_phrase(source.header, j)} holds {numbers.doubt}; if these are "
                f"categories, pass {Option('categorical', [source.reference(j)])}"
            )
    for j, levels in selection.record.levels.items():
        if _are_many(len(levels), selection.count):
            continue
        if similar := _similar_spellings(levels, _LEVEL_DIFFERENCES):
            yield f"{column_phrase(source.header, j)} has levels that {similar}"


def _similar_spellings(names: Sequence[str], differences: _Differences) -> str | None:
    """The end of a sentence about the names that differ only in one of these ways, if any do."""
    for difference, normalised in differences.items():
        groups = defaultdict(list)
        for name in names:
            groups[normalised(name)].append(name)
        if similar := [name for group in groups.values() if len(group) > 1 for name in group]:
            return (
                f"differ only {difference} ({quoted_list(similar)}); they are kept apart, so spell "
                "them one way if they are the same"
            )
    return None


def _about_merged_labels(labels: Labels) -> Iterator[str]:
    if labels.merged:
        spellings = (*labels.merged, *labels.classes)
        has_wide_characters = any(normalize("NFKC", name) != name for name in spellings)
        difference = "character width or letter case" if has_wide_characters else "letter case"
        yield (
            f"the labels {quoted_list(labels.merged)} were joined to the classes that differ "
            f"only in {difference}; pass {Option('match_case', True)} to keep them apart"
        )


def _about_classes(labels: Labels, source: Source) -> Iterator[str]:
    """Warn of the first sign, if any, that some classes are mistakes."""
    classes, rows = len(labels.classes), len(labels.codes)
    text_labels = [label for label in labels.classes if isinstance(label, str)]
    if 2 < classes == rows < source.record.width and has_row_names(source.column(0).sample()):
        yield f"every row is a class of its own, so {transposed(source)}"
    elif _are_many(classes, rows):
        yield (
            f"there are {classes:,} different labels in {counted(rows, 'row')}; check that they "
            "are classes and not measurements"
        )
    elif similar := _similar_spellings(text_labels, _LABEL_DIFFERENCES):
        yield f"some labels {similar}"
    elif classes > 2:
        yield from _about_stray_classes(labels, source)


def _about_stray_classes(labels: Labels, source: Source) -> Iterator[str]:
    """Warn of a single word among numeric labels, or else of classes that have only one row."""
    header_remedy = []
    may_have_header = source.line_of and not source.header and not source.label_source
    if may_have_header and np.count_nonzero(labels.codes == labels.codes[0]) == 1:
        header_remedy = [f"pass {Option('header', True)} if the first line names the columns"]
    words = [label for label in labels.classes if kind(label) != "number"]
    if len(words) == 1:
        yield with_remedies(
            f"the label {quoted(words[0])} is a class of its own among numbers",
            ["check that it is no column's name, and no mark for a missing label", *header_remedy],
        )
    # In a tiny table a class of one row is normal, and in a huge one counting takes too long.
    elif 20 <= len(labels.codes) < 1 << 22:
        single = [labels.classes[i] for i in np.flatnonzero(np.bincount(labels.codes) == 1)]
        if single:
            yield with_remedies(
                f"only one row each has the label {quoted_list(single)}",
                ["check that it is not a typing mistake", *header_remedy],
            )
