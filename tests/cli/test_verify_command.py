import csv
import json
import os
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import separability as sep
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")


def report(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_separable_answer_gives_its_reasons():
    outcome = run("verify", "apart.csv")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.out.startswith("apart.csv is separable: ")
    for fact in ("Margin:   1.5", "lines 2 and 4", "'b' (positive, 2 rows)", "4 rows, 2 columns"):
        assert fact in outcome.out
    assert "positive where 1 [x] > 1.5" in outcome.out


def test_people_get_lines_and_programs_get_rows():
    assert "lines 2, 3, 5 and 6 alone cannot be separated" in run("verify", "crossed.csv").out
    answer = run("verify", "crossed.csv", "--json").json
    assert (answer["verdict"], answer["margin"]) == ("inseparable", None)
    assert answer["overlap_rows"] == [0, 1, 2, 3]


def test_equal_rows_are_called_so():
    Path("twins.csv").write_text("x,y,label\n1,5,a\n9,2,b\n1,5,b\n")
    assert "lines 2 and 4 have the same values" in run("verify", "twins.csv").out


def test_json_holds_the_margin_only_when_it_is_asked_for():
    margin = run("verify", "apart.csv", "--json").json["margin"]
    assert Fraction(margin["lower"]) <= 1.5 <= Fraction(margin["upper"])
    answer = run("verify", "apart.csv", "--json", "--no-margin", "--certificate", "c.json").json
    assert (answer["verdict"], answer["margin"]) == ("separable", None)
    assert "margin" not in json.loads(Path("c.json").read_text())


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("apart.csv --expect separable", 0),
        ("apart.csv --expect inseparable", 1),
        ("apart.csv crossed.csv --expect separable", 1),
        ("crossed.csv --expect inseparable", 0),
        ("apart.csv --time-limit 0", 3),
        ("apart.csv --time-limit 0 --expect inseparable", 3),
        ("three.csv --time-limit 0", 3),
        ("crossed.csv absent.csv --expect separable", 2),
        ("apart.csv --expect maybe", 2),
        ("", 2),
    ],
)
def test_exit_status(line, status):
    assert run("verify", *line.split()).status == status


def test_undecided_leaves_no_certificate():
    outcome = run("verify", "apart.csv", "--time-limit", 0, "--certificate", "c.json", "--json")
    assert (outcome.status, outcome.json["verdict"]) == (3, "undecided")
    assert "not written: c.json" in outcome.err
    assert not Path("c.json").exists()


def test_one_bad_file_does_not_stop_the_others():
    os.mkdir("proofs")
    files = ["apart.csv", "absent.csv", "crossed.csv"]
    outcome = run("verify", *files, "--json", "--csv", "r.csv", "--certificate", "proofs")
    assert outcome.status == 2
    assert [each["verdict"] for each in outcome.objects] == ["separable", None, "inseparable"]
    rows = report("r.csv")
    assert [row["file"] for row in rows] == files
    assert float(rows[0]["margin_lower"]) == pytest.approx(1.5)
    assert "absent.csv" in rows[1]["note"]
    assert run("check", "proofs/crossed.csv.certificate.json", "crossed.csv").status == 0


@pytest.mark.parametrize("command", ["verify", "diagnose"])
def test_each_error_names_its_file_once(command):
    Path("label").write_text(Path("apart.csv").read_text())  # a name that the message has anyway
    errors = run(command, "label", "absent.csv", "--positive", "z").err.splitlines()
    assert errors[0].startswith("error: label: ")
    assert errors[1].startswith("error: absent.csv: ")
    assert "absent.csv: absent.csv" not in errors[1]


def test_several_classes_give_a_matrix():
    outcome = run("verify", "three.csv", "--csv", "r.csv", "--certificate", "c.json")
    assert ["mid", "1", "-", "1.5", "no"] in [line.split() for line in outcome.out.splitlines()]
    questions = [row["question"] for row in report("r.csv")]
    assert questions == ["all-classes", *["pair"] * 3, *["one-vs-rest"] * 3]
    assert run("check", "c.json", "three.csv").status == 0
    answer = run("verify", "three.csv", "--json").json
    assert answer["verdict"] == "separable"
    assert [(each["positive"], each["rows"]) for each in answer["pairs"]] == [
        ("mid", 4),
        ("top", 4),
        ("top", 4),
    ]
    assert answer["one_vs_rest"][1]["verdict"] == "inseparable"


def test_a_random_network_is_the_one_that_python_draws():
    flags = "--width 12 --depth 2 --seed 7 --max-bias 2 --bias-rule same --activation leaky"
    first = run("verify", "crossed.csv", *flags.split(), "--save-network", "n.json", "--json")
    drawn = sep.random_network(2, 12, 2, seed=7, max_bias=2, bias_rule="same", activation="leaky")
    assert sep.load_network("n.json") == drawn
    assert run("verify", "crossed.csv", "--network", "n.json", "--json").json == first.json
    layered = run("verify", "crossed.csv", "--layers", "5,3", "--json").json
    assert layered["network"]["widths"] == [5, 3]


