"""Ordinary data with structure, beside the fit that people would run on it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from benchmarks import peers, texts
from benchmarks.checking import checking
from benchmarks.files import files
from benchmarks.probing import probing
from benchmarks.regressions import regressions
from benchmarks.shapes import has_narrow_margin, is_separable, warm_up
from benchmarks.timing import Contest, Timing, measure
from tests import workloads

CAP = 60.0
LOGISTIC = "LogisticRegression"
DUAL_HINGE = "LinearSVC, dual hinge"


def beside_logistic(
    table: str, work: str, data: tuple[Any, Any], truth: bool, fits: float | None = None
) -> Contest:
    """Our verdict, which is to take at most the time of this many logistic fits."""
    ours = measure("separability", partial(is_separable, *data), truth, CAP)
    values = texts.for_scikit_learn(data[0]) if isinstance(data[0], pd.DataFrame) else data[0]
    theirs = measure(LOGISTIC, partial(peers.logistic, values, data[1]), truth, CAP)
    return Contest(table, work, ours, [theirs], {LOGISTIC: 1 / fits} if fits else {})


def _beside_twin(contest: Contest, twin: Timing, times: float) -> Contest:
    timings = [*contest.peers, replace(twin, method="unit_length")]
    return replace(contest, peers=timings, targets={"unit_length": 1 / times})


def _with_margin(work: str, data: tuple[Any, Any], *fits: float) -> Iterator[Contest]:
    """The verdict on separable data and then its margin, with a target for both or neither."""
    verdict = beside_logistic("dense", work, data, True, *fits[:1])
    yield verdict
    ours = measure("separability", partial(has_narrow_margin, *data), True, CAP)
    targets = {LOGISTIC: 1 / fits[1]} if fits else {}
    yield replace(verdict, work=f"{work}, margin", ours=ours, targets=targets)


def dense() -> Iterator[Contest]:
    warnings.filterwarnings("ignore", ".* but for rounding")
    warm_up()
    twin = beside_logistic("dense", "unit_length", workloads.unit_length(0), False)
    yield twin
    for name, times in {"layer_norm": 3, "layer_norm_doubles": 3, "low_rank": 1}.items():
        contest = beside_logistic("dense", name, workloads.WORKLOADS[name](0), False)
        yield _beside_twin(contest, twin.ours, times)
    for make in (workloads.softmax_groups, workloads.widened, workloads.exact_copies):
        yield beside_logistic("dense", make.__name__, make(0), False)
    wide = workloads.unit_length(0, 2400, 2688, noise=0)
    yield from _with_margin("unit_length, 2,400 x 2,688, no noise", wide, 2, 20)
    yield from _with_margin("layer_norm, no noise", workloads.layer_norm(0, noise=0))
    yield from _with_margin(
        "widened, 1,500 rows, separable by rounding", workloads.widened(0, 1500)
    )


def _beside_dual_hinge(work: str, values: Any, labels: Any) -> Contest:
    ours = measure("separability", partial(has_narrow_margin, values, labels), True, CAP)
    fit = partial(peers.dual_hinge, texts.for_scikit_learn(values), labels)
    theirs = measure(DUAL_HINGE, fit, True, CAP / 3)
    return Contest("sparse", f"{work}, margin", ours, [theirs], {DUAL_HINGE: 1})


def sparse() -> Iterator[Contest]:
    warm_up()
    for name, fits, memory in (("postcodes", 5, 1e9), ("noisy_words", 10, 2e9)):
        contest = beside_logistic("sparse", name, workloads.WORKLOADS[name](0), False, fits)
        yield replace(contest, most_memory=memory)
    larger = workloads.postcodes(0, 1_000_000, 100_000)
    yield beside_logistic("sparse", "postcodes, 10 times the rows and levels", larger, False)
    for noise, name in enumerate(("separable", "inseparable")):
        work = f"three text columns of 3,000 levels, {name}"
        yield beside_logistic("sparse", work, texts.text_columns(noise), not noise)
    yield _beside_dual_hinge("words", *workloads.words(0))
    yield _beside_dual_hinge("TF-IDF of docstrings", *texts.docstrings())


def classes() -> Iterator[Contest]:
    """Each time includes every pair, and every class against the rest."""
    warm_up()
    for name in ("predicted_classes", "clusters"):
        contest = beside_logistic("classes", name, workloads.WORKLOADS[name](0), True, 30)
        yield replace(contest, most_memory=5e8)
    close = workloads.clusters(0, spread=0.22)
    yield beside_logistic("classes", "clusters, separable only in pairs", close, False)
    larger = workloads.predicted_classes(0, 20_000, classes=1000)
    yield beside_logistic("classes", "predicted_classes, 1,000 of them", larger, True)


SECTIONS: dict[str, Callable[[], Iterator[Contest]]] = {
    "dense": dense,
    "sparse": sparse,
    "classes": classes,
    "probe": probing,
    "checking": checking,
    "files": files,
    "regressions": regressions,
}
"""Each fills the table of its name."""
