"""The size of a diagnosis's certificate, and its place within a time limit."""

import time
from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability.diagnosis import findings
from separability.evidence import diagnosis
from separability.points.exact import column_sums
from separability.questions.diagnose.table_model import TableModel
from tests.cli.running import run
from tests.diagnosis.oracle import confirm, stored


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(findings, "NARROWING_SECONDS", 0.02)


def noisy(columns=13):
    """Random labels, but for the last three rows, which the first column separates."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((120, columns)), rng.integers(2, size=120)
    X[:, 0], X[-3:, 0], y[-3:] = 0, 0.5, 1
    return X, y


@pytest.mark.parametrize("columns", [3, 13], ids=["rows in Python", "rows in blocks"])
def test_a_long_weight_is_stored_once_and_cannot_be_forged(columns, monkeypatch):
    found = sep.diagnose(*(data := noisy(columns)))
    ordinary = stored(found)
    assert (ordinary["format"], len(ordinary["balance"]["rows"])) == (1, 117)
    monkeypatch.setattr(diagnosis, "_MAX_REPEATED_BITS", 1000)
    short = stored(found)
    assert short["format"] == 3
    assert len(short["balance"]["rows"]) <= 2 * columns + 2
    assert sep.check(found.certificate(), *data).verdict == "quasi-complete"
    nothing = {"columns": [], "values": []}
    for changes, reason in [
        ({"usual_weight": str(int(short["usual_weight"]) + 1)}, "do not cancel"),
        ({"usual_weight": "-1"}, "positive"),
        ({"usual_weight": None}, "neither|unknown"),
        ({"format": 2}, "only format 3"),
        ({"verdict": "none", "separated_rows": [], "separator": nothing}, "do not cancel"),
        ({"verdict": "complete", "balance": {"rows": [], "weights": []}}, "evidence is for"),
    ]:
        with pytest.raises(sep.InvalidCertificate, match=reason):
            confirm(short | changes, *data)


def test_a_usual_weight_for_no_row_does_not_hide_complete_separation():
    X, y = [[0], [1]], [0, 1]
    forged = stored(sep.diagnose(X, y)) | {"verdict": "quasi-complete", "usual_weight": "1"}
    with pytest.raises(sep.InvalidCertificate, match="no rows"):
        confirm(forged | {"format": 3}, X, y)


def test_sums_of_doubles_are_exact():
    rng = np.random.default_rng(0)
    values = np.ldexp(rng.uniform(-1, 1, (300, 4)), rng.integers(-1080, 1024, (300, 4)))
    values[:, 0], values[:, 1] = 0, rng.standard_normal(300)
    assert column_sums(values) == [sum(map(Fraction, column)) for column in values.T.tolist()]


@pytest.fixture
def file(tmp_path):
    np.savez(path := tmp_path / "noisy.npz", **dict(zip("Xy", noisy(), strict=True)))
    return path


@pytest.mark.parametrize(("flags", "most"), [([], 0.02), (["--fewest-rows"], 800)])
def test_a_limit_lengthens_the_search_only_if_that_was_asked_for(file, flags, most, monkeypatch):
    given, search = [], findings.fewest_rows

    def recorded(separation, first_fit, narrowing):
        given.append(narrowing().seconds)
        return search(separation, sep.Budget(0), lambda: sep.Budget(0))

    monkeypatch.setattr(findings, "fewest_rows", recorded)
    assert run("diagnose", file, "--time-limit=1000", *flags).status == 0
    assert given == [pytest.approx(most, rel=0.1)]


def test_the_certificate_survives_a_search_that_takes_all_the_time(file, tmp_path, monkeypatch):
    search, start = findings.fewest_rows, time.monotonic()

    def endless(separation, first_fit, narrowing):
        found = search(separation, sep.Budget(0), lambda: sep.Budget(0))
        monkeypatch.setattr(time, "monotonic", lambda: start + 1000)
        monkeypatch.setattr(TableModel, "certificate", None)  # too late for that now
        return found

    monkeypatch.setattr(findings, "fewest_rows", endless)
    proof = tmp_path / "proof.json"
    monkeypatch.setattr(time, "monotonic", lambda: start)
    assert run("diagnose", file, "--time-limit=1000", "--certificate", proof).status == 0
    assert sep.check(proof, file).verdict == "quasi-complete"
