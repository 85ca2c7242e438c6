"""Warnings about tables that can be read, but may not mean what their owner thinks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from unicodedata import normalize

import numpy as np

from separability.evidence.reading import ReadSpec
from separability.support.text import column_phrase, counted, flag_value, quoted, quoted_list
from separability.tables.choosing import looks_like_id
from separability.tables.labels import Labels
from separability.tables.numbers import kind
from separability.tables.source import Source, Survey

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"[<>~≈]? ?[+-]?[.,]?[0-9]")
_MOST_COMPARED = 10_000
_LOOSER_SPELLINGS: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("in letter case", str.casefold),
    ("in character width", lambda name: normalize("NFKC", name).casefold()),
    ("by a full stop", lambda name: normalize("NFKC", name).casefold().rstrip(".。") or name),
)


def about_columns(source: Source, record: ReadSpec, found: Survey, count: int) -> Iterator[str]:
    """Ids, and text that may be numbers or one level in several spellings."""

    def leave_out(j: int) -> str:
        return f"leave it out with --drop {flag_value(source.header, j)}"

    taken = {record.label, record.counts, record.ids, *record.dropped, *record.vectors}
    ids = [j for j in found.numbers or [0] if j not in taken and j not in record.levels]
    ids = [j for j in ids if record.format != "libsvm" and looks_like_id(source, j)]
    ids += [j for j, levels in record.levels.items() if len(levels) >= max(0.9 * count, 4)]
    for j in sorted(ids)[:5]:
        yield (
            f"{column_phrase(source.header, j)} looks like a row id or an index, which can make "
            f"anything separable; if so, {leave_out(j)}"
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
                f"numbers or {leave_out(j)}"
            )
        elif len(levels) > max(count / 2, 10):
            yield (
                f"{name} has {len(levels):,} levels in {count:,} rows, which like an id can make "
                f"almost anything separable; if that is not meant, {leave_out(j)}"
            )
    yield from about_spellings(source, record)


def _twins(names: Sequence[str]) -> tuple[str, list[str]] | None:
    """In what some of these names alone differ, and those names."""
    for difference, key in _LOOSER_SPELLINGS:
        groups = defaultdict(list)
        for name in names:
            groups[key(name)].append(name)
        if len(groups) < len(names):
            return difference, [name for same in groups.values() if same[1:] for name in same]
    return None


def about_spellings(source: Source, record: ReadSpec) -> Iterator[str]:
    """Levels that may be one level in several spellings."""
    for j, levels in record.levels.items():
        if len(levels) <= _MOST_COMPARED and (twins := _twins(levels)):
            yield (
                f"{column_phrase(source.header, j)} has levels that differ only {twins[0]} "
                f"({quoted_list(twins[1])}); they are kept apart, so spell them one way if they "
                "are the same"
            )


def about_labels(labels: Labels) -> Iterator[str]:
    """Spellings that were merged, and classes that look like slips."""
    if labels.merged:
        yield (
            f"the labels {quoted_list(labels.merged)} were joined to the classes that differ from "
            "them only in letter case; pass --match-case to keep them apart"
        )
    classes, count = len(labels.classes), len(labels.codes)
    if classes > max(count / 2, 10):
        yield (
            f"there are {classes:,} different labels in {counted(count, 'row')}; check that they "
            "are classes and not measurements"
        )
    elif len(words := [c for c in labels.classes if kind(c) != "number"]) == 1 and classes > 2:
        yield (
            f"the label {quoted(words[0])} is a class of its own among numbers; check that it is "
            "no column's name, and no mark for a missing label"
        )
    elif classes > 2 and 20 <= count < 1 << 22:
        single = [labels.classes[i] for i in np.flatnonzero(np.bincount(labels.codes) == 1)]
        if single:
            yield f"only one row each has the label {quoted_list(single)}; check that it is no slip"
