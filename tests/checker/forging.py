"""Small tables in every format, honest certificates about them, and their mutants."""

import copy
import json
from fractions import Fraction

import numpy as np
import pandas as pd

import separability as sep
from tests.cli.running import run

NAMES = ["a", "b", "y"]
TABLES = {
    "xor": [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]],
    "apart": [[2, -3, 0], [-1, 0, 0], [1, 1, 1], [0, 2, 1], [-2, 1, 0], [3, -1, 1]],
    "touching": [[0, 0, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0], [0, 2, 1]],
    "three": [[0, 1, 0], [1, 2, 0], [4, 0, 1], [5, 1, 1], [-3, 4, 2], [-2, 5, 2]],
    "mixed": [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0], [4, 4, 2]],
}
GONE = object()


def _text(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


def _joined(rows):
    return [",".join(map(str, row)) for row in rows]


def _apart(path, rows):
    _text(path, _joined(row[:2] for row in [NAMES, *rows]))
    _text(path.with_name("labels.csv"), _joined([[row[0], row[2]] for row in [NAMES, *rows]]))


def _frame(rows):
    return pd.DataFrame(rows, columns=NAMES)


WRITERS = {
    "csv": lambda path, rows: _text(path, _joined([NAMES, *rows])),
    "bare.csv": lambda path, rows: _text(path, _joined(rows)),
    "apart.csv": _apart,
    "svm": lambda path, rows: _text(path, [f"{y} 1:{a} 2:{b}" for a, b, y in rows]),
    "arff": lambda path, rows: _text(
        path, ["@relation r", *(f"@attribute {x} numeric" for x in NAMES), "@data", *_joined(rows)]
    ),
    "npy": lambda path, rows: np.save(path, np.array(rows, float)),
    "npz": lambda path, rows: np.savez(path, X=np.array(rows)[:, :2], y=np.array(rows)[:, 2]),
    "parquet": lambda path, rows: _frame(rows).to_parquet(path),
    "feather": lambda path, rows: _frame(rows).to_feather(path),
    "jsonl": lambda path, rows: _frame(rows).to_json(path, orient="records", lines=True),
    "dta": lambda path, rows: _frame(rows).to_stata(path, write_index=False),
    "xlsx": lambda path, rows: _frame(rows).to_excel(path, index=False),
}


def honest(folder, table, suffix="csv", command="verify"):
    """A file of this table, and the stored certificate that a command writes about it."""
    path, proof = folder / f"{table}.{suffix}", folder / "proof.json"
    WRITERS[suffix](path, TABLES[table])
    name, *flags = command.split()
    if suffix == "apart.csv":
        flags += ["--labels", folder / "labels.csv", "--label", "y"]
    elif suffix not in ("svm", "npz") and "--formula" not in flags:
        flags += ["--label", 3]
    outcome = run(name, path, *flags, "--certificate", proof)
    assert outcome.status == 0, outcome.err
    return path, json.loads(proof.read_text())


def places(part, path=()):
    """The path to every value at any depth."""
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield (*path, key), part[key]
            yield from places(part[key], (*path, key))


def changed(stored, path, value):
    stored = part = copy.deepcopy(stored)
    for key in path[:-1]:
        part = part[key]
    if value is GONE:
        del part[path[-1]]
    else:
        part[path[-1]] = value
    return stored


def _neighbours(value, rng):
    """Values of the same type, which get past the parser."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1]
    if isinstance(value, list):
        return [value[::-1], value + value[-1:], []]
    if not isinstance(value, str):
        return []
    if value.lstrip("-").replace("/", "").isdigit():
        number = Fraction(value)
        return list(map(str, [-number, 0, number + 1, number * Fraction(rng.randint(5, 15), 10)]))
    words = ["separable", "inseparable", "complete", "none", "finite", "+inf", "either", "step"]
    return [*rng.sample(words, 3), "linear", None]


def mutants(stored, rng):
    """Every field in turn is removed, and given values near its own."""
    for path, value in places(stored):
        for other in [GONE, *_neighbours(value, rng)]:
            if other != value:
                yield changed(stored, path, other)
    for version in (1, 2):
        yield stored | {"format": version, "intercept": not stored.get("intercept", True)}


def accepted(stored, *data):
    """The checker's result, or None for a refusal."""
    try:
        return sep.check(sep.Certificate.from_json(stored), *data)
    except (sep.InvalidCertificate, sep.InputError):
        return None
