"""How data was read: every choice that a second reader needs to see the same rows."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from separability.errors import InvalidCertificate
from separability.support import limits

_OWN_CHOICES = {
    "delimited": {"encoding", "separator", "decimal", "skip"},
    "excel": {"sheet", "decimal", "skip"},
    "parquet": set(),
    "npy": {"one_hot"},
    "npz": {"sheet", "one_hot"},
    "libsvm": {"encoding", "first_index"},
    "arff": {"encoding", "verbatim"},
    "arrow": set(),
    "jsonl": {"encoding"},
    "safetensors": {"sheet", "one_hot"},
    "stata": {"verbatim"},
}
"""Each file format, with the choices that apply to it and not to every format."""
FILE_FORMATS = tuple(_OWN_CHOICES)
_ARCHIVES = ("npz", "safetensors")
_VERSION_1_FORMATS = (*FILE_FORMATS[:7], "arrays")
_SHAPE = {"version", "format", "width", "label", "ids"}
_TABLE_CHOICES = {"dropped", "levels", "reference_levels", "drop_rows"}
_TABLE_CHOICES |= {"na_values", "counts", "vectors"}
_FILE_CHOICES = {"fold_case", "labels_file", "labels"}


class Verbatim(str):
    """A category that its file declares: never a number, a missing mark or another's spelling."""


