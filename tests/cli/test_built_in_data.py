"""The name of a built-in data set works wherever a file does."""

from pathlib import Path

import pytest

import separability as sep
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")
SMALL = "rings:2,points=30"


@pytest.mark.parametrize(
    "command",
    [
        ["verify"],
        ["verify", "--width", "60"],
        ["verify", "--degree", "auto"],
        ["verify", "--drop", "x2"],
        ["diagnose"],
        ["diagnose", "--formula", "label ~ x1 * x2"],
    ],
    ids=" ".join,
)
def test_a_certificate_is_valid_for_its_data_set_and_for_no_other(command):
    assert run(*command, SMALL, "--certificate", "proof.json").status == 0
    assert run("check", "proof.json", SMALL).status == 0
    assert run("check", "proof.json", f"{SMALL},seed=1").status == 1


def test_a_results_folder_may_have_the_name_of_its_data_set():
    assert run("construct", SMALL, "--out", SMALL).status == 0
    assert run("export", f"{SMALL}/certificate.json", SMALL, "--out", "exported").status == 0
    assert Path("exported/check.py").is_file()


def test_the_python_functions_take_a_name():
    result = sep.verify("rings")
    assert (result.verdict, result.rows, result.positive) == ("inseparable", 300, 1)
    assert sep.check(result.certificate(), "rings").rows_used == 300
    layers = sep.probe([SMALL], controls=1, projections=0).table
    assert list(layers["verdict"]) == ["inseparable"]


def test_a_file_of_the_same_name_wins():
    Path("apart.csv").rename("rings")
    assert run("verify", "rings", "--json", "--certificate", "proof.json").json["rows"] == 4
    assert run("check", "proof.json", "rings", "--json").json["rows_used"] == 4
