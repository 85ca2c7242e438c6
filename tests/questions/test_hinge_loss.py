"""`verify` with the least hinge loss: its answers, its certificates, and forgeries of them."""

import json
import pickle
import time
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression

import separability as sep
from separability.diagnosis import findings
from separability.diagnosis.removal import planes
from separability.questions.verify import decide
from separability.solver import hinge
from separability.solver.propose import whitening
from separability.solver.propose.hinge import HingeProposal
from separability.support.budget import Budget
from tests import workloads
from tests.cli.running import run
from tests.solver.hinge_oracle import least_hinge_loss
from tests.solver.test_hinge import KINDS, degenerate

IRIS = load_iris(return_X_y=True)
PAIR = IRIS[0][50:], IRIS[1][50:]


def stored(result):
    return json.loads(json.dumps(result.certificate().to_json()))


def confirm(certificate, *data):
    return sep.check(sep.Certificate.from_json(certificate), *data)


def logistic_errors(X, y):
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-9).fit(X, y)
    return np.sum(fit.predict(X) != y)


def test_the_loss_and_the_rows_furthest_on_the_wrong_side():
    result = pickle.loads(pickle.dumps(sep.verify(*IRIS, positive=2, negative=1, hinge_loss=True)))
    loss = result.hinge_loss
    assert float(loss) == pytest.approx(0.056, rel=1e-6)
    assert (loss.wrong_rows, loss.reason) == ((133, 83), None)
    assert result.facts()["Furthest"].startswith("rows 133 and 83 ")
    assert "5.6% of each class" in result.facts()["Meaning"]
    assert Fraction(result.to_json()["hinge_loss"]["lower"]) == loss.lower
    assert result.table["hinge_loss_upper"].tolist() == [float(loss)]
    assert "the least hinge loss is between 0.0559" in confirm(stored(result), *IRIS).reason


def test_without_the_keyword_there_is_only_a_pointer():
    result = sep.verify(*PAIR)
    assert result.hinge_loss is None
    assert "hinge_loss=True" in result.facts()["Overlap"]
    assert "hinge_loss" not in result.to_json() | stored(result)
    assert (stored(result)["format"], tuple(result.table)) == (1, result.REPORT_COLUMNS)


def test_a_separator_proves_that_the_loss_is_zero():
    result = sep.verify(*IRIS, positive=0, hinge_loss=True)
    assert (result.hinge_loss.lower, result.hinge_loss.upper) == (0, 0)
    assert stored(result) == stored(sep.verify(*IRIS, positive=0))


