"""What a release stored opens whole in later ones. The `record_` scripts wrote the samples."""

import json
import sqlite3
from contextlib import closing
from fractions import Fraction

import pytest

import separability as sep
from tests.cli.running import run
from tests.release.examples import FILE_SWEEP, LABELS, SAMPLES, X, in_memory, recorded, table
from tests.release.examples_c20221a import SMOOTH_SWEEP, formula_frames


def of_both_releases(name):
    return recorded(name) + recorded(f"c20221a/{name}")


@pytest.mark.parametrize("entry", of_both_releases("file-certificates"), ids=lambda e: e["command"])
def test_certificates_of_files(entry, tmp_path):
    proof = tmp_path / "proof.json"
    proof.write_text(json.dumps(entry["stored"]))
    outcome = run("check", proof, SAMPLES / entry["file"], "--json")
    assert outcome.status == 0, outcome.out + outcome.err
    assert {key: outcome.json[key] for key in entry["claim"]} == entry["claim"]
    assert sep.load_certificate(proof).to_json() == entry["stored"]


@pytest.mark.parametrize(
    "entry",
    of_both_releases("memory-certificates"),
    ids=lambda e: f"{e['labels']} {e['in']} {e['claim']['kind']}",
)
def test_certificates_of_data_in_memory(entry):
    certificate = sep.Certificate.from_json(entry["stored"])
    rows, y = in_memory(entry["labels"])[entry["in"]]
    sep.check(certificate, rows, y)
    assert {"kind": certificate.kind, "verdict": certificate.verdict} == entry["claim"]
    with pytest.raises(sep.InvalidCertificate):
        sep.check(certificate, rows, [*list(y)[1:], next(iter(y))])


@pytest.mark.parametrize(
    "entry", recorded("c20221a/formula-certificates"), ids=lambda e: e["frame"]
)
def test_certificates_of_formulas_in_memory(entry):
    certificate = sep.Certificate.from_json(entry["stored"])
    frame, _ = formula_frames()[entry["frame"]]
    assert sep.check(certificate, frame).verdict == entry["stored"]["verdict"]
    with pytest.raises(sep.InvalidCertificate):
        sep.check(certificate, frame.assign(y=1 - frame.y))


def test_a_forgery_raises():
    stored = json.loads((SAMPLES / "built/certificate.json").read_text())
    sep.check(sep.Certificate.from_json(stored), SAMPLES / "crossed.csv")
    for layer in stored["network"]["layers"]:
        layer["weights"] = [["0"] * len(row) for row in layer["weights"]]
    with pytest.raises(sep.InvalidCertificate):
        sep.check(sep.Certificate.from_json(stored), SAMPLES / "crossed.csv")


@pytest.mark.parametrize("entry", of_both_releases("networks"), ids=lambda e: str(e["keywords"]))
def test_a_seed_keeps_its_network(entry):
    drawn = sep.random_network(**entry["keywords"])
    assert drawn == sep.Network.from_json(entry["stored"])
    assert drawn.to_json() == entry["stored"]


def test_a_saved_network(samples):
    assert run("verify", "crossed.csv", "--network", "network.json", "--json").status == 0
    run("verify", "crossed.csv", "--width", 8, "--seed", 1, "--save-network", "again.json")
    assert sep.load_network("again.json") == sep.load_network("network.json")


def test_a_saved_smooth_network(samples):
    run("verify", "crossed.csv", "--width", 8, "--activation", "gelu", "--save-network", "new.json")
    assert sep.load_network("new.json") == sep.load_network("c20221a/network.json")


