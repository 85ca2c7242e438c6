"""The sweep's files, its specs, its refusals, and replay."""

import csv
import tomllib

import pytest

from separability.questions.sweep.plan import make_plan
from separability.questions.sweep.spec import make_spec
from tests.cli.running import run

SMALL = "rings:2,points=24"
QUICK = ("--trials", "3", "--jobs", "1")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "=<b>$x$.csv"
    lines = [f"{k},{k / 10},{k * k % 7 / 10},{'abc'[k % 3]}" for k in range(18)]
    path.write_text("\n".join(["id,x,y,kind", *lines]))
    return path


def replays(folder, row):
    replayed = run("replay", folder, str(row), "--json")
    assert replayed.status == 0, replayed.err
    assert replayed.json["verdict"] == rows(folder / "trials.csv")[row]["verdict"]
    assert run("check", replayed.json["certificate"], replayed.json["data"]).status == 0
    return replayed.json["verdict"]


@pytest.mark.slow
def test_a_folder_holds_its_spec_and_replays(tmp_path):
    grid = ("--width", "3,40", "--depth", "1,2", "--activation", "relu,leaky", "--leak", "0.1,0.5")
    out = tmp_path / "new" / "out"
    assert run("sweep", SMALL, *grid, *QUICK, "--out", out).status == 0
    assert len(rows(out / "summary.csv")) == 2 * 2 * 3
    assert [int(row["row"]) for row in rows(out / "trials.csv")] == list(range(36))
    assert "data:image/png;base64," in (out / "index.html").read_text()
    assert {replays(out, row) for row in (0, 17, 35)} == {"separable", "inseparable"}
    assert "rows 0 to 35" in run("replay", out, "36").err
    assert "would be lost" in run("replay", out, "0", "--certificate", out / "trials.csv").err

    again = tmp_path / "again"
    assert run("sweep", "--spec", out / "spec.toml", "--jobs", "1", "--out", again).status == 0
    for name in ("trials.csv", "summary.csv", "spec.toml", "run.json", "index.html"):
        assert (again / name).read_bytes() == (out / name).read_bytes()

    (out / "trials.csv").write_text((out / "trials.csv").read_text().replace(",insep", ",sep"))
    assert run("replay", out, "0").status == 1


@pytest.mark.parametrize("labels", [(), ("--random-labels",)])
def test_a_users_file_replays_and_its_name_stays_text(tmp_path, table, labels):
    reading = ("--label", "kind", "--positive", "a", "--negative", "c", "--drop", "id")
    out = tmp_path / "out"
    done = run("sweep", table, *reading, *labels, "--width", "1,90", *QUICK, "--out", out)
    assert done.status == 0, done.err
    assert (
        rows(out / "summary.csv")[0]["data"]
        == rows(out / "trials.csv")[0]["data"]
        == "'=<b>$x$.csv"
    )
    assert "<b>" not in (out / "index.html").read_text()
    assert [replays(out, row) for row in (2, 5)] == ["inseparable", "separable"]

    moved = table.rename(tmp_path / "moved.csv")
    assert run("replay", out, "2", "--data", moved).status == 0
    moved.write_text(moved.read_text().replace("0.3", "0.4"))
    assert "the data has changed" in run("replay", out, "2", "--data", moved).err


def test_another_specs_folder_is_refused(tmp_path):
    first = ("sweep", SMALL, *QUICK, "--out", tmp_path)
    assert run(*first, "--width", "5:7").status == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for change, word in ((("--width", "5:8"), "grid"), (("--width", "5:7", "--seed", "1"), "seed")):
        refused = run(*first, *change)
        assert (refused.status, f"differs in its {word}" in refused.err) == (2, True)
    assert run("reproduce", "--out", tmp_path).status == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert run(*first, "--width", "7,6,5").status == 0


