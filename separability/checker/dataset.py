"""Labelled data as every check sees it: rows of integers, streamed, each with its class."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Self

from separability.checker.packed import PackedRows
from separability.checker.readers import Data, Row
from separability.errors import InvalidCertificate
from separability.support.budget import Budget

Wanted = Collection[int] | None


@dataclass(frozen=True)
class LabelledRows:
    """Classes count from 0. Of two classes, 1 is the positive one."""

    columns: int
    class_count: int
    stream: Callable[[Wanted], Iterator[tuple[int, Row]]]
    sources: Callable[[], Sequence[int]] | None = None
    """The table's column behind each feature. None where each feature is a column of its own."""

    @classmethod
    def of(cls, data: Data, classes: Sequence[str | None], budget: Budget) -> Self:
        """The rows with these labels. None stands for every label that is not named.

        Only a question about two classes may leave other classes out.
        """
        if not classes:
            raise InvalidCertificate("'classes': expected two or more different labels")
        codes = {label: code for code, label in enumerate(classes)}

        def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
            for row in data.rows(wanted):
                budget.check()
                if (code := codes.get(row.label, codes.get(None))) is not None:
                    yield code, row
                elif len(classes) > 2:
                    raise InvalidCertificate(f"the class {row.label!r:.40} is not accounted for")

        return cls(data.columns, len(classes), stream, data.feature_columns)

    def rows(self, wanted: Wanted = None) -> Iterator[tuple[int, Row]]:
        """The class and the numbers of each row, or of those wanted."""
        return self.stream(wanted)

    def select(self, numbers: Sequence[int]) -> list[tuple[int, Row]]:
        """Exactly these rows, in this order."""
        found = {row.number: (code, row) for code, row in self.rows(set(numbers))}
        for number in numbers:
            if number not in found:
                raise InvalidCertificate(f"{row_name(number)} is not among the rows compared")
        return [found[number] for number in numbers]


class HeldRows:
    """The rows in memory and by class, so that a comparison costs only the rows that it needs."""

    def __init__(self, data: LabelledRows) -> None:
        self._data, self.columns = data, data.columns
        self._by_number = {
            row.number: (code, row._replace(numerators=list(row.numerators)))
            for code, row in data.rows()
        }
        self.by_class: list[list[Row]] = [[] for _ in range(data.class_count)]
        for code, row in self._by_number.values():
            self.by_class[code].append(row)
        if [] in self.by_class:
            raise InvalidCertificate(
                f"class {self.by_class.index([])} (counting from 0) has no rows"
            )

    @cached_property
    def packed(self) -> list[PackedRows]:
        """The rows of each class."""
        return list(map(PackedRows, self.by_class))

    def all(self) -> LabelledRows:
        """The data as it was given."""
        return self._recoded({code: code for code in range(self._data.class_count)})

    def versus(self, positive: int, negative: int | None = None) -> LabelledRows:
        """One class against another, or against all the rest."""
        others = range(self._data.class_count) if negative is None else [negative]
        return self._recoded(dict.fromkeys(others, 0) | {positive: 1})

    def _recoded(self, codes: dict[int, int]) -> LabelledRows:
        def stream(wanted: Wanted) -> Iterator[tuple[int, Row]]:
            if wanted is None:
                for old, new in codes.items():
                    yield from zip(repeat(new), self.by_class[old])
            else:
                found = (self._by_number[i] for i in wanted if i in self._by_number)
                yield from ((codes[old], row) for old, row in found if old in codes)

        return replace(self._data, class_count=max(codes.values()) + 1, stream=stream)


def row_name(number: int) -> str:
    """A row as a certificate counts it."""
    return f"row {number} (data rows count from 0)"
