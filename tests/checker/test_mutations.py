"""Each mutant of a certificate is refused, or is true of the scope that `check` reports.

The oracle knows the tables as lists, and decides by Fourier-Motzkin elimination.
"""

import itertools
import json
import math
from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest

import separability as sep
from separability.checker.readers import ReadSpec, file_data
from tests.checker.forging import NAMES, TABLES, WRITERS, accepted, changed, honest, mutants, places
from tests.diagnosis.oracle import feasible, fewest, separated_rows, status


def position(name):
    """Of a column that `check` names, among a, b and y."""
    if name in ("the first field of each line", "column 1 in y", "column 2 in labels.csv"):
        return 2
    name = name.split(" in ")[0]
    return NAMES.index(name) if name in NAMES else int(name.removeprefix("column ")) - 1


def rows_in_scope(result, table, stored):
    """Each row's class and features, as a reader of the result alone would take them."""
    label = position(result.label)
    own = not result.reading.get("labels") and result.reading["format"] not in ("libsvm", "arrays")
    unused = {label if own else 2, *map(position, result.columns_left_out)}
    codes = {name: code for code, name in enumerate(result.classes)}
    rows = []
    for cells in table[result.rows_left_out.get("skipped at the top", 0) :]:
        x = []
        for j in sorted({0, 1, 2} - unused):
            levels = result.reading["levels"].get(str(j))
            x += [cells[j]] if levels is None else [int(str(cells[j]) == each) for each in levels]
        if (code := codes.get(str(cells[label]), codes.get(None))) is not None:
            rows.append((code, x if result.features is None else mapped(stored, x)))
    assert (result.rows_used, result.rows_total) == (len(rows), len(table))
    return rows


def mapped(stored, x):
    if "network" not in stored:
        (polynomial,) = stored["maps"]
        degrees = range(1, polynomial["degree"] + 1)
        return [
            math.prod(c) for k in degrees for c in itertools.combinations_with_replacement(x, k)
        ]
    activation = {"relu": lambda h: max(h, 0), "step": lambda h: int(h > 0), "linear": lambda h: h}
    activation["tanh"] = lambda h: Fraction(math.tanh(h))  # these tables are far from any tie
    for layer in stored["network"]["layers"]:
        pairs = zip(layer["weights"], layer["biases"], strict=True)
        sums = [dot(map(Fraction, w), x) + Fraction(b) for w, b in pairs]
        x = [
            Fraction(layer["scale"]) * activation[stored["network"]["activation"]](h) for h in sums
        ]
    return x


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def integral(row):
    common = math.lcm(*(Fraction(x).denominator for x in row))
    return [int(x * common) for x in row]


def signed(rows, intercept, positive=1):
    return [
        integral([x if code == positive else -x for x in [*row, *[1] * intercept]])
        for code, row in rows
    ]


def assert_margin(rows, intercept, margin):
    """The margin is the distance from the origin to a hull in the plane: that of some edge."""
    sides = [[x for code, x in rows if code == own] for own in (0, 1)]
    if intercept:
        pairs = itertools.product(*sides)
        points = [[Fraction(b - a, 2) for a, b in zip(*pair, strict=True)] for pair in pairs]
    else:
        points = [[-a for a in x] for x in sides[0]] + sides[1]
    squares = []
    for p, q in itertools.product(points, repeat=2):
        step = [b - a for a, b in zip(p, q, strict=True)]
        share = min(max(Fraction(-dot(p, step)) / (dot(step, step) or 1), 0), 1)
        squares.append(sum((a + share * s) ** 2 for a, s in zip(p, step, strict=True)))
    assert Fraction(margin["lower"]) ** 2 <= min(squares) <= Fraction(margin["upper"]) ** 2


def assert_several(stored, rows, intercept, count):
    kesler = [
        [
            ((k == code) - (k == rival)) * x
            for k in range(1, count)
            for x in [*row, *[1] * intercept]
        ]
        for code, row in rows
        for rival in range(count)
        if rival != code
    ]
    assert feasible(kesler) == (stored["verdict"] == "separable")
    for claim, pair in zip(stored["pairs"], itertools.combinations(range(count), 2), strict=False):
        both = [row for row in rows if row[0] in pair]
        assert feasible(signed(both, intercept, pair[1])) == (claim["verdict"] == "separable")
    for code, claim in enumerate(stored["one_vs_rest"]):
        assert feasible(signed(rows, intercept, code)) == (claim["verdict"] == "separable")


