"""Every false claim in a diagnosis is refused."""

import copy
import itertools
from random import Random

import pytest

import separability as sep
from tests.diagnosis.oracle import confirm, stored

# Its columns are finite, +inf, -inf, either and twice unidentified; rows 0 and 1 are identical.
QUASI = (
    [
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0],
        [2, 0, 0, 0, 0, 0],
        [3, 0, 0, 0, 0, 0],
        [0, 1, 0, 1, 0, 0],
        [0, 1, 0, -1, 0, 0],
        [0, 0, 1, 0, 0, 0],
        [0, 0, 0, 0, 1, 2],
    ],
    [0, 1, 0, 1, 0, 1, 1, 0, 1],
)
COMPLETE = [[0, 0, 1], [0, 1, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0], [1, 1, 0]], [0, 0, 0, 1, 0, 1]
FATES = ["finite", "+inf", "-inf", "either", "unidentified"]


def changed(fields, path, value):
    fields = part = copy.deepcopy(fields)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value(part[path[-1]]) if callable(value) else value
    return fields


def test_each_wrong_fate_is_refused():
    fields = stored(sep.diagnose(*QUASI))
    truth = fields["coefficients"]["fates"]
    assert truth == [*FATES, "unidentified", "finite"]
    confirm(fields, *QUASI)
    for column, status in itertools.product(range(7), FATES):
        if status != truth[column]:
            with pytest.raises(sep.InvalidCertificate, match=f"coefficient {column}"):
                confirm(changed(fields, ("coefficients", "fates", column), status), *QUASI)


EMPTY = {"columns": [], "values": []}


@pytest.mark.parametrize(
    ("data", "path", "value", "message"),
    [
        (QUASI, ("separated_rows",), lambda rows: rows[1:], "strict on"),
        (QUASI, ("verdict",), "none", "its evidence is for"),
        (QUASI, ("intercept",), False, "cancel|statuses"),
        (QUASI, ("separator",), {"columns": [0], "values": ["1"]}, "wrong side"),
        (QUASI, ("separator",), {"columns": [-1], "values": ["1"]}, "outside"),
        (QUASI, ("balance",), {"rows": [0, 1], "weights": ["1", "1"]}, "neither"),
        (QUASI, ("balance", "weights", 0), "977", "do not cancel"),
        (QUASI, ("balance", "weights"), lambda all: [f"-{w}" for w in all], "not positive"),
        (QUASI, ("coefficients", "dependency", "values", 0), "12345", "wrong side|cancel"),
        (QUASI, ("coefficients", "other_rows", "rows"), [0, 1], "complementary"),
        (QUASI, ("coefficients", "other_rows", "rows"), [2], "complementary"),
        (QUASI, ("coefficients", "other_rows", "rows"), [0, 2, 7], "a separated row"),
        (QUASI, ("coefficients", "all_rows", "rows"), lambda r: [*r[:-1], r[0]], "complementary"),
        (QUASI, ("coefficients", "all_rows", "kernel"), [], "complementary"),
        (QUASI, ("coefficients", "bounds", 0, "column"), 3, "does not hold"),
        (QUASI, ("coefficients", "bounds"), [], "nothing shows"),
        (QUASI, ("coefficients", "separators"), [{"columns": [3], "values": ["1"]}], "wrong"),
        (QUASI, ("removal", "lower"), lambda lower: lower + 1, "to break"),
        (QUASI, ("removal", "rows"), lambda rows: rows[1:], "misses"),
        (QUASI, ("removal", "cases"), [], "open"),
        (QUASI, ("removal", "cases"), lambda cases: [{"row": 99}, *cases], "open"),
        (QUASI, ("removal", "cases"), [{"overlaps": [0], "shares": ["9"]}], "to break"),
        (QUASI, ("removal", "overlaps"), lambda all: [all[0]] * len(all), "to break"),
        (QUASI, ("removal", "overlaps", 0), {"rows": [], "weights": []}, "no rows"),
        (QUASI, ("removal", "overlaps", 0), {"rows": [5], "weights": ["1"]}, "do not cancel"),
        (QUASI, ("removal", "identical", 0, "rows"), [0, 3], "differs"),
        (QUASI, ("removal", "identical", 0, "rows"), [0, 0], "lacks"),
        (COMPLETE, ("column_sets", 0, "groups"), lambda groups: groups[:1], "other columns"),
        (COMPLETE, ("column_sets", 0, "groups"), lambda g: [*g, {"columns": [2]}], "3 overlaps"),
        (COMPLETE, ("column_sets", 0, "overlaps"), lambda all: all[::-1], "do not cancel"),
        (COMPLETE, ("column_sets", 0, "separator"), EMPTY, "passes through"),
    ],
)
def test_forgery_is_refused(data, path, value, message):
    with pytest.raises(sep.InvalidCertificate, match=message):
        confirm(changed(stored(sep.diagnose(*data)), path, value), *data)


def paths(part, path=()):
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield (*path, key)
            yield from paths(part[key], (*path, key))


@pytest.mark.parametrize("data", [QUASI, COMPLETE, (QUASI[0], [0, 1, 2] * 3)])
def test_damage_never_raises_anything_else(data):
    fields = stored(sep.verify(*data) if 2 in data[1] else sep.diagnose(*data))
    rng, refused = Random(0), 0
    places = [path for path in paths(fields) if path[0] != "reading"]
    for path in rng.choices(places, k=300):
        value = rng.choice([None, -1, 10**6, "0", "1/3", "x", [], {}, [[]], 1.5, True])
        try:
            confirm(changed(fields, path, value), *data)
        except sep.InvalidCertificate:
            refused += 1
    assert refused > 250
