"""How data was read: every choice that a second reader needs to see the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from separability.errors import InvalidCertificate
from separability.support import limits

VERSION = 1
FILE_FORMATS = ("delimited", "excel", "parquet", "npy", "npz", "libsvm", "arff")


@dataclass(frozen=True)
class ReadSpec:
    """Positions count the source's columns from 0.

    Every column but the label and those `dropped` is a feature, in the source's order. A column
    with `levels` stands for one 0/1 feature a level; the level "" is a missing cell.
    """

    format: str
    """One of `FILE_FORMATS`, or "arrays" for data in memory."""
    width: int
    """The number of columns in the source."""
    label: int | None = None
    """The label's position; None where the labels are not one of the columns."""
    dropped: tuple[int, ...] = ()
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    reference_levels: bool = False
    """Whether the first level of each text column goes without a feature."""
    drop_rows: bool = False
    """Whether rows that miss a number or their label are left out."""
    fold_case: bool = False
    """Whether labels that differ only in letter case are one class."""
    encoding: str = "utf-8"
    separator: str = ","
    """One character; a space stands for any run of spaces and tabs."""
    decimal: str = "."
    skip: int = 0
    """The lines of text, or rows of a sheet, above the first row of data."""
    first_index: int = 1
    """The index that a LIBSVM file gives its first column."""
    sheet: str = ""
    """The sheet of a workbook, or the array of an archive."""
    labels_file: str = ""
    """The second file that holds the labels, from the data's folder."""
    labels: "ReadSpec | None" = None
    """How the labels were read, from `labels_file` or else from another array of the archive."""

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. What has its default value is left out.

        >>> ReadSpec("delimited", 3, label=2).to_json()
        {'version': 1, 'format': 'delimited', 'width': 3, 'label': 2}
        """
        usual = vars(ReadSpec("", -1))
        stated = {name: value for name, value in vars(self).items() if value != usual[name]}
        if self.dropped:
            stated["dropped"] = list(self.dropped)
        if self.levels:
            stated["levels"] = {str(j): list(levels) for j, levels in self.levels.items()}
        if self.labels:
            stated["labels"] = self.labels.to_json()
        return {"version": VERSION} | stated

    @classmethod
    def from_json(cls, stored: object) -> "ReadSpec":
        """The inverse of `to_json`; raises `InvalidCertificate` on anything else."""
        if not isinstance(stored, dict) or stored.get("version") != VERSION:
            raise InvalidCertificate(
                f"the record of how the data was read is not of version {VERSION}"
            )
        given = {name: value for name, value in stored.items() if name != "version"}
        known = {item.name for item in fields(cls)}
        for name in ["width", "format", *given]:
            if name not in known or not _fits(name, given.get(name), given.get("width", 0)):
                raise InvalidCertificate(
                    f"the record of how the data was read has a missing or malformed {name!r}"
                )
        given["dropped"] = tuple(given.get("dropped", ()))
        given["levels"] = {int(j): tuple(names) for j, names in given.get("levels", {}).items()}
        if "labels" in given:
            given["labels"] = cls.from_json(given["labels"])
        return cls(**given)

    def features(self) -> list[int]:
        """The positions of the columns that give features."""
        unused = {self.label, *self.dropped}
        return [j for j in range(self.width) if j not in unused]

    def coded_levels(self, position: int) -> tuple[str, ...]:
        """The levels of a text column that have a feature."""
        return self.levels[position][self.reference_levels :]

    def describe(self) -> list[str]:
        """The choices that limit what a certificate claims, in words."""
        said = []
        if self.sheet:
            said.append(f"data from {self.sheet!r}")
        if self.skip:
            said.append(f"data from line {self.skip + 1}")
        if self.label is not None:
            said.append(f"label in column {self.label + 1}")
        if self.labels:
            said.append(f"labels from {self.labels_file or self.labels.sheet!r}")
        if self.dropped:
            said.append(f"{_columns(self.dropped)} left out")
        if self.levels:
            said.append(f"{_columns(tuple(self.levels))} read as text")
        if self.drop_rows:
            said.append("incomplete rows left out")
        if self.decimal == ",":
            said.append("decimal commas")
        return said


def _columns(positions: tuple[int, ...]) -> str:
    shown = ", ".join(str(j + 1) for j in positions[:10])
    more = f" and {len(positions) - 10} more" if len(positions) > 10 else ""
    return f"column{'s' * (len(positions) > 1)} {shown}{more}"


def _below(value: Any, end: int) -> bool:
    return type(value) is int and 0 <= value < end


def _fits(name: str, value: Any, width: int) -> bool:
    """Whether `value` can be this entry of a record with `width` columns."""
    match name:
        case "format":
            return value in (*FILE_FORMATS, "arrays")
        case "width":
            return _below(value, limits.COLUMNS + 1)
        case "label":
            return _below(value, width)
        case "skip":
            return _below(value, 1 << 62)
        case "first_index":
            return _below(value, 2)
        case "dropped":
            return isinstance(value, list) and all(_below(j, width) for j in value)
        case "levels":
            return isinstance(value, dict) and all(
                isinstance(j, str)
                and j.isdecimal()
                and len(j) < 10
                and int(j) < width
                and isinstance(names, list)
                and all(isinstance(level, str) for level in names)
                and len(set(names)) == len(names)
                for j, names in value.items()
            )
        case "separator":
            return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
        case "decimal":
            return value in (".", ",")
        case "labels":
            return isinstance(value, dict) and "labels" not in value
    return type(value) is type(getattr(ReadSpec, name))
