"""How data was read: every choice that a second reader needs to see the same rows."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from separability.errors import InvalidCertificate
from separability.support import limits

_FORMAT_CHOICES = {
    "delimited": {"encoding", "separator", "decimal", "skip"},
    "excel": {"sheet", "decimal", "skip"},
    "parquet": {"verbatim"},
    "npy": {"one_hot"},
    "npz": {"sheet", "one_hot"},
    "libsvm": {"encoding", "first_index", "filled", "fenced"},
    "arff": {"encoding", "fenced", "verbatim"},
    "arrow": {"verbatim"},
    "jsonl": {"encoding", "fenced"},
    "safetensors": {"sheet", "one_hot"},
    "stata": {"verbatim"},
    "arrays": {"verbatim"},
}
"""Each format, with the choices that apply to it and not to every format."""
FILE_FORMATS = tuple(name for name in _FORMAT_CHOICES if name != "arrays")
_ARCHIVES = ("npz", "safetensors")
_VERSION_1_FORMATS = (*FILE_FORMATS[:7], "arrays")
_ALWAYS_ALLOWED = {"version", "format", "width", "label", "ids"}
_TABLE_CHOICES = {"dropped", "levels", "reference_levels", "drop_rows"}
_TABLE_CHOICES |= {"na_values", "counts", "vectors"}
"""The choices that apply to the features' table in any format, but not to a file of labels."""
_FILE_CHOICES = {"fold_case", "labels_file", "labels"}
"""The choices that apply to a file, but not to data in memory."""


class Verbatim(str):
    """A category that is taken exactly as its file declares it.

    It is never read as a number or as a missing value, and never merged with another spelling.
    """


class ClassName(Verbatim):
    """The name of a class in a `ClassLabel` column of Hugging Face, which stores only numbers."""

    number: int
    """The number that stands for the class. An option may give it in place of the name."""

    def has_number(self, text: str) -> bool:
        """Whether a text is this class's number. Only a plain number can be: `$2` is a name."""
        return _spelled_number(text) == self.number

    def is_among(self, codes: Sequence[str]) -> bool:
        """Whether one of the user's codes for a missing value is this class's name or number."""
        name, value = normalize("NFC", self.strip()).casefold(), _spelled_number(self)
        if value is not None and value in map(_spelled_number, codes):
            return True
        return any(code.casefold() == name or self.has_number(code) for code in codes)


def _spelled_number(name: str) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def class_names_of(declared: Sequence[str]) -> list[ClassName]:
    """The classes that a `ClassLabel` declares.

    A name does not say which class it means if it is empty, if it recurs (as `10` does in `10.0`),
    or if it spells the number of another class. Then every name gets its number in front.

    >>> class_names_of(["cat", "dog"]), class_names_of(["01", "02"])
    (['cat', 'dog'], ['0: 01', '1: 02'])
    """
    names = list(map(str, declared))
    values = list(map(_spelled_number, names))
    meanings = {name if value is None else value for name, value in zip(names, values, strict=True)}
    other_numbers = {value for number, value in enumerate(values) if value != number}
    if len(meanings - {""}) < len(names) or not other_numbers.isdisjoint(range(len(names))):
        names = [f"{number}: {name}".strip() for number, name in enumerate(names)]
    classes = list(map(ClassName, names))
    for number, name in enumerate(classes):
        name.number = number
    return classes


