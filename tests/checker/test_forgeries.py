"""Certificates written by hand, with no solver: valid ones first, then each way to be wrong."""

import copy
import hashlib
import json
import subprocess
import sys
from fractions import Fraction

import pytest

import separability as sep
from separability.evidence import certificate as container
from separability.evidence.numerals import rational_text

APART = "x,y,label\n0,0,a\n0,1,a\n3,0,b\n3.5,7,b\n"
CROSSED = "x,y,label\n0,0,a\n0,1,b\n1,0,b\n1,1,a\n"
SEPARATOR = {
    "verdict": "separable",
    "hyperplane": {"normal": ["2", "0"], "offset": "-3"},
    "margin": {
        "lower": "3/2",
        "upper": "3/2",
        "hull_points": {"rows": [0, 2], "weights": ["1", "1"]},
    },
}
OVERLAP = {"verdict": "inseparable", "overlap": {"rows": [0, 3, 1, 2], "weights": ["1/2"] * 4}}
GONE = object()


def stored(text, claim):
    return copy.deepcopy(
        {
            "format": 1,
            "kind": "two-class",
            "digest": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}",
            "reading": {"version": 1, "format": "delimited", "width": 3, "label": 2, "skip": 1},
            "classes": ["a", "b"],
            **claim,
        }
    )


def changed(certificate, changes):
    for path, value in changes.items():
        *parents, key = path.split(".")
        part = certificate
        for parent in parents:
            part = part[parent]
        if value is GONE:
            del part[key]
        else:
            part[key] = value
    return certificate


@pytest.fixture
def check(tmp_path):
    def run(text, certificate):
        content = certificate if isinstance(certificate, str) else json.dumps(certificate)
        (tmp_path / "data.csv").write_text(text)
        (tmp_path / "proof.json").write_text(content)
        loaded = sep.load_certificate(tmp_path / "proof.json")
        sep.check(loaded, tmp_path / "data.csv")
        return loaded

    return run


def test_true_claims_pass(check):
    assert check(APART, stored(APART, SEPARATOR)).verdict == "separable"
    assert check(CROSSED, stored(CROSSED, OVERLAP)).verdict == "inseparable"


HAIR = Fraction(1, 10**5000)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"hyperplane.offset": "0"}, "row 0 .* lies on the hyperplane"),
        ({"hyperplane.offset": "-7"}, "row 2 .* wrong side"),
        ({"hyperplane.normal": ["0", "0"], "hyperplane.offset": "0"}, "on the hyperplane"),
        ({"hyperplane.normal": ["2"]}, "expected a normal of 2 numbers"),
        ({"hyperplane.normal": ["2", "0", "0"]}, "expected a normal of 2 numbers"),
        ({"hyperplane.normal": [2, 0]}, "'normal': expected a string"),
        ({"hyperplane.offset": "1e999999999"}, "'offset': expected a string"),
        ({"hyperplane.offset": "1/0"}, "denominator is 0"),
        ({"hyperplane.offset": GONE}, "'offset' is missing"),
        ({"hyperplane": GONE}, "exactly one of"),
        ({"overlap": OVERLAP["overlap"]}, "exactly one of"),
        ({"margin.lower": rational_text(Fraction(3, 2) + HAIR)}, "nearer to the hyperplane"),
        ({"margin.upper": rational_text(Fraction(3, 2) - HAIR)}, "more than the margin's upper"),
        ({"margin.upper": "-2"}, "negative"),
        ({"margin.hull_points.rows": [1, 3]}, "more than the margin's upper"),
        ({"margin.hull_points.weights": ["1/9", "1/9"]}, "sum to less than 1"),
        ({"margin.hull_points": GONE}, "'hull_points' is missing"),
        ({"verdict": "inseparable"}, "its evidence is for 'separable'"),
        ({"classes": ["b", "a"]}, "wrong side"),
        ({"classes": ["a", "c"]}, "positive class has no rows"),
        ({"classes": ["a", "a"]}, "different labels"),
        ({"classes": ["a", ["b"]]}, "different labels"),
        ({"classes": ["a", "b", "c"]}, "expected two classes"),
        ({"digest": "sha256:0"}, "made for other data"),
        ({"format": 4}, "format 4"),
        ({"format": 2, "note": "x"}, "'note' is unknown"),
        ({"format": 2, "margin.hull_points.note": "x"}, "'note' is unknown"),
        ({"format": 2, "intercept": False}, "does not pass through the origin"),
        ({"intercept": False}, "only format 2"),
        ({"maps": []}, "only format 2"),
        ({"format": True}, "expected an integer"),
        ({"kind": "riddle"}, "expected a kind"),
        ({"network": {}}, "no saved network"),
        ({"network": sep.Network([([[1]], [0])]).to_json()}, "takes 1 column"),
        ({"reading": {}}, "how the data was read"),
    ],
)
def test_forged_separators_fail(check, changes, reason):
    with pytest.raises(sep.InvalidCertificate, match=reason):
        check(APART, changed(stored(APART, SEPARATOR), changes))


