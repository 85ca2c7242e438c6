"""A regression's certificate with any part changed is refused, unless it stays true."""

import copy

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.checker.claims import regression
from tests.diagnosis.oracle import confirm, stored

FRAME = pd.DataFrame(
    {
        "y": [0, 2, 1, 0, 3, 0, 0, 0],
        "x": [1, 2, 0, 4, 3, 1, 2, 2],
        "ban": [0, 0, 0, 0, 0, 1, 0, 0],
        "f": [*"aaabbbcc"],
    }
).assign(twice=lambda frame: 2 * frame.x)
ROWS = {"rows": [], "weights": []}


@pytest.fixture(scope="module")
def honest():
    found = stored(sep.diagnose(FRAME, formula="y ~ x + ban + twice | f", family="poisson"))
    assert found["estimates"]["statuses"] == ["finite", "-inf", "unidentified"]
    assert found["separated_rows"] == [5, 6, 7]
    return found


def vector(**entries):
    return {"columns": [int(j[1:]) for j in entries], "values": list(map(str, entries.values()))}


def weights(**entries):
    return {"rows": [int(i[1:]) for i in entries], "weights": list(map(str, entries.values()))}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"verdict": "none"}, "proves 'quasi-complete'"),
        ({"separated_rows": [5, 6]}, "expected the 3 rows"),
        ({"separator": vector(c2=-1), "separated_rows": [6, 7]}, "do not cancel"),
        ({"separator": vector(c0=-1, c1=-1, c2=-1), "balance": ROWS}, "not zero on an equality"),
        ({"separator": vector(c4=1)}, "wrong side"),
        (
            {"separator": vector(), "balance": weights(r0=1, r1=1, r2=1, r6=1, r7=-1)},
            "signed row 7 is not positive",
        ),
        ({"usual_weight": "0"}, "positive integer"),
        ({"family": "ordinal"}, "'names'"),
        ({"family": "cox"}, "not one of the cox family"),
        ({"names": ["ban", "x", "twice"]}, "'names'"),
        ({"classes": ["0", "1"]}, "'classes'"),
        ({"maps.0.columns": {"y": 0, "x": 2, "ban": 1, "f": 3, "twice": 4}}, "table calls it"),
        ({"maps.0.text": "y ~ x + ban + twice | open('f')"}, "unknown function"),
        ({"maps.0.text": "y ~ x + ban + other | f"}, "not a column that was read"),
        ({"maps.0.weights": "x"}, "weights"),
        ({"estimates.statuses": ["finite", "finite", "unidentified"]}, "'ban' is finite"),
        ({"estimates.statuses": ["finite", "either", "unidentified"]}, "'ban' is either"),
        ({"estimates.statuses": ["finite", "-inf", "finite"]}, "'twice' is finite"),
        ({"estimates.statuses": ["unidentified", "-inf", "unidentified"]}, "'x' is unident"),
        ({"estimates.bounds": []}, r"'ban' is -inf"),
        ({"estimates.bounds": [weights(r5=-3, r3=-6, r4=9)]}, "bound"),
        ({"estimates.bounds": [weights(r5=1)]}, "bound"),
        ({"estimates.separators": [vector(c3=2, c5=-1)]}, "omitted column"),
        ({"estimates.separators": [vector(c3=-1)]}, "leaves an equality"),
        ({"estimates.all_rows.dependencies": []}, "independent"),
        ({"estimates.all_rows.dependencies": [vector(c3=1, c5=-1)]}, "do not cancel"),
        ({"estimates.other_rows.dependencies.0": vector(c2=1)}, "named column"),
        ({"estimates.other_rows.combinations": [weights(r0=1)]}, "independent"),
        ({"estimates.other_rows.combinations": [weights(r5=1, r4=-1)]}, "independent"),
        (
            {"estimates.all_rows.combinations": [weights(r0=1, r1=-1), weights(r0=1, r2=-1)]},
            "indep",
        ),
    ],
)
def test_forgeries_are_refused(honest, changes, reason):
    forged = copy.deepcopy(honest)
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        holder = forged
        for key in parents:
            holder = holder[key]
        holder[last] = value
    with pytest.raises(sep.InvalidCertificate, match=reason):
        confirm(forged, FRAME, None)


def test_a_formula_belongs_to_a_regression_alone(honest):
    X, y = [[0], [1]], [0, 1]
    with pytest.raises(sep.InvalidCertificate, match="only a claim about a regression"):
        confirm(stored(sep.verify(X, y)) | {"format": 2, "maps": honest["maps"]}, X, y)


@pytest.mark.parametrize(
    ("formula", "family", "y"),
    [
        ("y ~ x | g", "binomial", [0, 0, 1, 1]),
        ("y ~ x | g + h", "binomial", [0, 1, 1, 1]),
        ("y ~ x | g", "multinomial", [0, 0, 1, 1]),
        ("y ~ x | g", "ordinal", [0, 0, 1, 1]),
    ],
)
def test_a_term_is_not_needed_where_the_fixed_effects_separate(formula, family, y):
    frame = pd.DataFrame({"y": y, "x": [1, 2, 1, 3], "g": [*"aabb"], "h": [*"cdcd"]})
    forged = stored(sep.diagnose(frame, formula=formula, family=family))
    assert (forged["verdict"], forged["column_sets"]) == ("complete", [])
    x = 4 if "h" in formula else 3 if family == "ordinal" else 2
    claimed = {"groups": [{"columns": [x]}], "overlaps": [], "separator": forged["separator"]}
    with pytest.raises(sep.InvalidCertificate, match="a term can be dropped"):
        confirm(forged | {"column_sets": [claimed]}, frame, None)


@pytest.mark.parametrize("effects", ["", "| firm", "| firm + year", "| firm + year + kind"])
def test_a_term_is_shown_to_be_needed_beside_fixed_effects(effects, monkeypatch):
    rng = np.random.default_rng(0)
    cells = {"firm": np.arange(240) // 6, "year": np.arange(240) % 6}
    frame = pd.DataFrame(cells | {"kind": rng.integers(9, size=240), "x": rng.normal(size=240)})
    frame = frame.assign(y=(frame.x > 0) * 1)
    certificate = sep.diagnose(frame, formula=f"y ~ x {effects}").certificate()
    assert "no term can be dropped" in sep.check(certificate, frame).reason
    monkeypatch.setattr(regression, "_MAX_PERCEPTRON_PASSES", 1)
    assert "no term can be dropped" not in sep.check(certificate, frame).reason
