"""Files with known answers, through the command: verdict, margin and a checked certificate."""

import csv
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from tests.cli.running import run

TESTS = Path(__file__).resolve().parents[1]
PREPARATION = {
    "wdbc": ["--drop", "1"],
    "bcw": ["--drop", "1", "--missing", "drop-rows"],
    "parkinsons": ["--drop", "name"],
}
MISNAMED_LABELS = {"divorce": "Target"}  # TRUTH.csv says "Class", which is not in the header


def truths(folder):
    with open(folder / "TRUTH.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows
    return rows


def confirm(path, flags, truth, separable, proof):
    outcome = run("verify", path, *flags, "--json", "--certificate", proof)
    assert outcome.status == 0, outcome.err
    answer = outcome.json
    assert answer["verdict"] == ("separable" if separable else "inseparable"), path
    if "rows" in truth:
        assert (answer["rows"], answer["columns"]) == (int(truth["rows"]), int(truth["features"]))
    assert (answer["margin"] is not None) == separable
    if separable:
        lower, upper = (Fraction(answer["margin"][end]) for end in ("lower", "upper"))
        assert 0 <= upper - lower <= lower / 10**9, path
        if truth["margin_squared"]:
            assert lower**2 <= Fraction(truth["margin_squared"]) <= upper**2, path
        if truth.get("margin"):  # given to twelve digits
            slack = upper / 10**11
            assert lower - slack <= Fraction(truth["margin"]) <= upper + slack, path
    checked = run("check", proof, path, "--json")
    assert (checked.status, checked.json["verdict"]) == (0, answer["verdict"]), path


def test_small_cases(tmp_path):
    for truth in truths(TESTS / "cases"):
        path = TESTS / "cases" / truth["file"]
        confirm(path, [], truth, truth["verdict"] == "separable", tmp_path / "proof.json")


@pytest.mark.slow
def test_real_data(shared, tmp_path):
    for truth in truths(shared / "data"):
        label = MISNAMED_LABELS.get(truth["problem"], truth["label_column"])
        flags = ["--label", label, "--positive", truth["positive"]]
        if truth["negative"] != "rest":
            flags += ["--negative", truth["negative"]]
        flags += PREPARATION.get(truth["problem"], [])
        path = shared / "data" / truth["file"]
        confirm(path, flags, truth, truth["verdict"] == "separable", tmp_path / "proof.json")


@pytest.mark.slow
def test_hard_cases(tmp_path):
    subprocess.run(
        [sys.executable, "-B", TESTS / "hard_cases.py", tmp_path, "--seed", "5"], check=True
    )
    for truth in truths(tmp_path):
        path = tmp_path / truth["file"]
        confirm(path, [], truth, truth["separable"] == "true", tmp_path / "proof.json")


def test_the_main_job_needs_no_flags(shared, tmp_path):
    sonar = run("verify", shared / "data" / "sonar.all-data")
    assert "is separable" in sonar.out
    assert "0.00108045" in sonar.out
    path, proof = shared / "data" / "ionosphere.data", tmp_path / "proof.json"
    assert run("verify", path, "--width", 200, "--seed", 7, "--certificate", proof).status == 0
    checked = run("check", proof, path)
    assert checked.status == 0
    assert "34 -> 200, relu" in checked.out
