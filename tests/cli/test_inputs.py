"""Files as people have them: each is read rightly, or its trouble is named."""

import csv
from pathlib import Path

import pytest

from tests.cli.running import run

FOLDER = Path(__file__).parents[1] / "inputs"
CASES = list(csv.DictReader((FOLDER / "EXPECTED.csv").read_text().splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']} {case['arguments']}")
def test_the_right_table_is_proved_or_the_cause_is_named(case, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    certificate = tmp_path / "certificate.json"
    arguments = [case["file"], *case["arguments"].split()]
    outcome = run("verify", *arguments, "--json", "--certificate", certificate)
    answer = outcome.json if outcome.out else {}
    if "verdict" in answer:
        assert run("check", certificate, case["file"]).status == 0
    said = " ".join([*answer.get("warnings", ()), str(answer.get("error", "")), outcome.err])
    if case["or_names"] and case["or_names"] in said.replace(case["file"], ""):
        return
    assert case["verdict"], said
    expected = {key: case[key] for key in ("verdict", "rows", "columns") if case[key]}
    assert {key: str(answer.get(key)) for key in expected} == expected, said