@pytest.mark.parametrize(
    "keywords",
    [{"intercept": False}, {"degree": 2}, {"width": 6, "seed": 1}, {"layers": [2, 8], "seed": 3}],
    ids=str,
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_every_setting_has_a_narrow_bracket_that_is_confirmed(keywords, container):
    data = container(PAIR[0][:, :2]), PAIR[1]
    result = sep.verify(*data, hinge_loss=True, **keywords)
    assert 0 < result.hinge_loss.upper <= result.hinge_loss.lower * (1 + Fraction(1, 10**6))
    assert "hinge loss" in confirm(stored(result), *data).reason


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_degenerate_and_distant_data_have_certificates(kind):
    for seed in range(6):
        X, y, intercept, _ = degenerate(kind, seed)
        X = X + (0, 1000, 10**17)[seed // 2]
        result = sep.verify(X, y, intercept=intercept, hinge_loss=True)
        assert result.hinge_loss.reason is None
        assert confirm(stored(result), X, y).verdict == result.verdict


def test_counts_stand_for_repeated_rows():
    table = pd.DataFrame({"x": [0, 1, 2, 3, 9], "n": [5, 1, 2, 7, 0], "y": [0, 1, 0, 1, 0]})
    result = sep.verify(table, "y", counts="n", hinge_loss=True)
    repeated = table.loc[table.index.repeat(table["n"])]
    truth = least_hinge_loss(repeated[["x"]], repeated["y"])
    assert result.hinge_loss.lower <= truth <= result.hinge_loss.upper < truth * 1.000001
    assert "hinge loss" in confirm(stored(result), table).reason


def test_several_classes_have_a_loss_for_each_comparison():
    result = sep.verify(*IRIS, hinge_loss=True, margin=True)
    assert [round(float(each.hinge_loss), 6) for each in result.pairs] == [0, 0, 0.056]
    assert result.matrix()[1] == ["0.818", "-", "loss 0.056", "loss 0.575"]
    certificate = stored(result)
    assert "3 overlaps" in confirm(certificate, *IRIS).reason
    certificate["pairs"][2]["hinge_loss"]["lower"] = "1/10"
    with pytest.raises(sep.InvalidCertificate, match="lower end"):
        confirm(certificate, *IRIS)


def test_a_separable_pair_cannot_be_given_a_loss():
    certificate = stored(sep.verify(*IRIS, hinge_loss=True))
    certificate["pairs"][0]["hinge_loss"] = certificate["pairs"][2]["hinge_loss"]
    with pytest.raises(sep.InvalidCertificate, match="only an overlap"):
        confirm(certificate, *IRIS)


@pytest.mark.parametrize("intercept", [True, False])
def test_no_time_leaves_the_verdict_and_a_wide_bracket(intercept):
    result = sep.verify(*PAIR, intercept=intercept).with_hinge_loss(time_limit=0)
    assert 0 < result.hinge_loss.lower < result.hinge_loss.upper == 1
    assert "time limit" in result.hinge_loss.reason
    assert "far apart" in result.warnings[-1]
    assert confirm(stored(result), *PAIR).verdict == "inseparable"


@pytest.mark.parametrize("data", [PAIR, IRIS], ids=["two classes", "three classes"])
def test_a_second_try_with_more_time_withdraws_the_warning(data):
    hurried = sep.verify(*data).with_hinge_loss(time_limit=0)
    assert (len(hurried.warnings), hurried.with_hinge_loss().warnings) == (1, ())


def test_if_no_degree_separates_the_loss_names_its_degree():
    result = sep.verify([[0], [0], [1], [2]], [0, 1, 0, 1], degree="auto", hinge_loss=True)
    assert "at degree 1 is 0.75" in result.facts()["Overlap"]


def test_irrational_features_and_export_are_refused_by_name(tmp_path):
    with pytest.raises(sep.InputError, match=r"hinge_loss=.* irrational"):
        sep.verify(*PAIR, width=2, activation="tanh", hinge_loss=True)
    with pytest.raises(sep.InputError, match="not a hinge loss"):
        sep.export(sep.verify(*PAIR, hinge_loss=True).certificate(), *PAIR, out=tmp_path / "out")


@pytest.mark.slow
def test_the_command_refuses_irrational_features_before_it_decides(monkeypatch):
    monkeypatch.delattr(decide, "two_classes")
    refused = run("verify", "rings", "--width", "2", "--activation", "tanh", "--hinge-loss")
    assert "--hinge-loss needs rational features" in refused.err


def test_wide_sparse_rows_are_not_made_dense():
    rows, width = 100, 50_000
    X = sparse.csr_array((np.ones(width), (np.arange(width) % rows, np.arange(width))))
    tracemalloc.start()
    space = whitening.Whitening(X, Budget())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * width / 4
    direction = np.arange(rows, dtype=float)
    assert space.scores(direction) == pytest.approx(space.rows(slice(None)) @ direction)


def test_a_basis_of_many_tied_sparse_rows_is_found_in_parts(monkeypatch):
    table, y = workloads.postcodes(0, 600, 40)
    data = sparse.csr_array(pd.get_dummies(table[["postcode", "kind"]]).to_numpy(float)), y
    expected = float(sep.verify(*data, hinge_loss=True).hinge_loss)
    monkeypatch.setattr(whitening, "MAX_DENSIFIED_ENTRIES", 0)
    monkeypatch.setattr(whitening, "MAX_PIVOTED_ENTRIES", 0)
    monkeypatch.setattr(hinge, "MAX_EXACT_ENTRIES", 0)
    result = sep.verify(*data, hinge_loss=True)
    assert float(result.hinge_loss) == pytest.approx(expected, rel=1e-6)
    assert result.hinge_loss.reason is None
    assert "hinge loss" in confirm(stored(result), *data).reason


def test_proposed_shares_above_1_do_not_raise_the_lower_end(monkeypatch):
    def proposals(*_):
        yield HingeProposal(np.zeros(2), np.array([0.9, 2.7, 2.7, 0.9]))

    monkeypatch.setattr(hinge, "hinge_proposals", proposals)
    loss = sep.verify(*LINE, hinge_loss=True).hinge_loss
    assert loss.lower <= Fraction(2, 3) <= loss.upper


LINE = [[0], [1], [2], [3]], [0, 1, 0, 1]


def balance(whole, rows=(), shares=()):
    return {"balance": {"whole_rows": whole, "rows": list(rows), "shares": list(shares)}}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, None),
        ({"upper": "66666/100000"}, "upper end"),
        ({"lower": "66667/100000"}, "lower end"),
        ({"hyperplane": {"normal": ["1"], "offset": "-1"}}, "upper end"),
        ({"hyperplane": {"normal": [], "offset": "-1"}}, "expected a normal"),
        (balance([]), "lower end"),
        (balance([0, 1, 2, 3]), "differ in feature 1"),
        (balance([0, 1, 2], [3], ["1/3"]), "differ in weight"),
        (balance([1, 1, 2, 0]), "twice"),
        (balance([1, 2, 7]), "not among"),
        (balance([1, 2], [0, 3], ["1/3"]), "one share for each"),
        (balance([0, 3], [1, 2], ["-1", "1"]), "negative"),
        (balance([], [0, 1, 2, 3], ["1", "3", "3", "1"]), None),
        (balance([], [0, 1, 2, 3], ["1", "3", "3", "1"]) | {"lower": "1"}, "lower end"),
    ],
)
def test_forged_evidence_for_either_end_is_refused(changes, reason):
    certificate = stored(sep.verify(*LINE, hinge_loss=True))
    plane = {"hyperplane": {"normal": ["2/3"], "offset": "-1"}}
    true = {"lower": "2/3", "upper": "2/3"} | plane | balance([1, 2], [0, 3], ["1/3", "1/3"])
    certificate["hinge_loss"] = true | changes
    if reason is None:
        assert "hinge loss is between 0.666" in confirm(certificate, *LINE).reason
        return
    with pytest.raises(sep.InvalidCertificate, match=reason):
        confirm(certificate, *LINE)