@dataclass(frozen=True)
class ReadSpec:
    """Positions count the source's columns from 0.

    Every column but the label, the counts, the ids and those `dropped` is a feature, in the
    source's order. A column with `levels` stands for one 0/1 feature a level; the level "" is a
    missing cell.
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
    """The sheet of a workbook, or the array of an archive; empty for a saved sparse matrix."""
    labels_file: str = ""
    """The second file that holds the labels, from the data's folder."""
    labels: "ReadSpec | None" = None
    """How the labels were read, from `labels_file` or else from another array of the archive."""
    na_values: tuple[str, ...] = ()
    """More spellings of a missing value."""
    counts: int | None = None
    """The column that says how many observations each row stands for."""
    vectors: Mapping[int, int] = field(default_factory=dict)
    """The columns whose cells are vectors, each with the number of features that it gives."""
    ids: int | None = None
    """The column of ids by which rows and labels are matched; `labels` then has one too."""
    one_hot: bool = False
    """In `labels`: the array counts as one column, the position of each row's 1 among zeros."""
    verbatim: tuple[int, ...] = ()
    """The columns whose values are `Verbatim`."""
    version: int = 1
    """Which rules of reading apply. A reader states 2 where those of 1 would give other rows.

    A format or a choice that version 1 lacks makes it 2 by itself.
    """

    def __post_init__(self) -> None:
        if (
            self.format not in _VERSION_1_FORMATS
            or self.counts is not None
            or self.ids is not None
            or (self.na_values or self.vectors or self.one_hot or self.verbatim)
            or (self.labels and self.labels.version > 1)
        ):
            object.__setattr__(self, "version", 2)

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. What has its default value is left out.

        >>> ReadSpec("delimited", 3, label=2).to_json()
        {'version': 1, 'format': 'delimited', 'width': 3, 'label': 2}
        """
        stated = {name: _plain(value) for name, value in self._stated().items()}
        return {"version": self.version} | stated

    @classmethod
    def from_json(cls, stored: object) -> "ReadSpec":
        """The inverse of `to_json`; raises `InvalidCertificate` on what no reader writes."""
        spec = cls._parsed(stored)
        spec.validate()
        return spec

    @classmethod
    def _parsed(cls, stored: object) -> "ReadSpec":
        if not isinstance(stored, dict) or not _fits("version", stored.get("version"), 0):
            raise _refusal("is not of version 1 or 2")
        given = dict(stored)
        for name in ["width", "format", *given]:
            if not _fits(name, given.get(name), given.get("width", 0)):
                raise _refusal(f"has a missing or malformed {name!r}")
        for name in ("dropped", "na_values", "verbatim"):
            given[name] = tuple(given.get(name, ()))
        given["levels"] = {int(j): tuple(names) for j, names in given.get("levels", {}).items()}
        given["vectors"] = {int(j): length for j, length in given.get("vectors", {}).items()}
        if "labels" in given:
            given["labels"] = cls._parsed(given["labels"])
        if (spec := cls(**given)).version != stored["version"]:
            raise _refusal("is of version 1, but has a format or a choice of version 2")
        return spec

    def _stated(self) -> dict[str, Any]:
        usual = vars(ReadSpec("arrays", -1)) | {"format": ""}
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    def validate(self) -> None:
        """Refuse choices that contradict each other, or that mean nothing for the format."""
        if fault := next(self._faults(), None):
            raise _refusal(fault)

    def _faults(self) -> Iterator[str]:
        in_file = self.format != "arrays"
        yield from self._foreign(_TABLE_CHOICES | (_FILE_CHOICES if in_file else set()))
        roles = [j for j in (self.label, self.counts, self.ids) if j is not None]
        roles += [*self.dropped, *self.levels, *self.vectors]
        if len(set(roles)) < len(roles):
            yield "gives one column two roles"
        if self.one_hot:
            yield "reads the features as one-hot labels"
        if self.reference_levels and not self.levels:
            yield "has reference levels but no text column"
        if self.format == "libsvm" and (self.label is not None or self.levels or self.vectors):
            yield "takes a LIBSVM feature for the label, for text or for a vector"
        if (labels := self.labels) is None:
            if self.labels_file or self.ids is not None:
                yield "does not say how the labels were read"
            return
        yield from labels._foreign(set())
        if self.label is not None:
            yield "has both a label column and labels from elsewhere"
        if not self.labels_file and not (labels.format == self.format in _ARCHIVES):
            yield "has labels from neither a second file nor another array of an archive"
        if labels.format == "arrays" or (labels.label is None) != labels.one_hot:
            yield "does not say which column holds the labels"
        if (labels.ids is None) != (self.ids is None):
            yield "has ids for only one of the rows and the labels"

    def _foreign(self, allowed: set[str]) -> Iterator[str]:
        own = _OWN_CHOICES.get(self.format, set())
        for name in sorted(self._stated().keys() - _SHAPE - own - allowed):
            yield f"has {name!r}, which does not apply there to the format {self.format!r}"
        if "sheet" in own and not self.sheet and (self.format, self.version) != ("npz", 2):
            yield "names no sheet or array"

    def features(self) -> list[int]:
        """The positions of the columns that give features."""
        unused = {self.label, self.counts, self.ids, *self.dropped}
        return [j for j in range(self.width) if j not in unused]

    def coded_levels(self, position: int) -> tuple[str, ...]:
        """The levels of a text column that have a feature."""
        return self.levels[position][self.reference_levels :]

    def choices(self) -> dict[str, Any]:
        """Every choice that applies to the format, as plain JSON values, with the defaults."""
        foreign = set().union(*_OWN_CHOICES.values()) - _OWN_CHOICES.get(self.format, set())
        foreign |= _FILE_CHOICES if self.format == "arrays" else set()
        made = {name: _plain(value) for name, value in vars(self).items() if name not in foreign}
        return made | ({"labels": self.labels.choices()} if self.labels else {})

    def describe(self) -> list[str]:
        """Every choice, in words.

        >>> ReadSpec("delimited", 3, label=2, skip=1).describe()
        ['utf-8 text', "separated by ','", 'data from line 2', 'label in column 3']
        """
        said = self._place()
        if self.label is not None:
            said.append(f"label in column {self.label + 1}")
        if labels := self.labels:
            column = "one-hot" if labels.one_hot else f"column {(labels.label or 0) + 1}"
            how = ", ".join([*labels._place(), column])
            said.append(f"labels from {self.labels_file or labels.sheet!r} ({how})")
        if self.counts is not None:
            said.append(f"counts in column {self.counts + 1}, without the rows whose count is 0")
        for positions, words in (
            (self.dropped, "left out"),
            (tuple(self.levels), "read as text" + ", less the first level" * self.reference_levels),
            (tuple(self.vectors), "read as vectors"),
        ):
            if positions:
                said.append(f"{_columns(positions)} {words}")
        if self.na_values:
            said.append(f"{', '.join(map(repr, self.na_values))} read as missing")
        if self.drop_rows:
            said.append("incomplete rows left out")
        if self.fold_case:
            said.append("letter case of labels ignored")
        return said

    def _place(self) -> list[str]:
        """Where the cells are, and how they are written."""
        own, line = _OWN_CHOICES.get(self.format, ()), "row" if self.sheet else "line"
        choices = {
            f"{self.format} format": self.format not in ("delimited", "arrays"),
            f"{self.encoding} text": "encoding" in own,
            f"separated by {self.separator!r}": "separator" in own,
            "decimal commas": self.decimal == ",",
            "index 0 as column 1": self.first_index == 0,
            f"data from {self.sheet!r}": self.sheet,
            f"data from {line} {self.skip + 1}": self.skip,
            f"ids in column {(self.ids or 0) + 1}": self.ids is not None,
            f"values of {_columns(self.verbatim)} exactly as declared": self.verbatim,
            "version 2 of the reading rules": self.version == 2,
        }
        return [words for words, holds in choices.items() if holds]


def _refusal(fault: str) -> InvalidCertificate:
    return InvalidCertificate(f"the record of how the data was read {fault}")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, ReadSpec):
        return value.to_json()
    return list(value) if isinstance(value, tuple) else value


def _columns(positions: tuple[int, ...]) -> str:
    shown = ", ".join(str(j + 1) for j in positions[:10])
    more = f" and {len(positions) - 10} more" if len(positions) > 10 else ""
    return f"column{'s' * (len(positions) > 1)} {shown}{more}"


def _below(value: Any, end: int) -> bool:
    return type(value) is int and 0 <= value < end


def _are_names(value: Any) -> bool:
    texts = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return texts and len(set(value)) == len(value)


def _is_by_position(value: Any, width: int) -> bool:
    return isinstance(value, dict) and all(
        isinstance(j, str) and j.isdecimal() and len(j) < 10 and j == str(int(j)) and int(j) < width
        for j in value
    )


def _is_encoding(name: Any) -> bool:
    try:
        return bool("".encode(name) is not None and codecs.lookup(name).name == name)
    except (LookupError, TypeError, ValueError):
        return False


def _fits(name: str, value: Any, width: int) -> bool:
    """Whether `value` can be this entry of a record with `width` columns."""
    match name:
        case "version":
            return _below(value, 3) and value > 0
        case "format":
            return value in (*FILE_FORMATS, "arrays")
        case "width":
            return _below(value, limits.COLUMNS + 1)
        case "label" | "counts" | "ids":
            return _below(value, width)
        case "skip":
            return _below(value, 1 << 62)
        case "first_index":
            return _below(value, 2)
        case "dropped" | "verbatim":
            return isinstance(value, list) and all(_below(j, width) for j in value)
        case "levels":
            return _is_by_position(value, width) and all(map(_are_names, value.values()))
        case "vectors":
            return _is_by_position(value, width) and all(
                _below(length, limits.COLUMNS + 1) and length > 0 for length in value.values()
            )
        case "na_values":
            return _are_names(value)
        case "encoding":
            return _is_encoding(value)
        case "separator":
            return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
        case "decimal":
            return value in (".", ",")
        case "labels":
            return isinstance(value, dict) and "labels" not in value
    return name in ReadSpec.__dataclass_fields__ and type(value) is type(getattr(ReadSpec, name))
