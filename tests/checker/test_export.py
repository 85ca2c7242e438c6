"""`export`, and its `check.py` against the full checker."""

import json
import re
import shutil
import subprocess
import sys
from random import Random

import pytest

import separability as sep
from separability.checker import export, standalone
from tests.checker.forging import accepted, changed, honest, mutants, places
from tests.cli.running import run
from tests.diagnosis.oracle import feasible

CASES = [
    ("apart", "verify"),
    ("xor", "verify"),
    ("xor", "verify --network {network}"),
    ("apart", "verify --width 2 --depth 2 --activation leaky"),
    ("xor", "verify --width 2 --activation step"),
    ("three", "verify --no-intercept --positive 1 --negative 2"),
    ("xor", "verify --no-intercept"),
    ("mixed", "verify --positive 2"),
    ("mixed", "verify --positive 1 --negative 0"),
]


@pytest.fixture(params=CASES, ids=" ".join)
def exported(request, tmp_path):
    table, command = request.param
    sep.Network([([[1, 1], [1, 1]], [0, -1])]).save(network := tmp_path / "network.json")
    path, stored = honest(tmp_path, table, "csv", command.format(network=network))
    assert run("export", tmp_path / "proof.json", path, "--out", tmp_path / "out").status == 0
    return tmp_path / "out", path, stored