def test_a_loss_needs_format_3_and_the_claim_s_own_kind_of_hyperplane():
    certificate = stored(sep.verify(*LINE, intercept=False, hinge_loss=True))
    with pytest.raises(sep.InvalidCertificate, match="format"):
        confirm(certificate | {"format": 2}, *LINE)
    certificate["hinge_loss"]["hyperplane"] = {"normal": ["2/3"], "offset": "-1"}
    with pytest.raises(sep.InvalidCertificate, match="origin"):
        confirm(certificate, *LINE)


def test_the_command_names_lines_and_writes_the_loss(tmp_path):
    (file := tmp_path / "line.csv").write_text("x,label\n0,a\n1,b\n2,a\n3,b\n")
    assert "--hinge-loss" in run("verify", file).out
    report, proof = tmp_path / "report.csv", tmp_path / "proof.json"
    printed = run("verify", file, "--hinge-loss", "--csv", report, "--certificate", proof).out
    assert "the least hinge loss is 0.66667" in printed
    assert "Furthest: lines " in printed
    assert pd.read_csv(report)["hinge_loss_lower"][0] == pytest.approx(2 / 3)
    assert "hinge loss" in run("check", proof, file).out


@pytest.mark.slow
def test_the_digits_have_their_known_loss():
    X, y = load_digits(return_X_y=True)
    result = sep.verify(X, y % 2, hinge_loss=True)
    assert float(result.hinge_loss) == pytest.approx(0.1632178, abs=1e-7)
    assert "hinge loss" in confirm(stored(result), X, y % 2).reason


@pytest.mark.parametrize("offsets", [0, [1.7e9, 0, 0], [1e8, -1e12, 1e5]], ids=str)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_fewest_rows_beat_a_logistic_fit_even_if_the_search_gets_no_time(
    monkeypatch, offsets, container
):
    monkeypatch.setattr(findings, "NARROWING_SECONDS", 0)
    X, y = workloads.noisy_rows(0, 600, 3)
    assert sep.diagnose(container(X + offsets), y).fewest_rows.upper <= logistic_errors(X, y)


def test_the_logistic_fit_of_sampled_rows_ends_on_all_rows(monkeypatch):
    monkeypatch.setattr(findings, "NARROWING_SECONDS", 0)
    monkeypatch.setattr(planes, "_MAX_DENSE_ENTRIES", 0)
    X, y = workloads.noisy_rows(0, 6000, 40)
    assert sep.diagnose(X, y).fewest_rows.upper <= logistic_errors(X, y)


@pytest.mark.slow
def test_a_slow_logistic_fit_leaves_the_lower_end_its_time(monkeypatch):
    monkeypatch.setattr(findings, "NARROWING_SECONDS", 1)
    monkeypatch.setattr(planes.Planes, "fit_logistic", lambda *_: time.sleep(1))
    assert sep.diagnose([[0], [0], [1], [1], [2], [2]], [0, 1] * 3).fewest_rows.lower == 3