def assert_diagnosis(stored, rows, intercept):
    z = signed(rows, intercept)
    apart = len(separated_rows(z))
    assert len(stored["separated_rows"]) == apart
    assert stored["verdict"] == {0: "none", len(z): "complete"}.get(apart, "quasi-complete")
    for j, claimed in enumerate(stored["coefficients"]["fates"]):
        assert claimed in ("undecided", status(z, j))
    if removal := stored.get("removal"):
        assert removal["lower"] <= fewest(z) <= len(removal["rows"])
    for each in stored["column_sets"]:
        columns = [j for group in each["groups"] for j in group["columns"]]
        for dropped in [None, *columns]:
            kept = [(code, [x[j] for j in columns if j != dropped]) for code, x in rows]
            assert feasible(signed(kept, intercept)) == (dropped is None)


def assert_regression(result, table, stored):
    """For the formula y ~ a + b, whose intercept comes first."""
    assert (result.label, result.rows_used, result.rows_total) == ("y", len(table), len(table))
    constant = [1] * ("(Intercept)" in stored["names"])
    own = []
    for a, b, y in table:
        x, negated = [*constant, a, b], [-v for v in (*constant, a, b)]
        if "poisson" in result.features:
            own.append([negated, *[x] * (y > 0)])
        else:
            own.append([x if str(y) == result.classes[1] else negated])
    z = list(itertools.chain(*own))
    apart = [i for i, rows in enumerate(own) if any(feasible([row], z) for row in rows)]
    assert stored["separated_rows"] == apart
    assert result.verdict == ("complete" if feasible(z) else "quasi-complete" if apart else "none")
    for j, claimed in enumerate((stored.get("estimates") or {}).get("statuses", ())):
        assert claimed in ("undecided", status(z, j))


def assert_true(result, table, stored):
    if result.kind == "regression":
        assert_regression(result, table, stored)
        return
    rows = rows_in_scope(result, table, stored)
    intercept = result.intercept
    assert intercept == ("origin" not in result.reason and "without an" not in result.reason)
    if result.kind == "diagnosis":
        assert_diagnosis(stored, rows, intercept)
    elif result.kind == "least-degree":
        assert feasible(signed(rows, intercept))
        less = {"maps": [{"degree": stored["maps"][0]["degree"] - 1}]}
        assert not feasible(signed(rows_in_scope(result, table, less), intercept))
    elif result.kind == "several-classes":
        assert_several(stored, rows, intercept, len(result.classes))
    else:
        assert feasible(signed(rows, intercept)) == (result.verdict == "separable"), stored
        if "margin" in result.reason and len(rows[0][1]) <= 2:
            assert_margin(rows, intercept, stored["margin"])


@pytest.mark.parametrize(
    ("table", "command"),
    [
        ("apart", "verify"),
        ("xor", "verify"),
        ("xor", "verify --network {network}"),
        ("mixed", "verify --positive 2"),
        ("mixed", "verify --positive 2 --negative 0"),
        ("xor", "verify --width 3 --activation tanh --no-margin"),
        ("xor", "verify --width 1 --activation tanh"),
        ("xor", "verify --degree 2"),
        ("xor", "verify --degree auto"),
        ("apart", "verify --no-intercept"),
        ("apart", "verify --no-intercept --network {network}"),
        ("xor", "verify --no-intercept"),
        ("three", "verify --no-intercept"),
        ("three", "verify"),
        ("mixed", "verify"),
        ("apart", "diagnose"),
        ("touching", "diagnose"),
        ("touching", "diagnose --formula y~a+b"),
        ("xor", "diagnose --formula y~a+b --family poisson"),
        ("xor", "diagnose --no-intercept"),
    ],
)
@pytest.mark.slow
def test_every_field_of_every_kind(table, command, tmp_path):
    sep.Network([([[1, 1], [1, 1]], [0, -1])]).save(network := tmp_path / "network.json")
    path, stored = honest(tmp_path, table, "csv", command.format(network=network))
    assert_true(accepted(stored, path), TABLES[table], stored)
    outcomes = [(accepted(each, path), each) for each in mutants(stored, Random(0))]
    for result, mutant in outcomes:
        if result:
            assert_true(result, TABLES[table], mutant)
    assert sum(result is None for result, _ in outcomes) > len(outcomes) / 2