def status(folder, stored):
    (folder / "certificate.json").write_text(json.dumps(stored))
    command = [sys.executable, "-I", "-S", "check.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode


@pytest.mark.slow
def test_the_program_accepts_the_honest_and_refuses_the_forged(exported):
    folder, _, stored = exported
    assert json.loads((folder / "certificate.json").read_text()) == stored
    assert status(folder, stored) == 0
    if "overlap" in stored:
        assert status(folder, changed(stored, ("overlap", "weights", 0), "1/7")) == 1
    else:
        assert status(folder, changed(stored, ("hyperplane", "offset"), "9" * 5000)) == 1


@pytest.mark.slow
def test_the_program_agrees_with_the_full_checker_on_every_mutant(exported):
    folder, path, stored = exported
    for mutant in mutants(stored, Random(0)):
        if mutant.get("reading") != stored["reading"]:
            expected = False  # the rows were exported under one reading
        else:
            expected = bool(accepted(mutant, path))
        (folder / "certificate.json").write_text(json.dumps(mutant))
        try:
            found = bool(standalone.check(folder))
        except (ValueError, LookupError, TypeError):
            found = False
        assert found == expected, json.dumps(mutant)


@pytest.mark.slow
def test_the_program_refuses_a_value_of_another_type(exported):
    folder, _, stored = exported
    stored = {"intercept": True} | stored | {"format": 2}
    for path, value in places(stored):
        if isinstance(value, int):
            others = [json.dumps(value), float(value), int(value), bool(value), None]
        elif isinstance(value, list):
            others = [dict.fromkeys(map(str, value)), ""]
        else:
            others = [1, True, {}]
        for other in others:
            if type(other) is not type(value) and path != ("made_by",):
                (folder / "certificate.json").write_text(json.dumps(changed(stored, path, other)))
                with pytest.raises((ValueError, LookupError, TypeError)):
                    standalone.check(folder)
    (folder / "certificate.json").write_text(json.dumps(stored))
    assert standalone.check(folder)


def test_a_row_cannot_hide_behind_the_number_of_another(tmp_path):
    X, y = [[1], [2]], [0, 1]
    sep.export(sep.verify(X, y).certificate(), X, y, out=tmp_path)
    source, *lines = (tmp_path / "rows.jsonl").read_text().splitlines()
    hidden = json.dumps({"row": 0, "label": "0", "x": {"0": "3"}})
    (tmp_path / "rows.jsonl").write_text("\n".join([source, hidden, *lines]))
    with pytest.raises(ValueError, match="one number"):
        standalone.check(tmp_path)


def test_the_linear_program_is_feasible_exactly_if_the_classes_are_separable(exported):
    folder, _, stored = exported
    text = (folder / "problem.lp").read_text()
    names = re.findall(r"(\w+) free", text)
    rows = []
    for constraint in re.findall(r"row\d+:([^>]*)>= 1", text):
        terms = {name: int(s + x) for s, x, name in re.findall(r"([-+]) (\d+) (\w+)", constraint)}
        rows.append([terms.get(name, 0) for name in names])
    assert feasible(rows) == (stored["verdict"] == "separable")


@pytest.mark.skipif(not shutil.which("soplex"), reason="SoPlex is not installed")
def test_soplex_agrees(exported):
    folder, _, stored = exported
    exact = ["--readmode=1", "--solvemode=2", "--int:syncmode=1", "--int:checkmode=2", "-f0", "-o0"]
    printed = subprocess.check_output(["soplex", *exact, folder / "problem.lp"], text=True)
    assert ("[optimal]" if stored["verdict"] == "separable" else "[infeasible]") in printed


def test_the_program_is_short():
    with open(standalone.__file__, encoding="utf-8") as file:
        assert len(file.readlines()) <= 150


def test_a_network_with_an_activation_for_each_layer(tmp_path):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    layers = [([[1, 1], [1, 1]], [0, -1]), ([[-1, 2]], [0])]
    network = sep.Network(layers, ["relu", "linear"])
    sep.export(certificate := sep.verify(X, y, network=network).certificate(), X, y, out=tmp_path)
    stored = certificate.to_json()
    assert status(tmp_path, stored) == 0
    assert status(tmp_path, changed(stored, ("network", "activation", 1), "relu")) == 1


def test_data_in_memory(tmp_path):
    X, y = [[0.1, 0], [0, 2], [3, 3]], ["=a", "=a", "b\n"]
    result = sep.export(sep.verify(X, y).certificate(), X, y, out=tmp_path)
    assert result.rows_used == 3
    assert "3602879701896397/36028797018963968" in (tmp_path / "rows.jsonl").read_text()
    assert standalone.check(tmp_path).startswith("3 rows")


@pytest.mark.parametrize(
    ("table", "command", "named"),
    [
        ("three", "verify", "several-classes"),
        ("xor", "diagnose", "diagnosis"),
        ("xor", "verify --degree 2", "polynomial"),
        ("xor", "verify --width 3 --activation tanh", "smooth"),
    ],
)
def test_what_is_not_covered_is_refused(table, command, named, tmp_path):
    path, _ = honest(tmp_path, table, "csv", command)
    outcome = run("export", tmp_path / "proof.json", path, "--out", tmp_path / "out")
    assert (outcome.status, named in outcome.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_nothing_is_half_written_or_lost(tmp_path, monkeypatch):
    path, stored = honest(tmp_path, "xor")
    proof, out, before = tmp_path / "proof.json", tmp_path / "out", set(tmp_path.iterdir())
    with pytest.raises(sep.InvalidCertificate):
        sep.export(sep.Certificate.from_json(stored | {"digest": ""}), path, out=out)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(export, "_linear_program", full_disk)
        with pytest.raises(sep.InputError, match="No space"):
            sep.export(proof, path, out=out)
    assert set(tmp_path.iterdir()) == before

    (tmp_path / "check.py").write_text("mine")
    with pytest.raises(sep.InputError, match="would be lost"):
        sep.export(proof, path, out=tmp_path)
    for _ in range(2):
        sep.export(proof, path, out=out)
    with pytest.raises(sep.InputError, match="is an input"):
        sep.export(out / "certificate.json", path, out=out)
    assert {each.name for each in out.iterdir()} == set(export.FILES)


@pytest.mark.parametrize("activation", ["relu", "leaky", ["relu", "linear"]])
def test_the_program_accepts_a_network_that_is_saved_packed(activation, tmp_path, monkeypatch):
    monkeypatch.setattr("separability.evidence.network.MAX_TEXT_WEIGHTS", 1)
    X, y = [[0, 0], [1, 1]], [0, 1]
    layers = [([[0.1, 0.2], [0.3, -0.5]], [0, 1]), ([[0.7, 0.1]], [0])]
    network = sep.Network(layers, activation, scales=[0.3, 2])
    certificate = sep.verify(X, y, network=network).certificate()
    assert certificate.to_json()["format"] == 3
    sep.export(certificate, X, y, out=tmp_path)
    assert standalone.check(tmp_path).startswith("2 rows")
    assert sep.load_certificate(tmp_path / "certificate.json") == certificate
