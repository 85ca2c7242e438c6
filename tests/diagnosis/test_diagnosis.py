"""`diagnose` against brute force, planted answers, and numbers that doubles lose."""

import csv
import itertools
import os
from fractions import Fraction
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep
from separability.diagnosis import coefficients, separation
from separability.diagnosis import findings as diagnosis
from separability.questions.chance import cover_probability
from separability.solver.prove.integer_algebra import seeded_prime
from tests import hard_cases
from tests.cli.running import run
from tests.diagnosis import oracle
from tests.diagnosis.oracle import confirm, stored

TRIALS = int(os.environ.get("DIAGNOSIS_TRIALS", "40"))


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(diagnosis, "NARROWING_SECONDS", 0.02)


def lattice(rng):
    """Few rows with many ties, often cut by a plane that passes through some."""
    count, columns = rng.randint(2, 9), rng.randint(1, 3)
    values = rng.choice([(0, 1), (-1, 0, 0, 1), (-2, -1, 0, 1, 2)])
    X = [[rng.choice(values) for _ in range(columns)] for _ in range(count)]
    plane = [rng.choice([-1, 0, 0, 1]) for _ in range(columns)]
    y = [int(np.dot(plane, row) + rng.choice([-0.5, 0.5]) > 0) for row in X]
    return (X, y) if len(set(y)) == 2 else lattice(rng)


def statuses(found):
    return [*found.coefficients.values(), *filter(None, [found.intercept])]


def disguised(X, form):
    """X in other units or storage, which changes neither the separated rows nor any status."""
    if form == "sparse":
        return sparse.csr_array(np.array(X) / 4)
    units = [Fraction(10) ** power for power in (400, -400, -1)]
    return (
        X if form == "plain" else [[x * u for x, u in zip(row, units, strict=False)] for row in X]
    )


@pytest.mark.slow
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", ["plain", "sparse", "extreme"])
def test_every_answer_matches_brute_force(form, intercept, monkeypatch):
    if form != "plain":  # so that the working sets have to grow
        for module in (separation, coefficients):
            monkeypatch.setattr(module, "working_size", lambda problem: 2)
    rng, seen = Random(f"{form}{intercept}"), set()
    for _ in range(TRIALS):
        X, y = lattice(rng)
        rows, data = oracle.signed(X, y, intercept), disguised(X, form)
        found = sep.diagnose(data, y, intercept=intercept, time_limit=600)
        assert found.separated_rows == oracle.separated_rows(rows), (X, y)
        assert statuses(found) == [oracle.status(rows, j) for j in range(len(rows[0]))], (X, y)
        if found.separation == "complete":
            assert found.separating_columns
            for names in found.separating_columns:
                kept = {int(name.split()[1]) - 1 for name in names}
                for dropped in (None, *kept):
                    part = [[row[j] for j in kept - {dropped}] for row in X]
                    assert oracle.feasible(oracle.signed(part, y, intercept)) == (dropped is None)
        else:
            fewest = found.fewest_rows
            assert fewest.lower == fewest.upper == oracle.fewest(rows), (X, y)
            assert oracle.feasible([row for i, row in enumerate(rows) if i not in fewest.rows])
        groups = {tuple(i for i, other in enumerate(X) if other == row) for row in X}
        mixed = sorted(group for group in groups if len({y[i] for i in group}) == 2)
        assert list(found.identical_rows) == mixed
        confirm(stored(found), data, y)
        seen |= {found.separation, *statuses(found)}
    assert seen >= {"complete", "quasi-complete", "none", "finite", "+inf", "-inf"}


def test_fewest_rows_are_exact_where_packing_overlaps_is_not_enough():
    rng, splits = np.random.default_rng(1), 0
    for _ in range(6):
        X, y = rng.integers(-999, 1000, (24, 2)), rng.permutation(24) % 2
        # In general position, some best line is a slight turn of one through two points.
        best = 24
        for p, q in itertools.permutations(X, 2):
            side = (X - p) @ [q[1] - p[1], p[0] - q[0]]
            assert np.count_nonzero(side == 0) == 2
            best = min(best, np.count_nonzero(side * (2 * y - 1) < 0))
        found = sep.diagnose(X, y, time_limit=600)
        assert (found.fewest_rows.lower, found.fewest_rows.upper) == (best, best)
        confirm(fields := stored(found), X, y)
        splits += len(fields["removal"]["cases"]) > 1
    assert splits


@pytest.mark.slow
@pytest.mark.parametrize("family", ["contact", "rounding", "redundancy", "lattice", "minimal"])
def test_hard_cases(family, hasty):
    for name, case in getattr(hard_cases, family)(Random(f"5/{family}")):
        if len(case.points[0]) <= 6:
            found = sep.diagnose(case.points, case.labels)
            assert (found.separation == "complete") == (case.plane is not None), name
            if name.startswith("touch") and name.endswith("exact"):
                assert found.separation == "quasi-complete", name
            assert found.reason is None, name
            confirm(stored(found), case.points, case.labels)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["data", "cases"])
def test_shared_truth(shared, folder, hasty, tmp_path):
    names = {"separable": "complete", "quasi": "quasi-complete", "overlapping": "none"}
    for row in csv.DictReader((shared / folder / "TRUTH.csv").read_text().splitlines()):
        file, flags = shared / folder / row["file"], []
        if folder == "data":
            flags = [f"--positive={row['positive']}", "--missing=drop-rows"]
            flags += [f"--negative={row['negative']}"] * (row["negative"] != "rest")
            flags += [f"--label={row['label_column']}"] * row["label_column"].isdigit()
            flags += ["--label=status"] * (row["problem"] == "parkinsons")
            flags += ["--label=HG"] * (row["problem"] == "endometrial")
            flags += ["--drop=1"] * ("drop column" in row["preparation"])
        outcome = run("diagnose", file, *flags, "--json", "--certificate", tmp_path / "proof.json")
        assert outcome.status == 0, outcome.err
        assert outcome.json["separation"] == names[row["verdict"]], file
        assert len(outcome.json["separated_rows"]) == int(row["separated_rows"]), file
        assert run("check", tmp_path / "proof.json", file).status == 0, file
        if file.name == "endometrial.csv":
            assert outcome.json["coefficients"] == {"NV": "+inf", "PI": "finite", "EH": "finite"}


