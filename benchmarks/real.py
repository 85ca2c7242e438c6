"""Classic data sets, beside exact SoPlex and scikit-learn. Reading the file is not timed."""

import csv
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.shapes import PEERS, soplex_timing, warm_up
from benchmarks.timing import RIGHT, SKIPPED, WRONG, Contest, Timing, judge, measure
from separability.points import dense
from separability.solver import decide
from separability.tables.options import ReadOptions
from separability.tables.pipeline import read_file
from separability.tables.table import TwoClasses

SOPLEX_CAP = 60.0
PREPARATION: dict[str, dict] = {
    "wdbc": {"drop": ("1",)},
    "bcw": {"drop": ("1",), "missing": "drop-rows"},
    "divorce": {"label": "-1"},  # copies of the file name this column differently
    "parkinsons": {"drop": ("name",)},
}


def read_problem(folder: Path, problem: dict[str, str]) -> TwoClasses:
    options = {"label": problem["label_column"]} | PREPARATION.get(problem["problem"], {})
    negative = None if problem["negative"] == "rest" else problem["negative"]
    return read_file(folder / problem["file"], ReadOptions(**options)).two_classes(
        problem["positive"], negative
    )


def _contest(folder: Path, problem: dict[str, str]) -> Contest:
    truth, times = problem["verdict"] == "separable", []
    for _ in range(5):
        question = read_problem(folder, problem)  # afresh, so that no exact row is remembered
        start = time.perf_counter()
        verdict = decide(question.points, question.signs)
        times.append(time.perf_counter() - start)
    answer = {"separable": True, "inseparable": False}.get(verdict.name)
    ours = Timing("separability", statistics.median(times), judge(answer, truth))
    points, signs = question.points, question.signs
    rows = points.exact(np.arange(len(signs))).fractions
    values = dense(points.floats(slice(None)))
    timings = [soplex_timing(rows, signs, truth, SOPLEX_CAP)]
    for peer in ("LogisticRegression", "LinearSVC"):
        timings.append(measure(peer, partial(PEERS[peer], values, signs), truth, 10))
    work = f"{problem['problem']}, {points.shape[0]:,} x {points.shape[1]}"
    return Contest("real data", work, ours, timings, {"SoPlex": 1})


def _geometric_mean(timings: list[Timing]) -> Timing:
    if any(timing.seconds is None for timing in timings):
        return Timing(timings[0].method, None, SKIPPED)
    seconds = statistics.geometric_mean(timing.seconds for timing in timings)
    wrong = sum(timing.outcome == WRONG for timing in timings)
    return Timing(
        timings[0].method, seconds, WRONG if wrong else RIGHT, f"on {wrong}" * bool(wrong)
    )


def real_data(folder: Path) -> Iterator[Contest]:
    """`folder` holds the files, and their problems and answers in TRUTH.csv."""
    warm_up()
    contests = []
    with open(folder / "TRUTH.csv", newline="") as file:
        for problem in csv.DictReader(file):
            contests.append(_contest(folder, problem))
            yield contests[-1]
    ours = _geometric_mean([contest.ours for contest in contests])
    theirs = [
        _geometric_mean(list(same)) for same in zip(*(c.peers for c in contests), strict=True)
    ]
    yield Contest("real data", "geometric mean", ours, theirs, {"SoPlex": 10})
