"""The parts of a certificate as JSON, and back. A malformed part is named."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, TypeVar

from separability.errors import InvalidCertificate
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.evidence.numerals import parse_rational, rational_text

T = TypeVar("T")
Fields = Mapping[str, Any]

_NAMES = {dict: "an object", list: "a list", str: "a string", int: "an integer", bool: "a boolean"}


def _typed(value: object, key: str, kind: type[T]) -> T:
    if type(value) is not kind:  # not isinstance: true is no row number
        raise InvalidCertificate(f"{key!r}: expected {_NAMES[kind]}, found {value!r:.40}")
    return value


def _number(text: object, key: str) -> Fraction:
    try:
        return parse_rational(text)
    except ValueError as error:
        raise InvalidCertificate(f"{key!r}: {error}") from None


def field(fields: Fields, key: str, kind: type[T]) -> T:
    """The value under a key, which is a dict, list, str, int or bool."""
    if key not in fields:
        raise InvalidCertificate(f"the key {key!r} is missing")
    return _typed(fields[key], key, kind)


def items(fields: Fields, key: str, kind: type[T]) -> tuple[T, ...]:
    """A list whose items have one type."""
    return tuple(_typed(item, key, kind) for item in field(fields, key, list))


def number(fields: Fields, key: str) -> Fraction:
    """A rational."""
    return _number(field(fields, key, str), key)


def numbers(fields: Fields, key: str) -> tuple[Fraction, ...]:
    """A list of rationals."""
    return tuple(_number(text, key) for text in field(fields, key, list))


def read_intercept(fields: Fields) -> bool:
    """Hyperplanes have an intercept, unless the claim says otherwise."""
    return field(fields, "intercept", bool) if "intercept" in fields else True


def refuse_unknown_keys(stored: object, understood: object) -> None:
    """Refuse a key, at any depth, that is lost when what was understood is written again."""
    if isinstance(stored, dict) and isinstance(understood, dict):
        for key, part in stored.items():
            if key not in understood:
                raise InvalidCertificate(
                    f"the key {key!r:.40} is unknown here; a newer separability may read it"
                )
            refuse_unknown_keys(part, understood[key])
    elif isinstance(stored, list) and isinstance(understood, list):
        for part, again in zip(stored, understood, strict=False):
            if isinstance(part, dict | list):
                refuse_unknown_keys(part, again)


def read_hyperplane(fields: Fields) -> Hyperplane:
    return Hyperplane(numbers(fields, "normal"), number(fields, "offset"))


def read_hull_points(fields: Fields) -> HullPoints:
    return HullPoints(items(fields, "rows", int), numbers(fields, "weights"))


def hyperplane_json(hyperplane: Hyperplane) -> dict[str, Any]:
    return {
        "normal": list(map(rational_text, hyperplane.normal)),
        "offset": rational_text(hyperplane.offset),
    }


def hull_points_json(points: HullPoints) -> dict[str, Any]:
    return {"rows": list(points.rows), "weights": list(map(rational_text, points.weights))}
