import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from tests.cli.running import run


@pytest.mark.parametrize("seed", range(40))
def test_it_equals_the_affine_question_on_the_mirrored_rows(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(-3, 4, (6, 2 + seed % 3)), np.arange(6) % 2
    mirrored = sep.max_margin(np.vstack([X, -X]), np.append(y, 1 - y))
    X = sparse.csr_array(X) if seed % 2 else X
    margin = sep.max_margin(X, y, intercept=False)
    assert margin.verdict == mirrored.verdict
    assert max(margin.lower, mirrored.lower) <= min(margin.upper, mirrored.upper)
    assert margin.upper - margin.lower <= margin.lower / 10**9
    assert margin.hyperplane is None or margin.hyperplane.offset == 0
    sep.check(margin.certificate(), X, y)
    sep.check(sep.verify(X, y, intercept=False).certificate(), X, y)


def test_a_margin_without_time_is_still_valid():
    X, y = [[3, 4], [-30, -40]], [1, 0]
    undecided = sep.max_margin(X, y, intercept=False, time_limit=0)
    cut_short = sep.verify(X, y, intercept=False).with_margin(0)
    for margin in (undecided, cut_short.margin):
        assert margin.lower <= 5 <= margin.upper
    sep.check(cut_short.certificate(), X, y)


@pytest.mark.parametrize(
    ("X", "verdict"), [([[1, 0], [0, 1], [-1, -1]], "separable"), ([[1], [2], [3]], "inseparable")]
)
def test_several_classes(X, verdict):
    result = sep.verify(X, list("abc"), intercept=False, margin=True)
    assert result.verdict == verdict
    assert not any(score.offset for score in result.scores or ())
    sep.check(result.certificate(), X, list("abc"))


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("width", [1, 12])
def test_after_a_network(activation, width):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    result = sep.verify(X, y, intercept=False, width=width, activation=activation, margin=True)
    assert result.verdict == ("separable" if width > 1 else "inseparable")
    sep.check(result.certificate(), X, y)


def test_the_command_says_so_and_its_proof_holds_for_no_other_question(tmp_path):
    data, proof = tmp_path / "line.csv", tmp_path / "proof.json"
    data.write_text("x,label\n1,a\n2,b\n")
    assert Fraction(run("verify", data, "--json").json["hyperplane"]["offset"])
    outcome = run("verify", data, "--no-intercept", "--certificate", proof)
    assert "is inseparable through the origin" in outcome.out
    assert run("check", proof, data).status == 0
    forged = json.loads(proof.read_text())
    del forged["intercept"]
    proof.write_text(json.dumps(forged))
    assert run("check", proof, data).status == 1
