"""A few bytes cannot cost hours or all the memory, and a time limit holds."""

import json
import math
import signal
from random import Random

import pytest

import separability as sep
from separability.checker.readers.digest import values_digest
from separability.questions.check import run as checking
from tests.checker.forging import honest
from tests.checker.test_forgeries import APART, OVERLAP, SEPARATOR, changed, stored
from tests.cli.running import run


def digits(count, seed=0):
    return "1" + "".join(Random(seed).choices("0123456789", k=count - 1))


def confirm(folder, text, certificate):
    (folder / "data.csv").write_text(text)
    (folder / "proof.json").write_text(json.dumps(certificate))
    return sep.check(folder / "proof.json", folder / "data.csv")


@pytest.mark.parametrize("place", ["hyperplane.offset", "hyperplane.normal", "network"])
def test_long_fractions_are_refused_before_any_arithmetic(place, tmp_path, monkeypatch):
    huge = [f"{digits(120_000, seed)}/{digits(120_000, -seed - 9)}" for seed in range(6)]
    network = sep.Network([([[1, 0]], [0])], "leaky").to_json() | {"leak": huge[0]}
    value = {"hyperplane.offset": huge[0], "hyperplane.normal": huge, "network": network}[place]
    gcd = math.gcd

    def short_gcd(*numbers):
        assert max(numbers).bit_length() < 10_000
        return gcd(*numbers)

    monkeypatch.setattr(math, "gcd", short_gcd)
    with pytest.raises(sep.InvalidCertificate, match="more than the limit"):
        confirm(tmp_path, APART, changed(stored(APART, SEPARATOR), {place: value}))


def test_a_long_number_is_accepted_where_the_data_needs_it():
    X, y = [[10**150_000], [10**150_000 + 1]], [0, 1]
    honest = sep.verify([[0], [1]], y).certificate().to_json()
    honest["digest"] = values_digest(X, y)
    honest["hyperplane"] = {"normal": ["1"], "offset": f"-2{'0' * 149_999}1/2"}
    assert sep.check(sep.Certificate.from_json(honest), X, y).verdict == "separable"


@pytest.mark.parametrize(
    ("weights", "reason"),
    [
        ([f"1/{digits(2000, seed)}" for seed in range(60)], "common denominator"),
        ([f"1/{digits(20_000)}", *["1"] * 20_000], "beyond the limit"),
    ],
)
def test_a_common_denominator_cannot_grow_without_bound(weights, reason, tmp_path):
    overlap = {"rows": list(range(len(weights))), "weights": weights}
    with pytest.raises(sep.InvalidCertificate, match=reason):
        confirm(tmp_path, APART, stored(APART, {"verdict": "inseparable", "overlap": overlap}))


def test_a_proof_about_the_longest_numbers_of_a_file_is_accepted(tmp_path):
    text = "x,y,label\n3e-9999,7e9999,a\n9e9999,1e-9999,a\n-1,-1,a\n7e-9999,3e-9999,b\n"
    (path := tmp_path / "data.csv").write_text(text)
    sep.verify(path).certificate().save(tmp_path / "proof.json")
    assert (tmp_path / "proof.json").stat().st_size > 100_000
    assert sep.check(tmp_path / "proof.json", path).verdict == "inseparable"


def test_features_cannot_grow_without_bound(tmp_path):
    layer = {"weights": [["1", "0"], ["0", "1"]], "biases": ["0", "0"], "scale": digits(5000)}
    network = sep.Network([([[1]], [0])]).to_json() | {"layers": [layer] * 30}
    with pytest.raises(sep.InvalidCertificate, match="beyond the limit"):
        confirm(tmp_path, APART, stored(APART, SEPARATOR) | {"network": network})


def test_a_false_width_is_refused_before_its_columns_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr("separability.checker.readers.rows.Encoder", None)
    forged = changed(stored(APART, OVERLAP), {"reading.width": 2**25})
    with pytest.raises(sep.InvalidCertificate, match="does not have 33554432 columns"):
        confirm(tmp_path, APART, forged)


def test_a_tree_of_cases_cannot_be_endless(tmp_path):
    path, forged = honest(tmp_path, "xor", "csv", "diagnose")
    forged["removal"]["cases"] = [{"row": i} for i in range(5000)]
    with pytest.raises(sep.InvalidCertificate, match="levels deep"):
        sep.check(sep.Certificate.from_json(forged), path)


def test_out_of_time_is_neither_valid_nor_invalid(tmp_path):
    path, _ = honest(tmp_path, "xor")
    arguments = "check", tmp_path / "proof.json", path, "--time-limit"
    assert run(*arguments, 60).status == 0
    assert run(*arguments, 0).status == 3
    assert run(*arguments, 0, "--json").json["valid"] is None


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there is no alarm")
def test_the_limit_stops_a_step_that_never_looks_at_the_clock(tmp_path, monkeypatch):
    path, _ = honest(tmp_path, "xor")
    monkeypatch.setattr(checking, "confirm", lambda *_: signal.pause())
    with pytest.raises(sep.LimitReached, match="time limit"):
        sep.check(tmp_path / "proof.json", path, time_limit=0.05)