def test_a_readout_separates_the_features_of_its_network(samples):
    ((weights, biases),) = sep.load_network("built/network.json").layers
    readout = json.loads((samples / "built/readout.json").read_text())
    for (u, v), label in zip(X, LABELS["crossed"], strict=True):
        score = sum(
            Fraction(c)
            * max(Fraction(p) * Fraction(u) + Fraction(q) * Fraction(v) + Fraction(b), 0)
            for c, (p, q), b in zip(readout["coefficients"], weights, biases, strict=True)
        )
        assert score > 0 if label == "b" else score < 0
    assert run("construct", "crossed.csv", "--out", "built").status == 0
    assert readout.items() <= json.loads((samples / "built/readout.json").read_text()).items()


def assert_same_trials(folder, sample="finished"):
    """Margins are brackets, which a later solver may place differently."""
    released, today = table(SAMPLES / sample / "trials.csv"), table(folder / "trials.csv")
    exact = [key for key in released[0] if key != "data" and not key.startswith("margin")]
    for old, new in zip(released, today, strict=True):
        assert {key: new[key] for key in exact} == {key: old[key] for key in exact}
        for key in (key for key in old if key.startswith("margin")):
            assert float(new[key] or 0) == pytest.approx(float(old[key] or 0), rel=1e-5)


def test_a_spec_gives_the_same_trials(samples):
    assert run("sweep", "--spec", "spec.toml", "--out", "fresh", "--jobs", 1).status == 0
    assert_same_trials(samples / "fresh")


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["finished", "half-finished"])
def test_a_results_folder_resumes(folder, samples):
    counts = []
    spec = f"{folder}/spec.toml"
    sep.sweep(spec=spec, out=folder, jobs=1, progress=lambda *pair: counts.append(pair))
    kept, total = counts[0]
    assert kept == total if folder == "finished" else 0 < kept < total
    assert_same_trials(samples / folder)


def test_a_results_folder_whose_data_has_moved(samples):
    verdict = table(samples / "of-a-file/trials.csv")[1]["verdict"]
    replayed = run("replay", "of-a-file", 1, "--data", "crossed.csv", "--json").json
    assert replayed["verdict"] == replayed["recorded"] == verdict
    assert run("check", replayed["certificate"], "crossed.csv").status == 0
    counts = []
    sep.sweep(
        "crossed.csv", out="of-a-file", jobs=1, progress=lambda *p: counts.append(p), **FILE_SWEEP
    )
    assert counts[0] == (3, 3)
    assert_same_trials(samples / "of-a-file", "of-a-file")


def test_a_folder_of_reproduce_resumes(samples):
    sep.reproduce("reproduced", 3, trials=1, svm=False, jobs=1)
    assert_same_trials(samples / "reproduced/runs/figure03", "reproduced/runs/figure03")
    with closing(sqlite3.connect("reproduced/.trials.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM trials").fetchone() == (1,)  # none was rerun


def test_replay(samples):
    trials = table(samples / "finished/trials.csv")
    for verdict in ("separable", "inseparable"):
        row = max(row for row, trial in enumerate(trials) if trial["verdict"] == verdict)
        assert run("replay", "finished", row, "--json").json["verdict"] == verdict
        proof, data = f"finished/row-{row}.json", f"finished/row-{row}.data.csv"
        assert run("check", proof, data, "--json").json["verdict"] == verdict


def test_a_sweep_of_smooth_networks_resumes(samples):
    counts = []
    folder = "c20221a/swept"
    sep.sweep("rings", out=folder, jobs=1, progress=lambda *p: counts.append(p), **SMOOTH_SWEEP)
    kept, total = counts[0]
    assert kept == total
    assert_same_trials(samples / folder, folder)
    last = len(table(samples / folder / "trials.csv")) - 1
    replayed = run("replay", folder, last, "--json").json
    assert replayed["verdict"] == replayed["recorded"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "folder"),
    [("probe", "probed"), ("construct", "built"), ("theory --trials 4 --effort 0.02", "bounds")],
)
def test_a_command_accepts_the_folder_that_it_wrote(command, folder, samples):
    outcome = run(*command.split(), "crossed.csv", "--out", f"c20221a/{folder}")
    assert outcome.status == 0, outcome.err