def readings(reading):
    """Those that a forger would try, also in the record of the labels."""
    nested = {"version": 1, "format": reading["format"], "width": 3, "label": 0}
    changes = [{"label": j} for j in range(3)] + [{"dropped": [j]} for j in range(3)]
    changes += [{"skip": k} for k in range(4)] + [{"width": k} for k in (1, 2, 4)]
    changes += [{"format": name} for name in ("delimited", "libsvm", "npy", "arff")]
    changes += [{"levels": {"0": ["0", "1"]}}, {"drop_rows": True}, {"first_index": 0}]
    changes += [{"labels": nested}, {"labels": nested | {"skip": 1}}, {"sheet": "y"}]
    yield from (reading | change for change in changes)
    if labels := reading.get("labels"):
        yield reading | {"labels": labels | {"label": 0}}
        yield reading | {"skip": 2, "labels": labels | {"skip": 2}}


def refitted(stored, reading, path):
    """With evidence that fits whatever rows this reading gives; None if it gives none."""
    try:
        data = file_data(path, ReadSpec.from_json(reading))
        rows = [row for row in data.rows() if row.label in stored["classes"]]
        X = [[Fraction(x, row.denominator) for x in row.dense(data.columns)] for row in rows]
        claim = sep.verify(X, [row.label for row in rows]).certificate().claim
    except sep.SeparabilityError:
        return None
    if claim.verdict == "inseparable":
        numbers = tuple(rows[i].number for i in claim.evidence.rows)
        claim = replace(claim, evidence=replace(claim.evidence, rows=numbers))
    kept = {key: stored[key] for key in ("format", "kind", "digest", "classes")}
    return kept | {"reading": reading, "verdict": claim.verdict, **claim.to_json()}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_reading_of_every_format(suffix, tmp_path):
    path, stored = honest(tmp_path, "xor", suffix)
    altered = [
        each["reading"] for each in mutants({"reading": stored["reading"]}, Random(0)) if each
    ]
    verdicts = set()
    for reading in [*readings(stored["reading"]), *altered]:
        forged = refitted(stored, reading, path)
        if forged and (result := accepted(forged, path)):
            if result.reading.get("sheet") == "y":
                continue  # the labels as their own feature, which the oracle's table lacks
            assert_true(result, TABLES["xor"], forged)
            verdicts.add(result.verdict)
    assert "inseparable" in verdicts


JUNK = [
    None,
    True,
    -1,
    2**62,
    1.5,
    "",
    "x",
    "1/0",
    "-0",
    "\x00",
    "٣",
    [],
    [[]],
    [None],
    {},
    {"": 0},
]


@pytest.mark.parametrize(
    ("table", "command"),
    [("apart", "verify --width 2"), ("mixed", "verify"), ("touching", "diagnose")],
)
def test_the_parser_refuses_damage_cleanly(table, command, tmp_path):
    path, stored = honest(tmp_path, table, "csv", command)
    rng, paths, refused = Random(1), [path for path, _ in places(stored)], 0
    for _ in range(150):
        damaged = changed(stored, rng.choice(paths), rng.choice(JUNK))
        refused += accepted(damaged | {"format": rng.choice([1, 2])}, path) is None
    text = json.dumps(stored).encode()
    for _ in range(150):
        start = rng.randrange(len(text))
        piece = rng.choice([b"", rng.randbytes(2), b"NaN", b"1e999", b"\\ud800", text[-start:][:9]])
        (tmp_path / "damaged.json").write_bytes(
            text[:start] + piece + text[start + rng.randrange(4) :]
        )
        try:
            sep.check(tmp_path / "damaged.json", path)
        except sep.InvalidCertificate:
            refused += 1
    assert refused > 220
