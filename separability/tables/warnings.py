"""Warnings about tables that can be read, but may not mean what their owner thinks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from separability.support.text import column_phrase, counted, flag_value, quoted, quoted_list
from separability.tables.cells.labels import Labels
from separability.tables.cells.numbers import kind
from separability.tables.column_names import has_id_name, has_row_names, transposed
from separability.tables.selection import Selection
from separability.tables.source import Source

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"[<>~≈]? ?[+-]?[.,]?[0-9]")
_LOOSER_SPELLINGS: dict[str, Callable[[str], str]] = {
    "in character width": lambda name: normalize("NFKC", name),
    "by a full stop": lambda name: normalize("NFKC", name).rstrip(".。") or name,
    "in letter case": str.casefold,
}


def leave_out(source: Source, position: int) -> str:
    return f"leave it out with --drop {flag_value(source.header, position)}"


def about_columns(selection: Selection) -> Iterator[str]:
    """Ids, a row of totals, and text that may be numbers."""
    source, record, found, count = (
        selection.source,
        selection.record,
        selection.found,
        selection.count,
    )
    taken = {record.label, record.counts, record.ids, *record.dropped, *record.vectors}
    ids = [j for j in found.numbers or [0] if j not in taken and j not in record.levels]
    ids = [j for j in ids if record.format != "libsvm" and looks_like_id(source, j)]
    ids += [j for j, levels in record.levels.items() if len(levels) >= max(0.9 * count, 4)]
    for j in sorted(ids)[:5]:
        yield (
            f"{column_phrase(source.header, j)} looks like a row id or an index, which can make "
            f"anything separable; if so, {leave_out(source, j)}"
        )
    for j, levels in record.levels.items():
        names, codes = found.text[j]
        last = names[codes[-1]]
        if last in levels and _TOTAL.fullmatch(last) and np.count_nonzero(codes == codes[-1]) == 1:
            place = source.place(source.count - 1)
            yield f"{place} is marked {quoted(last)} but was read as data; remove any summary"
        name = column_phrase(source.header, j)
        if j in ids:
            continue
        numeric = [level for level in levels if _STARTS_WITH_NUMBER.match(level)]
        if len(numeric) > max(len(levels) / 2, 2) and source.column(j).is_text():
            yield (
                f"{name} holds text such as {quoted(numeric[0])}, read as {len(levels):,} "
                f"categories without order; if it is a date or a quantity, write it as plain "
                f"numbers or {leave_out(source, j)}"
            )
        elif len(levels) > max(count / 2, 10):
            yield (
                f"{name} has {len(levels):,} levels in {count:,} rows, which like an id can make "
                f"almost anything separable; if that is not meant, {leave_out(source, j)}"
            )


def about_spellings(selection: Selection) -> Iterator[str]:
    """Numbers that may be something else, and one level in several spellings."""
    header = selection.source.header
    for j, numbers in selection.found.numbers.items():
        if numbers.doubt:
            yield (
                f"{column_phrase(header, j)} holds {numbers.doubt}; if these are categories, pass "
                f"--categorical {flag_value(header, j)}"
            )
    for j, levels in selection.record.levels.items():
        if len(levels) <= max(selection.count / 2, 10) and (
            twins := _twins(levels, list(_LOOSER_SPELLINGS))
        ):
            yield f"{column_phrase(header, j)} has levels that {twins}"


def _twins(names: Sequence[str], differences: Sequence[str]) -> str | None:
    """The end of a sentence about the names that have only one of these differences."""
    for difference in differences:
        groups = defaultdict(list)
        for name in names:
            groups[_LOOSER_SPELLINGS[difference](name)].append(name)
        if twins := [name for group in groups.values() if group[1:] for name in group]:
            return (
                f"differ only {difference} ({quoted_list(twins)}); they are kept apart, so spell "
                "them one way if they are the same"
            )
    return None


def about_labels(labels: Labels, source: Source) -> Iterator[str]:
    """Spellings that were merged, and classes that look like slips."""
    if labels.merged:
        is_wide = any(normalize("NFKC", name) != name for name in (*labels.merged, *labels.classes))
        yield (
            f"the labels {quoted_list(labels.merged)} were joined to the classes that differ "
            f"only in {'character width or ' * is_wide}letter case; pass --match-case to keep "
            "them apart"
        )
    classes, count = len(labels.classes), len(labels.codes)
    is_first = classes > 2 and source.line_of and not source.header and not source.label_source
    is_first = is_first and np.count_nonzero(labels.codes == labels.codes[0]) == 1
    header = ", or pass --header if the first line names the columns" * bool(is_first)
    if 2 < classes == count < source.record.width and has_row_names(source.column(0).sample()):
        yield f"every row is a class of its own, so {transposed(source)}"
    elif classes > max(count / 2, 10):
        yield (
            f"there are {classes:,} different labels in {counted(count, 'row')}; check that they "
            "are classes and not measurements"
        )
    elif twins := _twins(
        [c for c in labels.classes if isinstance(c, str)], list(_LOOSER_SPELLINGS)[:2]
    ):
        yield f"some labels {twins}"
    elif len(words := [c for c in labels.classes if kind(c) != "number"]) == 1 and classes > 2:
        yield (
            f"the label {quoted(words[0])} is a class of its own among numbers; check that it is "
            f"no column's name, and no mark for a missing label{header}"
        )
    elif classes > 2 and 20 <= count < 1 << 22:
        single = [labels.classes[i] for i in np.flatnonzero(np.bincount(labels.codes) == 1)]
        if single:
            yield (
                f"only one row each has the label {quoted_list(single)}; check that it is no "
                f"slip{header}"
            )


def looks_like_id(source: Source, position: int) -> bool:
    """Whether a numeric column counts the rows, or is named or placed like their id."""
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
    if max(ids) - min(ids) == len(sample) - 1:
        return len(sample) >= (5 if position == 0 and min(ids) in (0, 1) else 10)
    return position == 0 and not source.header and len(sample) >= 20 and min(ids) >= 1000
