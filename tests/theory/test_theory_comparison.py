import csv
import json
import math
import pickle
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import separability as sep
from separability.questions.theory.measured import measured_widths
from separability.questions.theory.plot import WidthAxis
from separability.solver.warm_start import MinimalWidth
from tests.cli.running import run
from tests.theory.sets import clumps, lattice, noisy_rings
from theory import Width

QUICK = ("--effort", 0.1, "--jobs", 1, "--trials", 60, "--no-margin")
XOR = "x,y,label\n0,0,a\n0,1,b\n1,0,b\n1,1,a\n"


def arrays(data):
    return [data.row(row) for row in range(data.count)], data.signs


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def xor(tmp_path):
    (tmp_path / "xor.csv").write_text(XOR)
    return tmp_path / "xor.csv"


@pytest.mark.parametrize(
    ("data", "ratio"),
    [
        (lattice(5), 1),
        (lattice(6), Fraction(1, 5)),
        (lattice(9), 3),
        (clumps(0, each=5), 5),
        (noisy_rings(2, 10), 1),
        (noisy_rings(10, 10), 10),
    ],
)
@pytest.mark.slow
def test_no_bound_that_applies_is_contradicted(data, ratio):
    found = sep.compare_bounds(
        *arrays(data), max_bias=ratio * data.radius, trials=60, effort=0.1, jobs=1
    )
    low, high = (found.widths[f"measured {end} limit"].log10_width for end in ("lower", "upper"))
    applying = [width for width in found.widths.values() if width.applies]
    assert all(w.log10_width >= low for w in applying if w.kind in ("gs22", "sufficient"))
    assert all(w.log10_width <= high for w in applying if w.kind == "necessary")
    assert sum(w.kind == "sufficient" for w in applying) >= 3
    margins = {name: row.log10_margin for name, row in found.margins.items()}
    for readout in ("Algorithm 2 as printed", "Algorithm 2, lean"):
        assert margins["guaranteed"] <= margins[readout] <= margins["maximum"] + 1e-9
    for row in found.probabilities.values():
        assert row.log10_probability < row.log10_measured_median


@pytest.mark.slow
def test_the_comparison_does_not_change_with_the_scale():
    points, signs = arrays(noisy_rings(2, 4))
    first, second = (
        sep.compare_bounds(
            [[x * s for x in row] for row in points], signs, trials=20, effort=0.1, jobs=1
        )
        for s in (1, Fraction(3, 10**400))
    )
    for name, width in first.widths.items():
        assert second.widths[name].neurons == width.neurons
    assert second.widths["q"].log10_width == pytest.approx(first.widths["q"].log10_width)
    assert not re.search(r"\b(inf|nan)\b", json.dumps(second.to_json(), allow_nan=False))


def test_limits_are_the_stated_order_statistics():
    found = [MinimalWidth(width - 1, width) for width in range(1, 1001)]
    assert [w.neurons for w in measured_widths(found, 0.05, 0.05)] == [962, 950, 938, 500]
    assert measured_widths(found[:59], 0.05, 0.05)[0].neurons == 59
    assert measured_widths(found[:58], 0.05, 0.05)[0].note == "needs at least 59 trials"


def test_too_few_trials_measure_no_rare_failure():
    found = [MinimalWidth(width - 1, width) for width in range(1, 21)]
    assert measured_widths(found, 0.05, 0.05)[1].applies
    assert not measured_widths(found[:19], 0.05, 0.05)[1].applies
    assert measured_widths(found, 5e-324, 0.05)[0].note == "needs at least 10^323.8 trials"


def test_unsettled_trials_count_against_each_limit():
    upper, measured, lower, _ = measured_widths([MinimalWidth(30, None)] * 100, 0.05, 0.05)
    assert (upper.neurons, measured.neurons, lower.neurons) == (None, None, 31)
    assert "not separated by 30 neurons" in measured.note
    upper, _, lower, _ = measured_widths([MinimalWidth(10, 20)] * 100, 0.05, 0.05)
    assert (lower.neurons, upper.neurons) == (11, 20)


@pytest.mark.parametrize("largest", [2, 50, 1.4e7, 1e160, 1e292])
def test_the_axis_keeps_small_and_huge_widths_apart(largest):
    axis = WidthAxis(largest)
    places, _ = axis.ticks()
    assert min(np.diff(places)) > 0.9
    assert axis.place(math.log10(600)) - axis.place(math.log10(40)) > max(places) / 20


