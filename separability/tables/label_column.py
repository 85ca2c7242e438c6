"""Labels in a second file whose ids are in another order than those of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separability.points import Indices
from separability.support.text import column_phrase, quoted
from separability.tables.cells.columns import level_name
from separability.tables.column_names import has_id_name, plain_name
from separability.tables.source import Source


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
