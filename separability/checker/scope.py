"""What a confirmed claim is about: which rows, which label and which columns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """All that the checker found, as it read the data, to narrow a claim."""

    rows_used: int
    rows_left_out: Mapping[str, int]
    """The number of the other data rows, by their reason, such as "of other classes"."""
    label: str
    columns_left_out: tuple[str, ...]
    features: str | None
    """The feature maps in words, or None for the data as given."""
