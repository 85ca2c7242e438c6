"""Labelled data as the checker sees it: integers, one row at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from separability.errors import InvalidCertificate


class Row(NamedTuple):
    """Python integers over one positive denominator.

    A sparse row names the column of each numerator, and is 0 in all others.
    """

    numerators: Sequence[int]
    denominator: int
    columns: Sequence[int] | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows under their numbers in the input, from 0, before any were left out.

    `classes` holds the class of each row that takes part, counted from 0. Of two classes, 1 is the
    positive one.
    """

    columns: int
    classes: Mapping[int, int]
    row: Callable[[int], Row]

    def signs(self) -> dict[int, int]:
        """+1 or -1 for each row, of data that must have two classes."""
        found = set(self.classes.values())
        if found != {0, 1}:
            raise InvalidCertificate(f"expected data of two classes, found {len(found)}")
        return {number: 2 * code - 1 for number, code in self.classes.items()}

    def versus(self, positive: int, negative: int | None = None) -> Self:
        """One class against another, or against all the rest."""
        classes = {
            number: int(code == positive)
            for number, code in self.classes.items()
            if negative is None or code in (positive, negative)
        }
        return replace(self, classes=classes)
