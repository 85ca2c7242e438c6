"""Dataclasses go to JSON and back as their annotations say, and malformed parts are named."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Literal

import pytest

from separability.errors import InvalidCertificate
from separability.evidence.codec import Placement, Stored, under_one_key
from separability.evidence.geometry import Hyperplane
from separability.evidence.vectors import RowWeights


@dataclass(frozen=True)
class Example(Stored):
    rows: tuple[int, ...]
    sides: Annotated[tuple[Literal["left", "right"], ...], Placement(key="hands")]
    weights: RowWeights
    positions: Mapping[str, int]
    either: Annotated[
        Hyperplane | Fraction,
        under_one_key(plane=Hyperplane, number=Fraction),
        Placement(inline=True),
    ]
    note: str | None = None
    scaled: Annotated[bool, Placement(first=True, omit_default=True)] = True


VALUE = Example((3, 1), ("left",), {7: -2, 0: 5}, {"age": 0}, Fraction(1, 3), scaled=False)
STORED = {
    "scaled": False,
    "rows": [3, 1],
    "hands": ["left"],
    "weights": {"rows": [0, 7], "weights": ["5", "-2"]},
    "positions": {"age": 0},
    "number": "1/3",
    "note": None,
}


def test_keys_are_written_in_order_and_read_back():
    assert json.dumps(VALUE.to_json()) == json.dumps(STORED)
    assert Example.from_json(STORED) == VALUE


@pytest.mark.parametrize("key", STORED)
def test_only_optional_keys_may_be_missing(key):
    stored = {name: part for name, part in STORED.items() if name != key}
    if key in ("scaled", "note"):
        assert getattr(Example.from_json(stored), key) == getattr(Example, key)
    else:
        with pytest.raises(InvalidCertificate, match=repr(key)):
            Example.from_json(stored)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": [1, True]}, "'rows': expected an integer, found True"),
        ({"rows": "31"}, "'rows': expected a list"),
        ({"hands": ["up"]}, "'hands': expected one of"),
        ({"hands": [["left"]]}, "'hands': expected a string"),
        ({"scaled": None}, "'scaled': expected a boolean"),
        ({"note": 0}, "'note': expected a string"),
        ({"number": 0.5}, "'number': expected a string"),
        ({"plane": {"normal": [], "offset": "0"}}, "exactly one of the keys"),
        ({"positions": {"age": "0"}}, "'age': expected an integer"),
        ({"weights": []}, "'weights': expected an object"),
        ({"weights": {"rows": [0, 0], "weights": ["1", "1"]}}, "distinct 'rows'"),
        ({"weights": {"rows": [0], "weights": ["1", "1"]}}, "as many 'weights'"),
        ({"weights": {"rows": [0], "weights": ["0"]}}, "an integer other than 0"),
        ({"weights": {"rows": [0], "weights": ["1/2"]}}, "an integer other than 0"),
    ],
)
def test_a_malformed_part_is_named(change, message):
    with pytest.raises(InvalidCertificate, match=message):
        Example.from_json(STORED | change)