def test_files_that_the_sweep_did_not_write_are_kept(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "would be lost" in run("sweep", SMALL, "--width", "3", "--out", tmp_path).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--width 9:3", "range 9:3 is empty"),
        ("--width 0:5", "width is 0"),
        ("--width 1.5", "whole numbers"),
        ("--depth 2", "no width"),
        ("--width 1:99999999999999", "too large for memory"),
        ("--width 1:9999 --depth 1:999 --max-bias 1:9999", "too large for memory"),
        ("--width 9999999 --depth 2", "too large for memory"),
        ("--width 3 --trials 99999999999999", "too large for memory"),
        ("--width 3 --trials 0", "trials is 0"),
        ("--width 3 --layers 3,4", "layers fixes"),
        ("--width 3 --leak 0.1", "no activation is leaky"),
        ("--width 3 --metrics margins", "did you mean 'margin'"),
        ("--width 3 --max-bias nan", "finite"),
        ("--width 3 --max-bias -1", "at least 0"),
        ("--width 3 --target 95", "between 0 and 1"),
        ("--width 3 --gain 0", "the gain is 0"),
        ("--width 3 --jobs 0", "jobs is 0"),
        ("--width 3 --label x", "for data files"),
    ],
)
def test_bad_flags_are_refused_before_any_work(tmp_path, flags, message):
    refused = run("sweep", SMALL, *flags.split(), "--out", tmp_path / "out")
    assert (refused.status, message in refused.err) == (2, True), refused.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widht = 3", "did you mean 'width'"),
        ("[[grid]]\nwidth = 3\nmax-bias = 1", "did you mean 'max_bias'"),
        ("width = []", "width is empty"),
        ("width = [[1]]", "whole number"),
        ("width = 3\ntied = 1", "true or false"),
        ("width = 3\ngrid = 4", "list of tables"),
        ("spec_format = 3", "upgrade"),
        ("width = ", "not valid TOML"),
    ],
)
def test_bad_specs_are_refused(tmp_path, text, message):
    (tmp_path / "spec.toml").write_text(text)
    refused = run("sweep", SMALL, "--spec", tmp_path / "spec.toml", "--out", tmp_path / "out")
    assert (refused.status, message in refused.err) == (2, True), refused.err


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"metrics": "accuracy,margin,svm,predicted", "standardize": False}, 1),
        ({"metrics": "hinge_loss"}, 2),
        ({"metrics": "held_out", "groups": 0}, 2),
        ({"standardize": True}, 2),
        ({"network": "<function>"}, 2),
    ],
)
def test_a_spec_states_the_lowest_format_that_holds_it(tmp_path, settings, version):
    spec = make_spec(None, {"data": SMALL, "width": 3, **settings})
    (tmp_path / "spec.toml").write_text(spec.to_toml())
    assert spec.to_toml().startswith(f"spec_format = {version}\n")
    assert make_spec(tmp_path / "spec.toml", {}) == spec


def test_a_spec_runs_the_union_of_its_grids_and_flags_override_them(tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text(
        f'data = "{SMALL}"\ntitle = "a \\"b\\" \\\\ é"\nwidth = "2:4"\n'
        "[[grid]]\n[[grid]]\nwidth = [4, 9]\n[[grid]]\nlayers = [5, 2]\n"
    )

    def shapes(**flags):
        jobs = make_plan(make_spec(spec, flags)).jobs
        return [job.curve.shape(width) for job in jobs for width in job.curve.widths]

    assert shapes() == [(2,), (3,), (4,), (9,), (5, 2)]
    assert shapes(width="7") == [(7,)]
    assert tomllib.loads(make_spec(spec, {}).to_toml())["title"] == 'a "b" \\ é'


def test_undecided_trials_set_the_exit_status(tmp_path):
    done = run(
        "sweep", SMALL, "--width", "9", *QUICK, "--time-limit", "0", "--out", tmp_path, "--json"
    )
    assert (done.status, done.json["undecided"]) == (3, 3)
