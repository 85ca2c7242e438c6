"""Dataclasses to JSON and back, as their annotations say. A malformed part is named by its key.

| Annotation | JSON |
|---|---|
| `int`, `bool`, `str`, a `Literal` | the value |
| `Fraction` | a string, "p" or "p/q" |
| `tuple[X, ...]` | a list |
| `Mapping[str, X]` | an object |
| an optional X | X or null; if the default is None, the key may be missing |
| a dataclass | an object with a key for each field, in their order |

`Annotated[X, ...]` can give X a `Codec` of its own, and a field a `Placement` other than the usual.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from fractions import Fraction
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar, Union, get_args, get_origin

from separability.errors import InvalidCertificate
from separability.evidence.numerals import parse_rational, rational_text

T = TypeVar("T")
JsonObject = Mapping[str, Any]

_TYPE_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    bool: "a boolean",
}


class Codec(NamedTuple):
    """How the values of one type are stored."""

    write: Callable[[Any], Any]
    """Takes a value, and returns its JSON."""
    read: Callable[[Any, str], Any]
    """Takes JSON and the key that an error should name, and returns the value."""


class Placement(NamedTuple):
    """Where a dataclass's field goes in its JSON object."""

    key: str | None = None
    """The key, if it is not the field's name."""
    first: bool = False
    """Whether the key is written before all others."""
    omit_default: bool = False
    """Whether the key is left out when the field has its default value."""
    inline: bool = False
    """Whether the keys of the field's own object go straight into the enclosing object."""


class Stored:
    """A base for dataclasses that are stored as their annotations say."""

    def to_json(self) -> dict[str, Any]:
        """The fields as a JSON object."""
        return encode(self)

    @classmethod
    def from_json(cls, stored: JsonObject) -> Self:
        """The inverse of `to_json`. Raises `InvalidCertificate` for a missing or malformed key."""
        return decode(cls, stored)


def encode(value: Any) -> dict[str, Any]:
    """The JSON object for an instance of a dataclass."""
    stored: dict[str, Any] = {}
    kind: Any = type(value)
    for name, default, codec, placement in _layout(kind):
        part = getattr(value, name)
        if placement.inline:
            stored |= codec.write(part)
        elif not (placement.omit_default and part == default):
            stored[placement.key or name] = codec.write(part)
    return stored


def decode(kind: type[T], stored: JsonObject) -> T:
    """The instance of a dataclass that a JSON object holds. Other keys are ignored."""
    values = {}
    for name, default, codec, placement in _layout(kind):  # type: ignore[arg-type]
        key = placement.key or name
        if placement.inline:
            values[name] = codec.read(stored, key)
        elif key in stored or not (placement.omit_default or default is None):
            values[name] = codec.read(_required(stored, key), key)
    return kind(**values)


def read_key(stored: JsonObject, key: str, annotation: Any) -> Any:
    """The value under one key of a JSON object, read as this annotation says."""
    return codec_for(annotation).read(_required(stored, key), key)


def refuse_unknown_keys(stored: object, rewritten: object) -> None:
    """Refuse a key, at any depth, that was lost when `stored` was read and written again."""
    if isinstance(stored, dict) and isinstance(rewritten, dict):
        for key, part in stored.items():
            if key not in rewritten:
                raise InvalidCertificate(
                    f"the key {key!r:.40} is unknown here; a newer separability may read it"
                )
            refuse_unknown_keys(part, rewritten[key])
    elif isinstance(stored, list) and isinstance(rewritten, list):
        for item, rewritten_item in zip(stored, rewritten, strict=False):
            if isinstance(item, (dict, list)):
                refuse_unknown_keys(item, rewritten_item)


