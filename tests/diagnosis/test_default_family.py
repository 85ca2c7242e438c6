"""Naming the default family changes nothing, and every family finds its outcome in the same way."""

import pandas as pd
import pytest

import separability as sep
from tests.cli.running import run

DOSES = [0, 0, 0, 0, 1, 1, 0, 0, 2.5, 0, 0, 1.5]
ANSWERS = ["yes", "no", "yes", "no", "yes", "yes", "no", "no", "yes", "yes", "no", "yes"]


def write(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def both_ways(file, *flags):
    """The command's answer, which is the same with and without `--family binomial`."""
    unnamed = run("diagnose", file, "--json", *flags)
    named = run("diagnose", file, "--json", *flags, "--family", "binomial")
    assert (named.status, named.json, named.err) == (0, unnamed.json, unnamed.err)
    return named.json


def test_labels_that_differ_in_letter_case_are_one_class(tmp_path):
    file = write(tmp_path, dose=DOSES, label=[*ANSWERS[:-1], "Yes"])
    found = both_ways(file, "--certificate", tmp_path / "proof.json")
    assert (found["positive"], found["separated_rows"]) == ("yes", [4, 5, 8, 11])
    assert run("check", tmp_path / "proof.json", file).status == 0


def test_the_label_is_guessed(tmp_path):
    file = write(tmp_path, dose=DOSES, cured=ANSWERS)
    assert both_ways(file)["label"] == "cured"
    found = sep.diagnose(file, family="multinomial")
    assert found.label == "cured"
    assert any(note.startswith("label guessed") for note in found.notes)


def test_a_column_of_classes_is_not_guessed_to_be_a_count(tmp_path):
    file = write(tmp_path, visits=range(0, 36, 3), treated=[0, 1] * 6)
    with pytest.raises(sep.InputError, match="name the outcome with label="):
        sep.diagnose(file, family="poisson")


def test_the_strata_are_not_guessed_to_be_the_label(tmp_path):
    file = write(tmp_path, cured=ANSWERS, dose=DOSES, pair=list("aabbccddeeff"))
    assert sep.diagnose(file, strata="pair").label == "cured"


def test_the_label_is_named_in_any_letter_case(tmp_path):
    file = write(tmp_path, outcome=ANSWERS, dose=DOSES)
    assert both_ways(file, "--label", "Outcome")["label"] == "outcome"
    assert sep.diagnose(file, "Outcome", family="poisson").label == "outcome"


def test_a_column_of_ids_gets_a_warning(tmp_path):
    file = write(tmp_path, id=range(1, 13), dose=DOSES, label=ANSWERS)
    (warning,) = both_ways(file)["warnings"]
    assert "'id' looks like a row id" in warning
    for model in ({"family": "poisson"}, {"formula": "label ~ ."}):
        with pytest.warns(UserWarning, match="'id' looks like a row id"):
            sep.diagnose(file, **model)
    assert not sep.diagnose(file, formula="label ~ id").warnings


@pytest.mark.parametrize("family", [None, "binomial", "multinomial"])
@pytest.mark.parametrize("y", [None, "label", 2, -1])
def test_a_frames_outcome_is_found_by_its_usual_name_or_as_given(family, y):
    frame = pd.DataFrame({"dose": DOSES, "label": ANSWERS})
    found = sep.diagnose(frame, y, family=family)
    assert (found.label, found.separated_rows) == ("label", (4, 5, 8, 11))
    assert sep.check(found.certificate(), frame, y).verdict == "quasi-complete"
    with pytest.raises(sep.InputError, match="labels are missing"):
        sep.diagnose(frame.rename(columns={"label": "cured"}), family=family)


@pytest.mark.parametrize("model", [{"y": "label"}, {"formula": "label ~ dose"}])
def test_a_class_is_named_in_any_letter_case(model):
    frame = pd.DataFrame({"dose": DOSES, "label": ANSWERS})
    assert sep.diagnose(frame, positive="NO", **model).diverging == {"dose": "-inf"}


@pytest.mark.parametrize(("right", "can_drop_columns"), [("dose", False), (".", True)])
def test_a_column_that_the_formula_names_is_not_offered_for_dropping(right, can_drop_columns):
    frame = pd.DataFrame({"dose": [None, *DOSES[1:]], "label": ANSWERS})
    with pytest.raises(sep.InputError, match="missing='drop-rows'") as refusal:
        sep.diagnose(frame, formula=f"label ~ {right}")
    assert ("drop-columns" in str(refusal.value)) == can_drop_columns


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "separation"),
    [([], "none"), (["--formula", "label ~ poly(x1**2 + x2**2, 2)"], "complete")],
)
def test_built_in_data_is_diagnosed_and_checked(flags, separation, tmp_path):
    proof = tmp_path / "proof.json"
    found = run("diagnose", "rings", *flags, "--time-limit=3", "--json", "--certificate", proof)
    assert found.json["separation"] == separation
    assert run("check", proof, "rings").status == 0