@dataclass(frozen=True)
class ReadSpec:
    """The record of how data was read. Positions count the source's columns from 0.

    Every column gives features, in the source's order, except for the label, the counts, the ids
    and the columns in `dropped`.
    """

    format: str
    """One of `FILE_FORMATS`, or "arrays" for data in memory."""
    width: int
    """The number of columns in the source."""
    label: int | None = None
    """The label's position; None where the labels are not one of the columns."""
    dropped: tuple[int, ...] = ()
    """The positions of the columns that are left out."""
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each text column. Each gives a 0/1 feature; the level "" is a missing cell."""
    reference_levels: bool = False
    """Whether the first level of each text column goes without a feature."""
    drop_rows: bool = False
    """Whether rows that lack a number or their label are left out."""
    fold_case: bool = False
    """Whether labels that differ only in letter case are one class."""
    encoding: str = "utf-8"
    """The encoding of a text file, under the name that `codecs.lookup` gives it."""
    separator: str = ","
    """The character between cells. A space stands for any run of spaces and tabs."""
    decimal: str = "."
    """The decimal mark: a point or a comma."""
    skip: int = 0
    """The lines of text, or rows of a sheet, above the first row of data."""
    first_index: int = 1
    """The index that a LIBSVM file gives its first column."""
    sheet: str = ""
    """The sheet of a workbook, or the array of an archive; empty for a saved sparse matrix."""
    labels_file: str = ""
    """The second file that holds the labels, as a path from the data's folder."""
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
    """Only within `labels`: each row is zeros and a single 1, whose position is the label."""
    verbatim: tuple[int, ...] = ()
    """The columns whose values are `Verbatim`. In an Arrow table, those of type `ClassLabel`."""
    filled: tuple[int, ...] = ()
    """If given, the only columns of a LIBSVM file that have entries. The others give no feature."""
    fenced: bool = False
    """Whether the lines of a Markdown fence are passed over, in text that is not delimited."""
    version: int = 1
    """The version of the reading rules: the lowest whose readers would see the same rows.

    It rises automatically with a format or a choice that a lower version lacks.
    """

    def __post_init__(self) -> None:
        needed = self.labels.version if self.labels else 1
        if self.filled or self.fenced or (self.verbatim and self.format not in ("arff", "stata")):
            needed = 3
        elif (
            self.format not in _VERSION_1_FORMATS
            or self.counts is not None
            or self.ids is not None
            or (self.na_values or self.vectors or self.one_hot or self.verbatim)
        ):
            needed = max(needed, 2)
        if needed > self.version:
            object.__setattr__(self, "version", needed)

    def to_json(self) -> dict[str, Any]:
        """The record as a JSON object, without the choices that have their default values.

        >>> ReadSpec("delimited", 3, label=2).to_json()
        {'version': 1, 'format': 'delimited', 'width': 3, 'label': 2}
        """
        stated = {name: _as_json(value) for name, value in self._non_default().items()}
        return {"version": self.version} | stated

    @classmethod
    def from_json(cls, stored: object) -> "ReadSpec":
        """The inverse of `to_json`; raises `InvalidCertificate` for a malformed record."""
        spec = cls._parsed(stored)
        spec.validate()
        return spec

    @classmethod
    def _parsed(cls, stored: object) -> "ReadSpec":
        """The record, with each entry checked by itself. `validate` checks them together."""
        if not isinstance(stored, dict) or not _is_valid_entry("version", stored.get("version"), 0):
            raise _refusal("is not of version 1, 2 or 3")
        given = dict(stored)
        for name in ["width", "format", *given]:
            if not _is_valid_entry(name, given.get(name), given.get("width", 0)):
                raise _refusal(f"has a missing or malformed {name!r}")
        for name in ("dropped", "na_values", "verbatim", "filled"):
            given[name] = tuple(given.get(name, ()))
        given["levels"] = {int(j): tuple(names) for j, names in given.get("levels", {}).items()}
        given["vectors"] = {int(j): length for j, length in given.get("vectors", {}).items()}
        if "labels" in given:
            given["labels"] = cls._parsed(given["labels"])
        if (spec := cls(**given)).version != stored["version"]:
            raise _refusal(
                f"is of version {stored['version']}, but has a format or a choice of version "
                f"{spec.version}"
            )
        return spec

    def _non_default(self) -> dict[str, Any]:
        """The format, the width, and each choice that differs from its default."""
        defaults = vars(ReadSpec("arrays", -1)) | {"format": ""}
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def validate(self) -> None:
        """Refuse choices that contradict each other, or that mean nothing for the format."""
        if fault := next(self._faults(), None):
            raise _refusal(fault)

    def _faults(self) -> Iterator[str]:
        """Each contradiction in the record, worded for `_refusal`."""
        in_file = self.format != "arrays"
        yield from self._inapplicable_choices(
            _TABLE_CHOICES | (_FILE_CHOICES if in_file else set())
        )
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
        if self.filled and list(self.filled) != sorted(set(self.filled)):
            yield "does not list the filled columns in order"
        if (labels := self.labels) is None:
            if self.labels_file or self.ids is not None:
                yield "does not say how the labels were read"
            return
        yield from labels._inapplicable_choices(set())
        if self.label is not None:
            yield "has both a label column and labels from elsewhere"
        if not self.labels_file and not (labels.format == self.format in _ARCHIVES):
            yield "has labels from neither a second file nor another array of an archive"
        if labels.format == "arrays" or (labels.label is None) != labels.one_hot:
            yield "does not say which column holds the labels"
        if (labels.ids is None) != (self.ids is None):
            yield "has ids for only one of the rows and the labels"

    def _inapplicable_choices(self, allowed: set[str]) -> Iterator[str]:
        """A fault for each stated choice that neither `allowed` nor the format permits."""
        own = _FORMAT_CHOICES.get(self.format, set())
        for name in sorted(self._non_default().keys() - _ALWAYS_ALLOWED - own - allowed):
            yield f"has {name!r}, which does not apply there to the format {self.format!r}"
        if "sheet" in own and not self.sheet and (self.format != "npz" or self.version < 2):
            yield "names no sheet or array"

    def features(self) -> list[int]:
        """The positions of the columns that give features."""
        unused = {self.label, self.counts, self.ids, *self.dropped}
        return [j for j in self.filled or range(self.width) if j not in unused]

    def coded_levels(self, position: int) -> tuple[str, ...]:
        """The levels of a text column that have a feature."""
        levels = self.levels[position]
        return levels[1:] if self.reference_levels else levels

    def choices(self) -> dict[str, Any]:
        """Every choice that applies to the format, as plain JSON values, with the defaults."""
        inapplicable = set().union(*_FORMAT_CHOICES.values()) - _FORMAT_CHOICES.get(
            self.format, set()
        )
        if self.format == "arrays":
            inapplicable |= _FILE_CHOICES if self.verbatim else {*_FILE_CHOICES, "verbatim"}
        inapplicable |= {name for name in ("filled", "fenced") if not getattr(self, name)}
        made = {
            name: _as_json(value) for name, value in vars(self).items() if name not in inapplicable
        }
        return made | ({"labels": self.labels.choices()} if self.labels else {})

    def describe(self) -> list[str]:
        """Every choice, in words.

        >>> ReadSpec("delimited", 3, label=2, skip=1).describe()
        ['utf-8 text', "separated by ','", 'data from line 2', 'label in column 3']
        """
        phrases = self._layout_phrases()
        if self.label is not None:
            phrases.append(f"label in column {self.label + 1}")
        if labels := self.labels:
            column = "one-hot" if labels.one_hot else f"column {(labels.label or 0) + 1}"
            how = ", ".join([*labels._layout_phrases(), column])
            phrases.append(f"labels from {self.labels_file or labels.sheet!r} ({how})")
        if self.counts is not None:
            phrases.append(f"counts in column {self.counts + 1}, without the rows whose count is 0")
        as_text = "read as text, less the first level" if self.reference_levels else "read as text"
        for positions, words in (
            (self.dropped, "left out"),
            (tuple(self.levels), as_text),
            (tuple(self.vectors), "read as vectors"),
        ):
            if positions:
                phrases.append(f"{_columns_phrase(positions)} {words}")
        if self.na_values:
            phrases.append(f"{', '.join(map(repr, self.na_values))} read as missing")
        if self.drop_rows:
            phrases.append("incomplete rows left out")
        if self.fold_case:
            phrases.append("letter case of labels ignored")
        return phrases

    def _layout_phrases(self) -> list[str]:
        """Where in the source the cells are, and how they are written."""
        own = _FORMAT_CHOICES.get(self.format, ())
        line = "row" if self.sheet else "line"
        applies = {
            f"{self.format} format": self.format not in ("delimited", "arrays"),
            f"{self.encoding} text": "encoding" in own,
            f"separated by {self.separator!r}": "separator" in own,
            "decimal commas": self.decimal == ",",
            "index 0 as column 1": self.first_index == 0,
            f"data from {self.sheet!r}": self.sheet,
            f"data from {line} {self.skip + 1}": self.skip,
            f"ids in column {(self.ids or 0) + 1}": self.ids is not None,
            f"values of {_columns_phrase(self.verbatim)} exactly as declared": self.verbatim,
            f"only the {len(self.filled):,} columns that have entries": self.filled,
            "inside a Markdown fence": self.fenced,
            f"version {self.version} of the reading rules": self.version > 1,
        }
        return [words for words, holds in applies.items() if holds]