@cache
def codec_for(annotation: Any) -> Codec:
    """The codec for one of the annotations in this module's table."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _marker(annotation, Codec) or codec_for(arguments[0])
    if origin is Literal:
        return choice(arguments)
    if annotation == tuple[int, ...]:
        return Codec(list, _read_integers)
    if origin is tuple:
        return _list_of(codec_for(arguments[0]))
    if origin is Mapping:
        return _mapping_to(codec_for(arguments[1]))
    if origin in (Union, UnionType):
        (kind,) = set(arguments) - {NoneType}
        return _nullable(codec_for(kind))
    if annotation is Fraction:
        return Codec(rational_text, _read_rational)
    if annotation in _TYPE_NAMES:
        return Codec(lambda value: value, lambda stored, key: _typed(stored, key, annotation))
    return Codec(encode, lambda stored, key: decode(annotation, _typed(stored, key, dict)))


def choice(known: Collection[str]) -> Codec:
    """The codec for a string that must be one of these."""

    def read(stored: Any, key: str) -> str:
        if _typed(stored, key, str) not in known:
            raise InvalidCertificate(f"{key!r}: expected one of {tuple(known)}")
        return stored

    return Codec(lambda value: value, read)


def long_integer(expected: str, is_allowed: Callable[[int], bool]) -> Codec:
    """The codec for an integer of any length, as a string. `expected` describes those allowed."""

    def read(stored: Any, key: str) -> int:
        numerator, denominator = _read_rational(stored, key).as_integer_ratio()
        if denominator != 1 or not is_allowed(numerator):
            raise InvalidCertificate(f"{key!r}: expected {expected}")
        return numerator

    return Codec(rational_text, read)


def under_one_key(**alternatives: Any) -> Codec:
    """The codec for an object that has exactly one of these keys, each with its annotation."""
    types = {key: get_origin(each) or each for key, each in alternatives.items()}

    def write(value: Any) -> dict[str, Any]:
        key = next(key for key, kind in types.items() if isinstance(value, kind))
        return {key: codec_for(alternatives[key]).write(value)}

    def read(stored: Any, outer_key: str) -> Any:
        present = list(alternatives.keys() & _typed(stored, outer_key, dict).keys())
        if len(alternatives) > 1 and len(present) != 1:
            names = " and ".join(map(repr, alternatives))
            raise InvalidCertificate(f"expected exactly one of the keys {names}")
        (key,) = present or alternatives
        return read_key(stored, key, alternatives[key])

    return Codec(write, read)


@cache
def _layout(kind: type) -> list[tuple[str, Any, Codec, Placement]]:
    """The name, default, codec and placement of each field, in the order of writing."""
    layout: list[tuple[str, Any, Codec, Placement]] = []
    for field in fields(kind):
        annotation: Any = field.type
        placement = _marker(annotation, Placement) or Placement()
        entry = field.name, field.default, codec_for(annotation), placement
        layout.insert(0 if placement.first else len(layout), entry)
    return layout


def _marker(annotation: Any, kind: type[T]) -> T | None:
    """The marker of this type that `Annotated` attached, if there is one."""
    markers = getattr(annotation, "__metadata__", ())
    return next((marker for marker in markers if isinstance(marker, kind)), None)


def _list_of(item: Codec) -> Codec:
    write, read = item
    return Codec(
        lambda values: list(map(write, values)),
        lambda stored, key: tuple([read(each, key) for each in _typed(stored, key, list)]),
    )


def _mapping_to(item: Codec) -> Codec:
    def read(stored: Any, key: str) -> dict[str, Any]:
        return {name: item.read(each, name) for name, each in _typed(stored, key, dict).items()}

    return Codec(lambda values: {name: item.write(each) for name, each in values.items()}, read)


def _nullable(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda stored, key: None if stored is None else codec.read(stored, key),
    )


def _read_integers(stored: object, key: str) -> tuple[int, ...]:
    """Lists of rows can be millions long, so this avoids a call for each item."""
    for item in (items := _typed(stored, key, list)):
        if type(item) is not int:
            _typed(item, key, int)
    return tuple(items)


def _read_rational(stored: object, key: str) -> Fraction:
    try:
        return parse_rational(stored)
    except ValueError as error:
        raise InvalidCertificate(f"{key!r}: {error}") from None


def _required(stored: JsonObject, key: str) -> Any:
    if key not in stored:
        raise InvalidCertificate(f"the key {key!r} is missing")
    return stored[key]


def _typed(stored: object, key: str, kind: type[T]) -> T:
    if type(stored) is not kind:  # isinstance would accept true as a row number
        raise InvalidCertificate(f"{key!r}: expected {_TYPE_NAMES[kind]}, found {stored!r:.40}")
    return stored