NEARLY_HALF = [rational_text(Fraction(1, 2) + sign * HAIR) for sign in (1, -1)]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"overlap.weights": ["0"] * 4}, "sum to less than 1"),
        ({"overlap.weights": ["1"] * 4}, "sum to more than 1"),
        ({"overlap.weights": [*NEARLY_HALF, "1/2", "1/2"]}, "differ in feature 1"),
        ({"overlap.weights": ["1/2"] * 3}, "expected 4 weights"),
        ({"overlap.rows": [], "overlap.weights": []}, "sum to less than 1"),
        ({"overlap.rows": [0, 0, 1, 2]}, "listed twice"),
        ({"overlap.rows": [0, 4, 1, 2]}, "row 4 .* not among"),
        ({"overlap.rows": [0, -1, 1, 2]}, "row -1 .* not among"),
        ({"overlap.rows": [0, 3, True, 2]}, "expected an integer"),
        ({"overlap.rows": [0, 3, 10**30, 2]}, "expected a row"),
        ({"margin": SEPARATOR["margin"]}, "no margin"),
        ({"verdict": "separable"}, "its evidence is for 'inseparable'"),
    ],
)
def test_forged_overlaps_fail(check, changes, reason):
    with pytest.raises(sep.InvalidCertificate, match=reason):
        check(CROSSED, changed(stored(CROSSED, OVERLAP), changes))


def test_claims_through_the_origin(check):
    text = "x,y,label\n1,0,a\n2,0,b\n"
    overlap = {"rows": [0, 1], "weights": ["2/3", "1/3"]}
    claim = {"format": 2, "verdict": "inseparable", "intercept": False, "overlap": overlap}
    assert check(text, stored(text, claim)).to_json()["format"] == 2
    with pytest.raises(sep.InvalidCertificate, match="sum to less than 1"):
        check(text, changed(stored(text, claim), {"intercept": GONE}))

    text = "x,y,label\n-1,0,a\n3,0,b\n"
    margin = {"lower": "1", "upper": "1", "hull_points": {"rows": [0], "weights": ["1"]}}
    plane = {"normal": ["1", "0"], "offset": "0"}
    claim = {"format": 2, "verdict": "separable", "intercept": False, "hyperplane": plane}
    check(text, stored(text, claim | {"margin": margin}))
    with pytest.raises(sep.InvalidCertificate, match="more than the margin's upper"):
        check(text, stored(text, claim | {"margin": margin | {"lower": "0", "upper": "9/10"}}))


def test_a_negative_weight_makes_no_overlap(check):
    text = "x,y,label\n0,0,a\n1,0,a\n2,0,b\n"
    claim = {"verdict": "inseparable", "overlap": {"rows": [0, 1, 2], "weights": ["-1", "2", "1"]}}
    with pytest.raises(sep.InvalidCertificate, match="negative weight"):
        check(text, stored(text, claim))


def test_other_data_fails_even_where_the_hyperplane_fits(check):
    with pytest.raises(sep.InvalidCertificate, match="made for other data"):
        check(APART.replace("3.5", "3.6"), stored(APART, SEPARATOR))


def test_every_truncation_fails(check):
    whole = json.dumps(stored(APART, SEPARATOR))
    for length in range(len(whole)):
        with pytest.raises(sep.InvalidCertificate, match=r"cut short|not JSON"):
            check(APART, whole[:length])


@pytest.mark.parametrize("content", ["[]", "null", "{}", "[" * 100_000, APART])
def test_other_files_are_no_certificates(check, content):
    with pytest.raises(sep.InvalidCertificate):
        check(APART, content)


def test_a_repeated_key_fails(check):
    content = '{"verdict": "inseparable", ' + json.dumps(stored(APART, SEPARATOR))[1:]
    with pytest.raises(sep.InvalidCertificate, match="'verdict' occurs twice"):
        check(APART, content)


def test_any_value_of_the_wrong_type_is_refused_cleanly(check):
    def paths(part, prefix=""):
        for key, value in part.items():
            yield prefix + key
            if isinstance(value, dict):
                yield from paths(value, f"{prefix}{key}.")

    for path in paths(stored(APART, SEPARATOR)):
        for value in (1.5, "x", [[]], {"a": None}, -1):
            with pytest.raises(sep.InvalidCertificate):
                check(APART, changed(stored(APART, SEPARATOR), {path: value}))


def test_the_file_size_is_limited(check, monkeypatch):
    monkeypatch.setattr(container, "CERTIFICATE_BYTES", 100)
    with pytest.raises(sep.InvalidCertificate, match="more than 100 bytes"):
        check(APART, stored(APART, SEPARATOR))


def test_long_numbers_are_saved_and_checked(check, tmp_path):
    scale = 7**9000
    plane = {"normal": [rational_text(2 * scale), "0"], "offset": rational_text(1 - 3 * scale)}
    loaded = check(APART, stored(APART, {"verdict": "separable", "hyperplane": plane}))
    loaded.save(tmp_path / "again.json")
    assert sep.load_certificate(tmp_path / "again.json") == loaded


def test_the_checker_needs_no_package_and_no_assert(check, tmp_path):
    check(APART, stored(APART, SEPARATOR))
    forged = changed(stored(APART, SEPARATOR), {"hyperplane.offset": "0"})
    (tmp_path / "forged.json").write_text(json.dumps(forged))
    program = (
        f"import sys; sys.path.append({sep.__path__[0] + '/..'!r}); import separability as sep\n"
        "sep.check(sep.load_certificate('proof.json'), 'data.csv'); print('valid')\n"
        "sep.check(sep.load_certificate('forged.json'), 'data.csv')"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-O", "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "valid\n"
    assert "InvalidCertificate: row 0" in done.stderr
