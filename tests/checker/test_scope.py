"""A valid certificate says exactly what it proves, in text, in JSON and in Python."""

import json

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.evidence.digests import path_digest
from tests.checker.forging import TABLES, honest
from tests.checker.test_forgeries import stored as by_hand
from tests.cli.running import run
from tests.support.test_underflow import flushing

PETS = "id,kg,pet\nr,1,yes\ns,2,yes\nt,?,no\nu,8,no\nv,9,Yes\nw,10,no\n"


def saved(stored, folder):
    (folder / "forged.json").write_text(json.dumps(stored))
    return folder / "forged.json"


def test_every_row_and_column_is_accounted_for(tmp_path):
    (path := tmp_path / "pets.csv").write_text(PETS)
    flags = "--drop id --missing drop-rows --match-case --positive yes --negative no --no-margin"
    run("verify", path, *flags.split(), "--certificate", proof := tmp_path / "proof.json")
    stored = json.loads(proof.read_text())
    stored["reading"]["skip"] = 2
    result = sep.check(proof := saved(stored, tmp_path), path)
    assert isinstance(result, sep.CheckResult)
    assert (result.rows_used, result.rows_total) == (3, 6)
    assert (result.label, result.columns_left_out, result.features) == ("pet", ("id",), None)
    assert (result.reading["encoding"], result.reading["fold_case"]) == ("utf-8", False)
    assert len(repr(result)) < 100
    assert run("check", proof, path, "--json").json == {"file": str(path)} | result.to_json()
    text = run("check", proof, path).out
    assert "3 of 6, without 1 skipped at the top, 1 of other classes ('Yes') and 1 incomp" in text
    assert "without 'id'" in text
    assert "utf-8" in text


@pytest.mark.parametrize(
    ("text", "skip", "hidden", "label"),
    [
        ("2019,2020,y\n0,0,a\n1,1,b\n", 1, 0, "y"),
        ("A title\n\nu,v,y\nkg,cm,\n0,0,a\n1,1,b\n", 4, 0, "y"),
        ("u,v,a\n0,0,a\n1,1,b\n", 1, 0, "a"),
        ("u,v,y\n5,5,c\n0,0,a\n1,1,b\n", 2, 1, "y"),
        ("5,5,a\n\n6,?,c\n0,0,a\n1,1,b\n", 3, 2, "column 3"),
    ],
)
def test_skipped_lines_count_only_where_they_are_data(text, skip, hidden, label, tmp_path):
    (path := tmp_path / "data.csv").write_text(text)
    plane = {"normal": ["2", "0"], "offset": "-1"}
    forged = by_hand(text, {"verdict": "separable", "hyperplane": plane})
    forged["reading"]["skip"] = skip
    result = sep.check(saved(forged, tmp_path), path)
    assert (result.rows_used, result.rows_total, result.label) == (2, 2 + hidden, label)


def with_reading(path, short, folder, keywords, **changes):
    """The certificate of the shorter file, passed off as one of the longer."""
    stored = sep.verify(short, **keywords).certificate().to_json()
    stored["digest"] = sep.verify(path, **keywords).certificate().digest
    stored["reading"] |= changes
    return sep.check(saved(stored, folder), path)


@pytest.mark.parametrize(("header", "row"), [("id,v\n", '{},"[{}, 1]"\n'), ("id,u\n", "{},{}\n")])
def test_skipped_rows_count_where_labels_are_matched_by_id(header, row, tmp_path):
    rows = [row.format(name, x) for name, x in zip("pqr", (9, 1, 5), strict=True)]
    (path := tmp_path / "data.csv").write_text(header + "".join(rows))
    (short := tmp_path / "short.csv").write_text(header + "".join(rows[1:]))
    (labels := tmp_path / "labels.csv").write_text("id,y\nr,b\nq,a\np,a\n")
    result = with_reading(path, short, tmp_path, {"labels": labels, "y": "y"}, skip=2)
    assert (result.verdict, result.rows_used, result.rows_total) == ("separable", 2, 3)


def test_a_skipped_class_of_vectors_is_counted(tmp_path):
    rows = '"[0, 1]",a\n"[2, 1]",b\n'
    (path := tmp_path / "data.csv").write_text(f'v,y\n"[1, 1]",c\n{rows}')
    (short := tmp_path / "short.csv").write_text(f"v,y\n{rows}")
    result = with_reading(path, short, tmp_path, {"y": "y"}, skip=2)
    assert (result.rows_used, result.rows_total) == (2, 3)


