"""`separability diagnose`, as a person and a script see it."""

import csv

import pytest

from tests.cli.running import run

# Line 2 is incomplete, so the rows that take part, the data rows and the lines all differ.
TABLE = "=dose,age,y\n,1,0\n0,1,0\n0,1,1\n0,2,0\n0,2,1\n1,5,1\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    return tmp_path / "t.csv"


def diagnose(file, *flags):
    return run("diagnose", file, "--label=y", "--missing=drop-rows", *flags)


def test_programs_get_input_rows_and_a_certificate(file, tmp_path):
    answer = diagnose(file, "--json", "--certificate", tmp_path / "proof.json").json
    assert (answer["separation"], answer["separated_rows"]) == ("quasi-complete", [5])
    assert answer["coefficients"] == {"=dose": "+inf", "age": "finite"}
    assert answer["intercept"] == "finite"
    assert answer["identical_rows"] == [[1, 2], [3, 4]]
    assert (answer["fewest_rows"]["lower"], answer["fewest_rows"]["upper"]) == (2, 2)
    assert "exactly 1 of the 5 rows" in run("check", tmp_path / "proof.json", file).out


def test_people_get_lines(file):
    text = " ".join(diagnose(file).out.split())
    for part in (
        "Rows: line 7 ",
        "To +inf: '=dose'",
        "lines 3 and 4 are identical",
        "fewest misclassified",
    ):
        assert part in text


def test_the_report_holds_no_formula(file, tmp_path):
    diagnose(file, "--csv", tmp_path / "report.csv")
    rows = [row[1:] for row in csv.reader((tmp_path / "report.csv").read_text().splitlines())]
    assert ["coefficient", "'=dose", "", "", "plus-infinity"] in rows
    assert ["separated_row", "", "5", "7", ""] in rows


def test_the_intercept_can_be_left_out(tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n1,0\n2,1\n")
    text = diagnose(file).out
    assert "'x' separates alone" in text
    assert "no surprise" in text
    answer = diagnose(file, "--no-intercept", "--json").json
    assert (answer["separation"], answer["intercept"]) == ("none", None)


def test_out_of_time_writes_no_certificate(file, tmp_path):
    outcome = diagnose(file, "--time-limit=0", "--json", "--certificate", tmp_path / "proof.json")
    assert (outcome.status, outcome.json["separation"]) == (3, "undecided")
    assert not (tmp_path / "proof.json").exists()


def test_an_output_never_replaces_the_input(file):
    assert diagnose(file, "--csv", file).status == 2
    assert file.read_text() == TABLE


def test_one_bad_file_does_not_stop_the_others(file, tmp_path):
    outcome = diagnose(tmp_path / "absent.csv", file, "--json")
    assert outcome.status == 2
    assert [each["separation"] for each in outcome.objects] == [None, "quasi-complete"]


def test_another_separation_than_the_expected_one_fails(file, tmp_path):
    assert diagnose(file, "--expect=quasi-complete").status == 0
    outcome = diagnose(file, "--expect=none", "--json", "--certificate", tmp_path / "proof.json")
    assert (outcome.status, outcome.json["separation"]) == (1, "quasi-complete")
    assert "expected to have no separation" in " ".join(outcome.err.split())
    assert (tmp_path / "proof.json").exists()
    assert diagnose(file, "--expect=none", "--time-limit=0").status == 3
    assert diagnose(file, "--expect=separable").status == 2
