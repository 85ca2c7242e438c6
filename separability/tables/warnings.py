"""Warnings about tables that can be read, but may not mean what their owner thinks.

The warnings that need the features' values are in `suspect_columns.py`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from unicodedata import category, normalize

import numpy as np

from separability.errors import LeadingWarning, Option, with_remedies
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.support.text import column_phrase, counted, quoted, quoted_list
from separability.tables.cells.labels import Labels
from separability.tables.cells.numbers import kind
from separability.tables.column_names import has_id_name, has_row_names, transpose_advice
from separability.tables.matrix_source import MatrixSource
from separability.tables.selection import DROP_ROWS, Selection
from separability.tables.source import Source
from separability.tables.suspect_columns import Suspects, leave_out

_MAX_IDS = 30
_MIN_SPARSE_LEVELS = 100
"""This many levels are too many, if each has fewer than ten rows on average."""
_MAX_CHANCE_OF_ONE_CLASS = 1e-3
"""Rows that were left out and all share a class get a warning if the chance of that is lower."""
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_STARTS_WITH_NUMBER = re.compile(r"[<>~≈]? ?[+-]?[.,]?[0-9]")

_Differences = Mapping[str, Callable[[str], str]]
"""Small ways in which spellings differ, each with the function that removes the difference."""
_LABEL_DIFFERENCES: _Differences = {
    "in their spaces": lambda name: " ".join(name.split()),
    "in character width": lambda name: normalize("NFKC", name),
    "by a full stop": lambda name: normalize("NFKC", name).rstrip(".。") or name,
    "by an invisible control character": lambda name: _visible(name),
}
_LEVEL_DIFFERENCES: _Differences = {
    **_LABEL_DIFFERENCES,
    "in letter case": lambda name: _visible(name).casefold(),
}


def table_warnings(
    selection: Selection, points: Points, labels: Labels, label_name: str
) -> tuple[str, ...]:
    """All the warnings about a labelled table, in the order in which they are shown."""
    source = selection.source
    if isinstance(source, MatrixSource) and source.in_memory and not source.header:
        # A bare matrix has no names or text to examine, and may be one of very many small ones.
        about_ids = id_warnings(source, id_columns(selection, {}))
        return (*about_ids, *selection.warnings, *_about_classes(labels, source))
    suspects = Suspects(selection, points, selection.record)
    ids = id_columns(selection, selection.record.levels)
    return (
        *id_warnings(source, ids),
        *_about_levels(selection, ids),
        *selection.warnings,
        *_about_spellings(selection),
        *suspects.missing_value_codes(),
        *suspects.copies_of_label(labels, label_name),
        *suspects.counts_as_features(labels),
        *suspects.unused_counts(),
        *_about_merged_labels(labels, "labels", "classes"),
        *_about_classes(labels, source),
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


def dropped_row_warnings(selection: Selection, labels: Labels, kept: Indices) -> Iterator[str]:
    """Warn if leaving out the incomplete rows changed the question. `labels` has all the rows."""
    if not selection.found.gaps:
        return
    remedy = f"to keep them, leave out columns with {Option('drop')}"
    is_dropped = selection.observed() & (labels.codes >= 0)
    is_dropped[kept] = False
    if not (dropped := int(np.count_nonzero(is_dropped))):
        return
    classes, where = np.unique(labels.codes[is_dropped]), selection.gaps_phrase(is_dropped)
    share = np.count_nonzero(labels.codes == classes[0]) / (dropped + len(kept))
    if not np.isin(classes, labels.codes[kept]).all():
        yield f"{lost_classes(selection, labels, kept)}; {remedy}"
    elif len(classes) == 1 and share**dropped < _MAX_CHANCE_OF_ONE_CLASS:
        yield (
            f"the {dropped:,} rows that {DROP_ROWS} left out all have the label "
            f"{quoted(labels.classes[classes[0]])}, so being missing{where} may leak it; {remedy}"
        )
    elif dropped > len(kept):
        yield (
            f"{DROP_ROWS} left out {dropped:,} of {dropped + len(kept):,} rows, which are "
            f"incomplete{where}, and fewer rows are easier to separate; {remedy}"
        )


def lost_classes(selection: Selection, labels: Labels, kept: Indices, verb: str = "left") -> str:
    """Say which classes have no row among the complete ones, `kept`, and which cells they miss."""
    lost = np.setdiff1d(labels.codes[selection.observed()], np.append(labels.codes[kept], -1))
    names = quoted_list([labels.classes[k] for k in lost])
    return (
        f"{DROP_ROWS} {verb} out every row with the label {names}, for cells that are "
        f"missing{selection.gaps_phrase(np.isin(labels.codes, lost))}"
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


def id_columns(selection: Selection, levels: Mapping[int, Sequence[str]]) -> list[int]:
    """The features that look like ids: by their numbers, or by a level for nearly every row."""
    source, found = selection.source, selection.found
    ids = [j for j, names in levels.items() if len(names) >= max(0.9 * selection.count, 4)]
    if isinstance(source, MatrixSource):  # only its first column is examined
        record = source.record
        if record.format == "libsvm" or not (record.width and source.first_rows[0, 0].is_integer()):
            return []
        numeric = [] if 0 in selection.unused or 0 in selection.not_features else [0]
    else:
        numeric = [j for j, numbers in found.numbers.items() if numbers.values.ndim == 1]
    return sorted(ids + [j for j in numeric if looks_like_id(source, j)])[:_MAX_IDS]


def ids_phrase(source: Source, ids: Sequence[int]) -> str:
    """Say that these columns look like ids."""
    look = "looks" if len(ids) == 1 else "each look"
    return (
        f"{column_phrase(source.header, *ids)} {look} like a row id or an index, which can make "
        "anything separable"
    )


def id_warnings(source: Source, ids: Sequence[int]) -> list[str]:
    """One warning about all the columns that look like ids, or none if there are none."""
    if not ids:
        return []
    return [LeadingWarning(f"{ids_phrase(source, ids)}; if so, {leave_out(source, *ids)}")]


def _about_levels(selection: Selection, ids: Sequence[int]) -> Iterator[str]:
    """Warn of a last row of totals, and of text that may be numbers or has many levels."""
    source, count = selection.source, selection.count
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
        elif has_many_levels(len(levels), count):
            cause = (
                f", since {Option('categorical')} names it" if j in selection.categorical else ""
            )
            yield LeadingWarning(
                f"{name} has {len(levels):,} levels in {count:,} rows{cause}, which like an id can "
                f"make almost anything separable; if that is not meant, {leave_out(source, j)}"
            )


def has_many_levels(levels: int, rows: int) -> bool:
    """Whether a text column has so few rows in each level that it acts like an id."""
    return _are_many(levels, rows) or levels > max(rows / 10, _MIN_SPARSE_LEVELS)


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


def _visible(name: str) -> str:
    """A name without control characters, colour codes, zero-width spaces and the like."""
    if name.isprintable():
        return name
    name = _COLOUR_CODE.sub("", name)
    return "".join(letter for letter in name if category(letter) not in ("Cc", "Cf")).strip()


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


def spelling_warnings(values: Labels, noun: str) -> Iterator[str]:
    """The warnings that labels get about their spellings, for other values such as "groups"."""
    yield from _about_merged_labels(values, noun, noun)
    words = [name for name in values.classes if isinstance(name, str)]
    if similar := _similar_spellings(words, _LABEL_DIFFERENCES):
        yield f"some {noun} {similar}"


def _about_merged_labels(labels: Labels, noun: str, joined_to: str) -> Iterator[str]:
    if labels.merged:
        spellings = (*labels.merged, *labels.classes)
        has_wide_characters = any(normalize("NFKC", name) != name for name in spellings)
        difference = "character width or letter case" if has_wide_characters else "letter case"
        yield (
            f"the {noun} {quoted_list(labels.merged)} were joined to the {joined_to} that differ "
            f"only in {difference}; pass {Option('match_case', True)} to keep them apart"
        )


def _about_classes(labels: Labels, source: Source) -> Iterator[str]:
    """Warn of the first sign, if any, that some classes are mistakes."""
    classes, rows = len(labels.classes), len(labels.codes)
    text_labels = [label for label in labels.classes if isinstance(label, str)]
    if classes == 2 and not text_labels:
        return
    if 2 < classes == rows < source.record.width and has_row_names(source.column(0).sample()):
        yield f"every row is a class of its own, so {transpose_advice(source)}"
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