@pytest.mark.slow
def test_theory_writes_its_tables_and_figure(xor, tmp_path):
    outcome = run("theory", xor, "--out", tmp_path / "out", "--max-bias", 5, *QUICK)
    assert outcome.status == 0
    assert "illustrative, C = 1" in outcome.out
    opening = [line.split(":")[0].strip() for line in outcome.out.splitlines()[1:]]
    assert opening == [
        "measured",
        "predicted",
        "proved",
        "GS22",
        "by p/10",
        "by p",
        "data",
        "read",
        "wrote",
    ]
    rows = {row["bound"]: row for row in table(tmp_path / "out/bounds.csv")}
    assert list(rows["q"])[:5] == ["bound", "kind", "log10_width", "applies", "note"]
    assert {row["kind"] for row in rows.values()} == {
        "gs22",
        "sufficient",
        "necessary",
        "empirical",
        "predicted",
        "reference",
    }
    assert [rows[name]["applies"] for name in ("q", "p", "p/10")] == ["false"] * 3
    assert 10 ** float(rows["measured"]["log10_width"]) == pytest.approx(
        int(rows["measured"]["width"])
    )
    assert len(table(tmp_path / "out/margins.csv")) == 5
    assert len(table(tmp_path / "out/probabilities.csv")) == 4
    assert (tmp_path / "out/bounds.png").read_bytes().startswith(b"\x89PNG")
    twin = sep.compare_bounds(xor, max_bias=5, trials=60, effort=0.1, jobs=1)
    assert json.loads((tmp_path / "out/comparison.json").read_text()) == twin.to_json()
    curve = pd.read_csv(tmp_path / "out/curve.csv")
    assert list(curve) == ["width", "measured", "ci_low", "ci_high", "predicted"]
    pd.testing.assert_frame_equal(curve, twin.curve)
    assert curve.ci_low.le(curve.measured).all()
    assert curve.measured.le(curve.ci_high).all()
    for name in ("measured", "predicted"):
        assert curve.width[curve[name] >= 0.95].min() == int(rows[name]["width"])
    assert twin.table.set_index("bound").width["predicted"] == int(rows["predicted"]["width"])
    assert (tmp_path / "out/curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_sampled_bounds_share_one_confidence():
    found = sep.compare_bounds("rings:3,points=30", trials=0, effort=0.2, jobs=1)
    sampled = [width for width in found.widths.values() if width.status == "sampled"]
    assert len(sampled) >= 5
    assert all(width.note.startswith("99.16% confidence") for width in sampled)
    assert found.facts()["proved"].endswith("with 95% confidence")
    assert found.curve.measured.isna().all()
    labels = [text.get_text() for text in found.plot(Figure().subplots()).get_legend().texts]
    assert [label.split()[0] for label in labels] == ["predicted", "necessary", "sufficient"]


@pytest.mark.parametrize(("neurons", "is_off"), [(100, False), (10**6, True)])
def test_the_curve_says_when_a_bound_lies_off_its_axis(neurons, is_off):
    found = sep.compare_bounds("rings:1,points=9", trials=20, effort=0.02, jobs=1)
    widths = {name: w for name, w in found.widths.items() if w.kind != "sufficient"}
    found = replace(found, widths=widths | {"rank": Width.of("rank", "sufficient", neurons, "")})
    label = found.plot(Figure().subplots()).get_legend().texts[-1].get_text()
    assert label.startswith("sufficient (rank)")
    assert label.endswith(", off the axis") == is_off


def test_details_list_every_bound(xor):
    out = run("theory", xor, "--details", "--effort", 0.02, "--trials", 0, "--jobs", 1).out
    assert all(name in out for name in ("random labels", "measured least", "Algorithm 2, lean"))


@pytest.mark.parametrize("command", ["theory", "construct"])
def test_a_time_limit_ends_undecided(xor, command):
    outcome = run(command, xor, "--time-limit", 0)
    assert (outcome.status, outcome.out) == (3, "")
    assert "time limit" in outcome.err


def test_reading_flags_are_keywords(tmp_path):
    (path := tmp_path / "gap.csv").write_text(XOR + ",2,a\n")
    with pytest.raises(sep.InputError, match="missing="):
        sep.construct(path)
    built = sep.construct(path, missing="drop-rows")
    assert built.table.row.tolist() == [3, 1, 2, 0]
    assert "1 incomplete row" in run("construct", path, "--missing", "drop-rows").out
    with pytest.raises(sep.InputError, match="built in"):
        sep.compare_bounds("rings", missing="drop-rows")


@pytest.mark.parametrize("source", ["file", "arrays", "built in"])
@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        ("compare_bounds", {"trials": 5, "effort": 0.02, "jobs": 1}),
        ("construct", {}),
        ("probe", {"controls": 2, "projections": 1}),
    ],
)
def test_results_pickle(xor, tmp_path, function, keywords, source):
    given = {"file": [xor], "arrays": [np.eye(3), [0, 1, 1]], "built in": ["rings:1,points=9"]}
    result = getattr(sep, function)(*given[source], **keywords)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_json() == result.to_json()
    pd.testing.assert_frame_equal(copy.table, result.table)


