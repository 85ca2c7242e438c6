"""The options that say how data is read. Each is a flag, a keyword and a key of a sweep's spec."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any, TypedDict, get_type_hints

from separability.errors import InputError, Option, option_name
from separability.evidence.reading import FILE_FORMATS
from separability.support.files import PathLike
from separability.support.options import OptionSpec, declared_options, with_keywords
from separability.support.validation import require_int

ColumnName = str | int
"""A name, or a position from 1, or from -1 for the last. A name wins over a position."""


class SelectionKeywords(TypedDict, total=False):
    """The options that say which data to use."""

    label: Annotated[
        ColumnName | None,
        OptionSpec(str, "COLUMN", "The label column: a name, a position from 1, or -1."),
    ]
    labels: Annotated[
        PathLike | None, OptionSpec(str, "FILE", "A second file, with one label for each row.")
    ]
    columns: Annotated[Sequence[ColumnName], OptionSpec(list, "A,B", "Use only these columns.")]
    drop: Annotated[Sequence[ColumnName], OptionSpec(list, "A,B", "Leave these columns out.")]
    categorical: Annotated[
        Sequence[ColumnName],
        OptionSpec(list, "A,B", "One-hot encode these columns, though they hold numbers."),
    ]
    counts: Annotated[
        ColumnName | None,
        OptionSpec(str, "COLUMN", "How many observations each row stands for; 0 leaves it out."),
    ]
    missing: Annotated[
        str,
        OptionSpec(
            str,
            "HOW",
            "What to do about a missing number or label: error, drop-rows or drop-columns.",
            choices=("error", "drop-rows", "drop-columns"),
        ),
    ]
    na_values: Annotated[
        Sequence[str | float],
        OptionSpec(list, "A,B", "More spellings of a missing value, such as -999."),
    ]
    match_case: Annotated[
        bool, OptionSpec(bool, None, "Keep apart labels that differ in letter case.")
    ]
    scheduler: Annotated[
        str | None, OptionSpec(str, "ADDRESS", "A Dask scheduler, whose workers then do the work.")
    ]


class FileKeywords(TypedDict, total=False):
    """The options that say how a file is written. They do not apply to data in memory."""

    format: Annotated[
        str | None, OptionSpec(str, "NAME", f"One of {', '.join(FILE_FORMATS)}.", FILE_FORMATS)
    ]
    header: Annotated[
        bool | None,
        OptionSpec(bool, None, "Whether the first row holds names.", off_flag="--no-header"),
    ]
    skip: Annotated[int | None, OptionSpec(int, "N", "Lines to skip above the table's header.")]
    separator: Annotated[str | None, OptionSpec(str, "MARK", "One character, tab or space.")]
    decimal: Annotated[
        str | None, OptionSpec(str, "MARK", "The decimal mark: a point or a comma.", (".", ","))
    ]
    encoding: Annotated[str | None, OptionSpec(str, "NAME", "Such as utf-8 or cp1252.")]
    sheet: Annotated[
        str | None, OptionSpec(str, "NAME", "A workbook's sheet, or an archive's array.")
    ]


class ReadKeywords(SelectionKeywords, FileKeywords, total=False):
    """The keywords of every function that reads data."""


SELECTION_OPTIONS = declared_options(SelectionKeywords)
FILE_OPTIONS = declared_options(FileKeywords)
FLAGS = SELECTION_OPTIONS | FILE_OPTIONS


@dataclass(frozen=True)
class ReadOptions:
    """The checked values of `ReadKeywords`. What is None is found from the data."""

    label: ColumnName | None = None
    labels: PathLike | None = None
    columns: Sequence[ColumnName] = ()
    drop: Sequence[ColumnName | Option] = ()
    """An item may be an `Option` whose value is a column that is no feature, such as the groups."""
    categorical: Sequence[ColumnName] = ()
    counts: ColumnName | None = None
    missing: str = "error"
    na_values: Sequence[str | float] = ()
    match_case: bool = False
    scheduler: str | None = None
    format: str | None = None
    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    reference_levels: bool = False
    """Code a text column against its first level, as regression software does. It has no flag."""

    def __post_init__(self) -> None:
        for name in FLAGS:
            value, default = getattr(self, name), getattr(ReadOptions, name)
            if value is not default:
                object.__setattr__(self, name, default if value is None else _checked(name, value))


DEFAULTS = ReadOptions()

with_read_options = with_keywords(get_type_hints(ReadKeywords), DEFAULTS)
"""A decorator that lists the `ReadKeywords` in a function's signature."""

_ACCEPTED_TYPES: dict[str | None, tuple[Any, str]] = {
    "COLUMN": (str | Integral, "the name or position of a column"),
    "FILE": (str | os.PathLike, "a file's path, or pass the labels as y"),
}
"""By an option's metavar, the types that it takes and what to ask for. The others take text."""


def _checked(name: str, value: Any) -> Any:
    """Return an option's value in its standard type, or raise `InputError`."""
    spec, subject = FLAGS[name], option_name(name)
    if name == "skip":
        if isinstance(value, Integral) and int(value) < 0:
            raise InputError(f"{subject} is {value}; give a number of lines, at least 0")
        return require_int(name, value, 0)
    if spec.kind is list:
        is_single = isinstance(value, str) or not isinstance(value, Iterable)
        return (value,) if is_single else tuple(value)
    if spec.kind is bool:
        return spec.check(name, value)
    types, wanted = _ACCEPTED_TYPES.get(spec.metavar, (str, "text"))
    if not isinstance(value, types):
        raise InputError(f"{subject} is of type {type(value).__name__}; give {wanted}")
    if spec.choices and value not in spec.choices:
        choices = ", ".join(map(repr, spec.choices))
        raise InputError(f"{subject} is {value!r}; choose one of {choices}")
    return value
