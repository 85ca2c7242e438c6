"""Answers and advice that could mislead: each case says what the output must and must not say."""

import csv
import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from separability.cli.main import main
from tests.cli.running import run

FOLDER = Path(__file__).parents[1] / "advice"
CASES = list(csv.DictReader((FOLDER / "CASES.csv").read_text().splitlines()))


@pytest.mark.parametrize("case", CASES, ids=[case["arguments"].split()[1] for case in CASES])
def test_the_output_leads_to_the_right_answer(case, monkeypatch):
    monkeypatch.chdir(FOLDER)
    arguments = shlex.split(case["arguments"])
    outcome = run(*arguments)
    said = outcome.out + outcome.err
    for name in filter(lambda argument: (FOLDER / argument).is_file(), arguments):
        said = said.replace(name, "")
    assert re.search(case["says"], said, re.IGNORECASE), f"{case['right']}\n{said}"
    if case["never_says"]:
        assert not re.search(case["never_says"], said, re.IGNORECASE), f"{case['right']}\n{said}"


@pytest.mark.parametrize("command", ["verify", "diagnose"])
def test_a_warning_about_ids_precedes_the_answer(command, tmp_path):
    rows = [f"T{k},{k % 7}.5,{k % 2}\n" for k in range(40)]
    (path := tmp_path / "ids.csv").write_text("ticket,x,label\n" + "".join(rows))
    with redirect_stdout(both := io.StringIO()), redirect_stderr(both), pytest.raises(SystemExit):
        main([command, str(path)])
    first, *rest = both.getvalue().splitlines()
    assert first.endswith("--drop ticket")
    assert not re.search("row id|ticket=T", "".join(rest))