@pytest.mark.filterwarnings("always::separability.questions.folder.FigureWarning")
@pytest.mark.parametrize(
    ("command", "options", "written"),
    [
        ("theory", QUICK, "bounds.csv"),
        ("construct", (), "readout.json"),
        ("probe", (), "layers.csv"),
    ],
)
def test_a_fault_in_a_figure_costs_no_result(xor, tmp_path, monkeypatch, command, options, written):
    monkeypatch.setattr(Figure, "add_subplot", lambda *args, **keywords: 1 / 0)
    outcome = run(command, xor, "--out", tmp_path / "out", *options)
    assert outcome.status == 0
    assert "wrote:" in outcome.out.lower()
    assert "could not be drawn" in outcome.err
    assert (tmp_path / "out" / written).exists()
    assert not list((tmp_path / "out").glob("*.png"))


def test_a_construction_in_space_plots_its_coefficients():
    built = sep.construct(np.eye(3), [0, 1, 1])
    lines = built.plot(Figure().subplots()).lines
    assert sum(len(line.get_xdata()) for line in lines) == built.to_json()["neurons_used"]


def test_theory_takes_a_built_in_set_and_one_dimension(tmp_path):
    found = run("theory", "rings:1,points=9", "--json", *QUICK).json
    bounds = {row["bound"]: row for row in found["bounds"]}
    assert "need d ≥ 2" in bounds["p"]["note"]
    assert (bounds["p"]["log10_width"], bounds["p"]["applies"]) == (None, False)
    assert bounds["measured"]["width"] <= bounds["union"]["width"] <= bounds["p*"]["width"]


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("theory", ("--eta", 1), "η must lie strictly between 0 and 1"),
        ("theory", ("--eta", "nan"), "η must be a finite number"),
        ("theory", ("--max-bias", 0), "λ must be above 0"),
        ("theory", ("--constant", -1), "C must be above 0"),
        ("theory", ("--trials", -1), "trials"),
        ("theory", ("--trials", 10**12), "give at most 1,000,000"),
        ("construct", ("--gamma", 0.2), "γ = 0.2 is above δ²/(4R) = 0.176777"),
        ("construct", ("--gamma", 0), "γ must be above 0"),
    ],
)
def test_bad_settings_write_nothing(xor, tmp_path, command, options, message):
    outcome = run(command, xor, "--out", tmp_path / "out", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["theory", "construct"])
def test_a_point_in_both_classes_is_named_by_its_lines(tmp_path, command):
    (tmp_path / "clash.csv").write_text(XOR + "0.0,1.00,a\n")
    outcome = run(command, tmp_path / "clash.csv")
    assert outcome.status == 2
    assert "lines 3 and 6 (data rows 1 and 4" in outcome.err


@pytest.mark.parametrize(
    ("command", "name"), [("theory", "bounds.csv"), ("construct", "network.json")]
)
def test_other_files_are_not_overwritten(xor, tmp_path, command, name):
    (tmp_path / name).write_text("mine")
    assert run(command, xor, "--out", tmp_path).status == 2
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--printed",), ("--cover", "--gamma", 0.125)])
def test_construct_saves_what_check_and_verify_accept(xor, tmp_path, options):
    out = tmp_path / "out"
    assert run("construct", xor, "--out", out, *options).status == 0
    assert run("check", out / "certificate.json", xor).status == 0
    assert (
        run("verify", xor, "--network", out / "network.json", "--expect", "separable").status == 0
    )
    readout = json.loads((out / "readout.json").read_text())
    assert readout["rows"] == [3, 1, 2, 0]
    normal = sep.load_certificate(out / "certificate.json").claim.evidence.normal
    assert tuple(map(Fraction, readout["coefficients"])) == normal
    assert (out / "hyperplanes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("seed", range(15))
def test_verify_agrees_with_the_construction(seed):
    points, signs = arrays(lattice(seed))
    built = sep.construct(points, signs, cover=seed % 2 == 0, lean=seed % 4 < 2)
    sep.check(built.certificate(), points, signs)
    margin = sep.max_margin(points, signs, network=built.network)
    assert margin.upper**2 >= built.readout.squared_margin


def test_construct_needs_a_cover_for_many_points():
    data = clumps(0, each=800)
    with pytest.raises(sep.InputError, match=r"3,200 neurons, above 3,000; .* pass cover=True"):
        sep.construct(data.unit, data.signs)
    assert len(sep.construct(data.unit, data.signs, cover=True).layer.centres) < 20
