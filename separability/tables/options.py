"""What a user may say about how data is read: the flags, the keywords and the keys of a spec."""

# ruff: noqa: RUF009  # each option is a call of `field`

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, NamedTuple, TypedDict, TypeVar

from separability.errors import InputError
from separability.evidence.reading import FILE_FORMATS
from separability.support.files import PathLike
from separability.support.validation import require_bool, require_int

MISSING = ("error", "drop-rows", "drop-columns")

ColumnName = str | int
"""A name, or a position from 1, or from -1 for the last. A name wins over a position."""
Function = TypeVar("Function", bound=Callable[..., Any])


class Flag(NamedTuple):
    """How users see an option. `kind` is what its flag takes: str, int, bool or list."""

    kind: type
    metavar: str | None
    text: str
    about_file: bool = False
    """Whether it says how a file is written, and not which data to use."""


def _option(*flag: Any, default: Any = None, about_file: bool = False) -> Any:
    return field(default=default, metadata={"flag": Flag(*flag)._replace(about_file=about_file)})


def _list_option(text: str) -> Any:
    return _option(list, "A,B", text, default=())


def _file_option(*flag: Any) -> Any:
    return _option(*flag, about_file=True)


@dataclass(frozen=True)
class ReadOptions:
    """None means: find it from the data."""

    label: ColumnName | None = _option(
        str, "COLUMN", "The label column: a name, a position from 1, or -1."
    )
    labels: PathLike | None = _option(str, "FILE", "A second file, with one label a row.")
    columns: Sequence[ColumnName] = _list_option("Use only these columns.")
    drop: Sequence[ColumnName] = _list_option("Leave these columns out.")
    categorical: Sequence[ColumnName] = _list_option(
        "One-hot encode these columns, though they hold numbers."
    )
    counts: ColumnName | None = _option(
        str, "COLUMN", "How many observations each row stands for; 0 leaves it out."
    )
    missing: str = _option(
        str,
        "HOW",
        "For a missing number or label: error, drop-rows or drop-columns.",
        default="error",
    )
    na_values: Sequence[str | float] = _list_option(
        "More spellings of a missing value, such as -999."
    )
    match_case: bool = _option(
        bool, None, "Keep apart labels that differ in letter case.", default=False
    )
    scheduler: str | None = _option(
        str, "ADDRESS", "A Dask scheduler, whose workers then do the work."
    )
    format: str | None = _file_option(str, "NAME", f"One of {', '.join(FILE_FORMATS)}.")
    header: bool | None = _file_option(bool, None, "Whether the first row holds names.")
    skip: int | None = _file_option(int, "N", "Lines above the table and its header.")
    separator: str | None = _file_option(str, "MARK", "One character, tab or space.")
    decimal: str | None = _file_option(str, "MARK", "The decimal mark: a point or a comma.")
    encoding: str | None = _file_option(str, "NAME", "Such as utf-8 or cp1252.")
    sheet: str | None = _file_option(str, "NAME", "A workbook's sheet, or an archive's array.")
    reference_levels: bool = False
    """Code a text column against its first level, as regression software does. It has no flag."""

    def __post_init__(self) -> None:
        for name, flag in FLAGS.items():
            if (value := getattr(self, name)) is not getattr(ReadOptions, name):
                object.__setattr__(self, name, _checked(name, flag.kind, value))


class ReadKeywords(TypedDict, total=False):
    """The same options for a type checker, which cannot follow a signature made at run time."""

    label: ColumnName | None
    labels: PathLike | None
    columns: Sequence[ColumnName]
    drop: Sequence[ColumnName]
    categorical: Sequence[ColumnName]
    counts: ColumnName | None
    missing: str
    na_values: Sequence[str | float]
    match_case: bool
    scheduler: str | None
    format: str | None
    header: bool | None
    skip: int | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None


FLAGS: dict[str, Flag] = {f.name: f.metadata["flag"] for f in fields(ReadOptions) if f.metadata}
DEFAULTS = ReadOptions()
_CHOICES = {"missing": MISSING, "format": FILE_FORMATS, "decimal": (".", ",")}
_TYPES: dict[str | None, tuple[Any, str]] = {
    "COLUMN": (str | Integral, "the name or position of a column"),
    "FILE": (str | os.PathLike, "a file's path, or pass the labels as y"),
}


def _checked(name: str, kind: type, value: Any) -> Any:
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return getattr(ReadOptions, name)
    if kind is list:
        is_one = isinstance(value, str) or not isinstance(value, Iterable)
        return (value,) if is_one else tuple(value)
    if kind is bool:
        return require_bool(name, value)
    if kind is int:
        if isinstance(value, Integral) and int(value) < 0:
            raise InputError(f"{flag} is {value}; give a number of lines, at least 0")
        return require_int(name, value, 0)
    types, wanted = _TYPES.get(FLAGS[name].metavar, (str, "text"))
    if not isinstance(value, types):
        raise InputError(f"{flag} is of type {type(value).__name__}; give {wanted}")
    if value not in _CHOICES.get(name, [value]):
        choices = ", ".join(map(repr, _CHOICES[name]))
        raise InputError(f"{flag} is {value!r}; choose one of {choices}")
    return value


def with_read_options(function: Function) -> Function:
    """Spell out a function's `**reading` in its signature, as one typed keyword for each flag."""
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(
            f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.type
        )
        for f in fields(ReadOptions)
        if f.name in FLAGS and f.name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]
    return function
