"""The calls that both the recording and the tests make. They run in a copy of `samples/`."""

import csv
import json
import re
import shlex
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import separability as sep
import theory
from separability import estimators
from tests.cli.running import run

SAMPLES = Path(__file__).resolve().parent / "samples"
X = [[0, 0], [0, 1], [1, 0], [1, 1], [3, 0.5], [4, 2.25]]
LABELS = {
    "apart": list("aaaabb"),
    "crossed": list("abbaab"),
    "three": list("aabbcc"),
    "mixed": list("abbacc"),
    "touching": list("abbabb"),
}
FILE_SWEEP = {"width": [4, 20], "trials": 3, "metrics": ["accuracy", "margin", "svm"]}

COMMANDS = [
    "verify apart.csv --csv report.csv --certificate proof.json",
    "verify crossed.csv",
    "verify three.csv --csv report.csv",
    "verify mixed.csv",
    "verify crossed.csv --width 20",
    "verify absent.csv apart.csv",
    "check proof.json apart.csv",
    "check proof.json crossed.csv",
    "diagnose apart.csv --csv report.csv",
    "diagnose crossed.csv",
    "diagnose touching.csv",
    "sweep crossed.csv --width 4,20 --trials 2 --metrics accuracy,margin,svm --jobs 1 --out swept",
    "replay swept 1",
    "theory crossed.csv --trials 4 --max-width 64 --effort 0.02 --jobs 1 --out bounds",
    "construct crossed.csv",
    "reproduce --figure 3 --trials 1 --no-svm --jobs 1 --out study",
]


def rows_of(labels):
    return [[0, 0], [0, 1], [0, 2], [0, 3], *X[4:]] if labels == "touching" else X


def in_memory(labels):
    """The same rows, as each kind of object that holds data."""
    rows, y = rows_of(labels), LABELS[labels]
    frame = pd.DataFrame(rows, columns=["u", "v"])
    return {
        "lists": (rows, y),
        "array": (np.array(rows, np.float32), np.unique(y, return_inverse=True)[1]),
        "fractions": ([[Fraction(x) / 3 for x in row] for row in rows], y),
        "frame": (frame, pd.Series(y)),
        "text": (frame.assign(site=list("pppqqq")), y),
        "sparse": (sparse.csr_array(np.array(rows)), np.array(y)),
    }


def returned_objects():
    """One object of each type that the public functions return."""
    apart, crossed = LABELS["apart"], LABELS["crossed"]
    result, diagnosis = sep.verify(X, apart), sep.diagnose(X, crossed)
    comparison = sep.compare_bounds(X, crossed, trials=0, effort=0.02, jobs=1)
    built, question = sep.construct(X, crossed), comparison.question
    return {
        "Result": result,
        "MulticlassResult": sep.verify(X, LABELS["three"]),
        "Margin": sep.max_margin(X, apart),
        "Hyperplane": result.hyperplane,
        "Certificate": result.certificate(),
        "Diagnosis": diagnosis,
        "Diagnosis.fewest_rows": diagnosis.fewest_rows,
        "Network": built.network,
        "Sweep": sep.sweep(X, crossed, width=4, trials=1, jobs=1),
        "compare_bounds()": comparison,
        "compare_bounds().margins": next(iter(comparison.margins.values())),
        "compare_bounds().probabilities": next(iter(comparison.probabilities.values())),
        "construct()": built,
        "theory.Cover": theory.cover_for(built.data, built.layer.gamma),
        "theory.Dataset": built.data,
        "theory.GaussianWidth": comparison.gaussian_width,
        "theory.Guarantee": theory.sphere_guarantee(question),
        "theory.Layer": built.layer,
        "theory.PointInBothClasses": theory.PointInBothClasses(0, 1),
        "theory.Question": question,
        "theory.Readout": built.readout,
        "theory.Width": comparison.tightest,
        "HardMarginClassifier": estimators.HardMarginClassifier().fit(X, apart),
        "RandomFeatures": estimators.RandomFeatures(3, random_state=0).fit(X),
    }


def printed_keys(command, folder):
    """The keys of a command's JSON, and the columns of the tables that it writes."""
    words = shlex.split(command)
    found = {"json": sorted(_paths(run(*words, "--json").objects))}
    for flag, pattern in (("--csv", "{}"), ("--out", "{}/*.csv")):
        if flag in words:
            for path in sorted(folder.glob(pattern.format(words[words.index(flag) + 1]))):
                found[path.name] = list(table(path)[0])
    return found


def default_text(value):
    """A parameter's default as it is recorded: its repr, without a function's address."""
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def table(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in _paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (_paths(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*inner)


def recorded(name):
    """The entries of a file that the release wrote, one JSON object a line."""
    return [json.loads(line) for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines()]