def test_only_a_margin_as_thin_as_rounding_gets_a_warning():
    np.save("labels.npy", [0, 1, 0])
    for rows, thin in (
        ([[0.1, 0.7], [0.2, 0.5], [0.3, 0.3]], True),
        ([[0.1, 0.7], [0.2, 0.5 + 1e-12], [0.3, 0.3]], False),
        ([[1e20 / 3, 0.0], [2e20 / 3, 1e-9], [1e20, 0.0]], False),
    ):
        np.save("rows.npy", rows)
        outcome = run("verify", "rows.npy", "--labels", "labels.npy")
        assert "is separable" in outcome.out
        assert ("so thin" in outcome.err) == thin
    Path("typed.csv").write_text("x,label\n0,a\n1e-30,b\n1,b\n")
    assert run("verify", "typed.csv").err == ""


def test_text_from_the_file_stays_text():
    Path("odd.csv").write_text("[bold]$x$\x1b[2J,label\n0.5,=1+1\n1.5,@a\x1b[31m\n")
    outcome = run("verify", "odd.csv", "--csv", "r.csv", "--plot", "p.svg")
    assert outcome.status == 0
    assert "\x1b" not in outcome.out + outcome.err + Path("p.svg").read_text()
    assert report("r.csv")[0]["negative"] == "'=1+1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("apart.csv --certificate apart.csv", "is an input"),
        ("apart.csv crossed.csv --csv ./crossed.csv", "is an input"),
        ("apart.csv --network three.csv --csv three.csv", "is an input"),
        ("apart.csv --csv out --certificate out", "written twice"),
        ("apart.csv crossed.csv --certificate c.json", "must name a folder"),
        ("apart.csv --certificate absent/c.json", "does not exist"),
        ("apart.csv --csv -", "name another file"),
        ("apart.csv --plot p.gif", "not the name of a figure"),
        ("apart.csv --save-network n.json", "--width"),
        ("apart.csv --label absent --csv r.csv", "absent"),
        ("apart.csv --positive c", "no row has the label"),
        ("apart.csv --engine svm", "no engine"),
        ("apart.csv --time-limit -1", "time limit"),
        ("apart.csv --missing guess", "--missing"),
        ("apart.csv --seed 7", "--width"),
        ("apart.csv --width 0", "width"),
        ("apart.csv --width 10000000000000", "memory"),
        ("apart.csv --width 3 --layers 3,4", "leave one out"),
        ("apart.csv --layers 3;4", "10,20"),
        ("apart.csv --width 3 --network n.json", "--network"),
        ("apart.csv --width 3 --activation swish", "swish"),
        ("apart.csv --network three.csv", "not JSON"),
    ],
)
def test_bad_usage_is_refused_and_nothing_is_touched(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run("verify", *line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("x,label\n1,a\nnan,b\n2,b\n", "line 3"),
        ("x,label\n1,a\ninf,b\n2,b\n", "line 3"),
        ("x,y,label\n1,2,a\n3,b\n4,5,b\n", "line 3"),
        ("x,label\n1,a\n2,a\n", "class"),
        ("x,label\n", "bad.csv"),
        ("", "bad.csv"),
    ],
)
def test_bad_data_is_named(text, place):
    Path("bad.csv").write_text(text)
    outcome = run("verify", "bad.csv")
    assert (outcome.status, outcome.out) == (2, "")
    assert place in outcome.err


def test_check_says_why_and_exits_with_1():
    run("verify", "apart.csv", "--certificate", "c.json")
    valid = run("check", "c.json", "apart.csv")
    assert valid.status == 0
    assert "maximum margin" in valid.out
    other = run("check", "c.json", "crossed.csv", "--json")
    assert (other.status, other.json["valid"]) == (1, False)
    assert "other data" in other.json["reason"]
    assert run("check", "absent.json", "apart.csv").status == 2
    assert run("check", "c.json", "absent.csv").status == 2


def test_the_demo_shows_what_its_captions_say():
    outcome = run("demo", "--out", "tour")
    assert (outcome.status, outcome.err) == (0, "")
    for said in (
        "fruit.csv is separable",
        "certificate is valid",
        "certificate is invalid",
        "line.csv is inseparable",
        "rings.csv is inseparable",
        "rings.csv is separable after the network",
    ):
        assert said in outcome.out
    assert run("check", "tour/fruit.json", "tour/fruit.csv").status == 0
    assert run("demo", "--out", "tour").status == 2


@pytest.mark.parametrize("seed", range(6))
def test_a_boundary_that_is_shown_separates_as_printed(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(-50, 50, (12, 3)) + seed * 300
    labels = rows @ [1, -2, 1] > 0
    lines = [f"{a},{b},{c},{int(label)}\n" for (a, b, c), label in zip(rows, labels, strict=True)]
    Path("rows.csv").write_text("a,b,c,label\n" + "".join(lines))
    terms, level = re.search(r"positive where (.*) > (\S+)", run("verify", "rows.csv").out).groups()
    weights = {name: w for w, name in re.findall(r"(\S+)\[(\w)\]", re.sub(r"(?<!\]) ", "", terms))}
    assert ((rows @ [float(weights.get(name, 0)) for name in "abc"] > float(level)) == labels).all()