def test_a_column_of_counts_is_named_as_left_out(tmp_path):
    """Read as a feature, it separates the classes."""
    (path := tmp_path / "data.csv").write_text("n,x,y\n1,0,a\n2,0,b\n1,1,a\n")
    result = sep.check(sep.verify(path, "y", counts="n").certificate(), path)
    assert (result.verdict, result.columns_left_out) == ("inseparable", ("n",))


def test_a_regression_on_text_counts_skipped_rows(tmp_path):
    (path := tmp_path / "data.csv").write_text("site,y\nr,no\np,no\nq,yes\n")
    (short := tmp_path / "short.csv").write_text("site,y\np,no\nq,yes\n")
    stored = sep.diagnose(short, formula="y ~ site").certificate().to_json()
    stored["digest"], stored["reading"]["skip"] = path_digest(str(path)), 2
    result = sep.check(saved(stored, tmp_path), path)
    assert (result.rows_used, result.rows_total) == (2, 3)


def test_a_network_is_stated():
    X, y = [row[:2] for row in TABLES["xor"]], [row[2] for row in TABLES["xor"]]
    network = sep.Network([([[1, 1], [1, 1]], [0, -1])])
    result = sep.check(sep.verify(X, y, network=network).certificate(), X, y)
    assert (result.verdict, result.features) == ("separable", "network 2 -> 2, relu")
    assert "2 -> 2, relu" in repr(result)


def test_a_frame_has_names():
    frame = pd.DataFrame(TABLES["three"][:4], columns=["a", "b", "kind"])
    frame["a"], frame["b"] = 0, frame["a"]
    stored = sep.verify(frame, "kind").certificate().to_json()
    stored["reading"]["dropped"] = [0]
    del stored["hyperplane"]["normal"][0]
    result = sep.check(sep.Certificate.from_json(stored), frame, "kind")
    assert (result.label, result.columns_left_out) == ("kind", ("a",))


def test_a_file_of_labels(tmp_path):
    path, stored = honest(tmp_path, "xor", "apart.csv")
    moved = (tmp_path / "labels.csv").rename(tmp_path / "moved.csv")
    assert sep.check(saved(stored, tmp_path), path, labels=moved).label == "y in labels.csv"
    assert run("check", tmp_path / "forged.json", path, "--labels", "absent.csv").status == 2


def test_labels_that_would_not_be_read_are_refused(tmp_path):
    path, _ = honest(tmp_path, "xor")
    outcome = run("check", tmp_path / "proof.json", path, "--labels", "absent.csv")
    assert outcome.status == 2
    assert "absent.csv" in outcome.err


def test_groups_are_the_columns_of_the_data():
    frame = pd.DataFrame({"site": list("ppqqrr"), "x": [0, 1, 0, 1, 0, 1]})
    y = [0, 0, 1, 1, 0, 0]
    stored = sep.diagnose(frame, y).certificate().to_json()
    sep.check(sep.Certificate.from_json(stored), frame, y)
    (found,) = stored["column_sets"]
    whole = found["groups"][0]["columns"]
    for columns in ([*whole, len(whole)], whole[:-1], []):
        found["groups"] = [{"columns": columns}]
        with pytest.raises(sep.InvalidCertificate, match="not the features of one column"):
            sep.check(sep.Certificate.from_json(stored), frame, y)


@pytest.mark.parametrize("tiny", [np.float64(1e-310), np.float32(1e-40)])
def test_flush_to_zero_changes_no_answer(tiny, tmp_path):
    X, y = np.array([[tiny], [2 * tiny]]), [0, 1]
    true = sep.verify(X, y).certificate()
    false = {k: v for k, v in true.to_json().items() if k not in ("hyperplane", "margin")}
    false |= {"verdict": "inseparable", "overlap": {"rows": [0, 1], "weights": ["1", "1"]}}
    with flushing():
        assert sep.check(true, X, y).verdict == "separable"
        with pytest.raises(sep.InvalidCertificate, match="no overlap"):
            sep.check(saved(false, tmp_path), X, y)