def test_a_rare_level_and_a_repeated_column_in_a_tall_table(hasty):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6000, 4)), rng.integers(0, 2, 6000)
    rare = np.flatnonzero(y == 0)[[5, 2500]]
    X[:, 2], X[:, 3] = np.isin(np.arange(6000), rare), 2 * X[:, 1]
    found = sep.diagnose(X, y)
    assert found.separated_rows == tuple(rare)
    assert statuses(found) == ["finite", "unidentified", "-inf", "unidentified", "finite"]
    confirm(stored(found), X, y)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_many_rare_levels_are_balanced_at_once(form, hasty, monkeypatch):
    rng = np.random.default_rng(0)
    level, y = rng.integers(0, 60, 300), rng.integers(0, 2, 300)
    values = np.column_stack([np.eye(60)[level, 1:], rng.integers(0, 200, 300)])
    values[0], y[0], level[0] = values[1], 1 - y[1], level[1]
    blocks, shortcuts = [], separation.balanced_blocks
    monkeypatch.setattr(separation, "_SLOW_LAYERS", 1)
    monkeypatch.setattr(
        separation,
        "balanced_blocks",
        lambda *given: iter(blocks.extend(shortcuts(*given)) or blocks),
    )
    found = sep.diagnose(X := form(values), y)
    assert found.separated_rows == tuple(i for i in range(300) if not np.ptp(y[level == level[i]]))
    assert [len(block.rows) > 200 for block in blocks] == [False, True]
    confirm(stored(found), X, y)


@pytest.mark.slow
def test_a_certificate_for_an_overlap_in_many_columns(hasty):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-9, 10, (900, 205)), rng.integers(0, 2, 900)
    found = sep.diagnose(X, y)
    assert found.separation == "none"
    confirm(stored(found), X, y)


def test_a_leak_through_two_columns_is_found_among_many():
    X = np.random.default_rng(0).normal(size=(600, 40))
    found = sep.diagnose(X, X[:, 3] > X[:, 17])
    assert found.separating_columns == (("column 4", "column 18"),)
    assert found.chance < 1e-100


def test_a_text_column_leaks_as_a_whole():
    frame = pd.DataFrame({"age": [10, 22, 30, 41, 50, 66], "ward": list("abcabc")})
    found = sep.diagnose(frame, [0, 1, 1, 0, 1, 1])
    assert list(found.coefficients) == ["age", "ward=b", "ward=c"]
    assert found.separating_columns == (("ward",),)


def test_rows_that_only_round_alike_are_not_identical():
    found = sep.diagnose([[2**60], [2**60 + 1], [2**60 + 2], [5], [5]], [0, 1, 0, 0, 1])
    assert found.identical_rows == ((3, 4),)


def test_an_unlucky_prime_changes_nothing():
    X = [[seeded_prime(0) * x, z] for x, z in [(1, 0), (1, 0), (2, 0), (2, 0), (1, 1)]]
    found = sep.diagnose(X, y := [0, 1, 0, 1, 1])
    assert statuses(found) == ["finite", "+inf", "finite"]
    confirm(stored(found), X, y)


def test_cover_probability_counts_the_separable_labellings():
    X = [[t, t * t] for t in range(6)]
    labellings = itertools.product((0, 1), repeat=6)
    count = sum(oracle.feasible(oracle.signed(X, y, True)) for y in labellings)
    assert cover_probability(6, 3) == Fraction(count, 64)


def test_out_of_time_claims_nothing():
    found = sep.diagnose([[0], [1]], [0, 1], time_limit=0)
    assert (found.separation, found.separated_rows) == ("undecided", ())
    assert statuses(found) == ["undecided"] * 2
    with pytest.raises(sep.LimitReached, match="time limit"):
        found.certificate()


def test_a_limit_on_the_follow_ups_leaves_the_separation(monkeypatch):
    monkeypatch.setattr(diagnosis, "FOLLOW_UP_SECONDS", 0)
    monkeypatch.setattr(diagnosis, "NARROWING_SECONDS", 0)
    for X, y, name in (([[0], [1]], [0, 1], "complete"), ([[0], [0], [1]], [0, 1, 1], "quasi")):
        found = sep.diagnose(X, y)
        assert found.separation.startswith(name)
        assert found.coefficients == {"column 1": "undecided"}
        assert "time limit" in found.reason
        confirm(stored(found), X, y)


@pytest.mark.parametrize("formula", [None, "y ~ ."])
def test_copies_of_a_few_rows_are_still_few_rows(formula):
    X = np.random.default_rng(0).integers(-9, 9, size=(10, 24))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=np.arange(10) % 2)
    copies = sep.diagnose(pd.concat([frame] * 4), None if formula else "y", formula=formula)
    assert copies.chance == 1
    assert "only 10 of the rows are distinct" in copies.facts()["Few rows"]


def test_many_rows_of_a_low_rank_are_not_few_rows():
    X = np.random.default_rng(0).integers(1, 999, size=(40, 2)).repeat(12, axis=1)
    found = sep.diagnose(X, X[:, 0] > X[:, -1])
    assert found.separation == "complete"
    assert "Few rows" not in found.facts()