def _refusal(fault: str) -> InvalidCertificate:
    return InvalidCertificate(f"the record of how the data was read {fault}")


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, ReadSpec):
        return value.to_json()
    return list(value) if isinstance(value, tuple) else value


def _columns_phrase(positions: tuple[int, ...]) -> str:
    shown = ", ".join(str(j + 1) for j in positions[:10])
    more = f" and {len(positions) - 10} more" if len(positions) > 10 else ""
    return f"columns {shown}{more}" if len(positions) > 1 else f"column {shown}"


def _is_natural_below(value: Any, end: int) -> bool:
    return type(value) is int and 0 <= value < end


def _are_distinct_strings(value: Any) -> bool:
    texts = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return texts and len(set(value)) == len(value)


def _is_keyed_by_position(value: Any, width: int) -> bool:
    return isinstance(value, dict) and all(
        isinstance(j, str) and j.isdecimal() and len(j) < 10 and j == str(int(j)) and int(j) < width
        for j in value
    )


def _is_encoding(name: Any) -> bool:
    try:
        "".encode(name)  # This refuses the codecs that are not for text, such as "zlib".
        return bool(codecs.lookup(name).name == name)
    except (LookupError, TypeError, ValueError):
        return False


def _is_valid_entry(name: str, value: Any, width: int) -> bool:
    """Whether `value` can be this entry of a record with `width` columns."""
    match name:
        case "version":
            return _is_natural_below(value, 4) and value > 0
        case "format":
            return value in tuple(_FORMAT_CHOICES)
        case "width":
            return _is_natural_below(value, limits.COLUMNS + 1)
        case "label" | "counts" | "ids":
            return _is_natural_below(value, width)
        case "skip":
            return _is_natural_below(value, 1 << 62)
        case "first_index":
            return _is_natural_below(value, 2)
        case "dropped" | "verbatim" | "filled":
            return isinstance(value, list) and all(_is_natural_below(j, width) for j in value)
        case "levels":
            return _is_keyed_by_position(value, width) and all(
                map(_are_distinct_strings, value.values())
            )
        case "vectors":
            return _is_keyed_by_position(value, width) and all(
                _is_natural_below(length, limits.COLUMNS + 1) and length > 0
                for length in value.values()
            )
        case "na_values":
            return _are_distinct_strings(value)
        case "encoding":
            return _is_encoding(value)
        case "separator":
            return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
        case "decimal":
            return value in (".", ",")
        case "labels":
            return isinstance(value, dict) and "labels" not in value
    return name in ReadSpec.__dataclass_fields__ and type(value) is type(getattr(ReadSpec, name))
