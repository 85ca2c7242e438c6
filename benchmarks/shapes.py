"""Verdicts and margins on arrays of each shape."""

import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse

import separability as sep
from benchmarks import peers, problems
from benchmarks.timing import CAPPED, RIGHT, SKIPPED, Contest, Timing, judge, measure

PEERS = {
    "HiGHS simplex": peers.highs_simplex,
    "HiGHS interior point": peers.highs_interior,
    "Clarabel": peers.clarabel,
    "LogisticRegression": peers.logistic,
    "LinearSVC": peers.linear_svc,
    "SVC": peers.kernel_svc,
    "nnls": peers.nnls,
}
OUR_CAP = 600.0
SOPLEX_ENTRIES = 500_000

Maker = Callable[[bool], problems.Problem]


def _coin_toss(separable: bool) -> problems.Problem:
    """The first seed that comes out as asked."""
    candidates = (problems.random_labels(1000, 500, seed) for seed in range(100))
    return next(p for p in candidates if is_separable(*p) == separable)


SHAPES: dict[str, tuple[Maker, dict[str, float]]] = {
    "100,000 x 20": (partial(problems.gaussian, 100_000, 20), {"HiGHS": 100}),
    "1,000,000 x 20": (partial(problems.gaussian, 1_000_000, 20), {"X @ w": 1 / 15}),
    "20,000 x 100": (partial(problems.gaussian, 20_000, 100), {"HiGHS": 30, "LinearSVC": 1}),
    "4,000 x 500": (partial(problems.gaussian, 4000, 500), {"HiGHS": 30, "LinearSVC": 1}),
    "1,000 x 500, random labels": (_coin_toss, {"HiGHS": 10}),
    "200 x 20,000": (partial(problems.wide, 200, 20_000), {"HiGHS": 10}),
    "sparse 50,000 x 20,000": (
        lambda separable: problems.sparse(50_000, 20_000, 50, 0 if separable else 300),
        {"HiGHS": 1, "LinearSVC": 1},
    ),
}


def is_separable(values: Any, labels: np.ndarray) -> bool | None:
    return {"separable": True, "inseparable": False}.get(sep.verify(values, labels).verdict)


def has_narrow_margin(values: Any, labels: Any) -> bool:
    margin = sep.max_margin(values, labels)
    return 0 <= margin.upper - margin.lower <= margin.lower / 10**9


def warm_up() -> None:
    """Load every library once, so that no timing holds an import."""
    values, labels = problems.gaussian(60, 2, True)
    sep.max_margin(values, labels)
    for name, peer in PEERS.items():
        if not _absence(name, values):
            peer(values, labels)


def _absence(peer: str, values: Any) -> str | None:
    if peer.endswith(("SVC", "Regression")) and find_spec("sklearn") is None:
        return "scikit-learn is not installed"
    if peer == "nnls" and scipy.sparse.issparse(values):
        return "it takes no sparse matrix"
    return None


def _cap(peer: str, ours: Timing, targets: dict[str, float], least: float) -> float:
    """Long enough to tell whether a target is met, with room to spare."""
    ratios = [ratio for name, ratio in targets.items() if peer.startswith(name)]
    return max(least, 2 * max(ratios, default=0) * (ours.seconds or 0))


def soplex_timing(rows: Callable[[], Any], labels: np.ndarray, truth: bool, cap: float) -> Timing:
    if not peers.has_soplex():
        return Timing("SoPlex", None, SKIPPED, "soplex is not on the PATH")
    try:
        answer, seconds = peers.soplex(rows(), labels, cap)
    except TimeoutError:
        return Timing("SoPlex", cap, CAPPED)
    return Timing("SoPlex", seconds, judge(answer, truth))


def _peak_share(values: np.ndarray, labels: np.ndarray) -> float:
    tracemalloc.start()
    is_separable(values, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / values.nbytes


def _contest(name: str, truth: bool, least_cap: float) -> Contest:
    make, targets = SHAPES[name]
    values, labels = make(truth)
    ours = measure("separability", partial(is_separable, values, labels), truth, OUR_CAP)
    timings = []
    for peer, solve in PEERS.items():
        if reason := _absence(peer, values):
            timings.append(Timing(peer, None, SKIPPED, reason))
        else:
            cap = _cap(peer, ours, targets, least_cap)
            timings.append(measure(peer, partial(solve, values, labels), truth, cap))
    if values.shape[0] * values.shape[1] <= SOPLEX_ENTRIES:
        rows = [list(map(Fraction, row)) for row in values.tolist()]
        timings.append(soplex_timing(lambda: rows, labels, truth, least_cap))
    else:
        timings.append(Timing("SoPlex", None, SKIPPED, "too large for its text format"))
    if "X @ w" in targets:
        normal = np.ones(values.shape[1])
        product = measure("X @ w", lambda: len(values @ normal), len(values), OUR_CAP)
        timings.append(replace(product, outcome=""))
        ours = replace(ours, note=f"extra memory {_peak_share(values, labels):.0%} of X")
    work = f"{name}, {'separable' if truth else 'inseparable'}"
    return Contest("verdicts", work, ours, timings, targets)


def verdicts(least_cap: float) -> Iterator[Contest]:
    warm_up()
    for name in SHAPES:
        for truth in (True, False):
            yield _contest(name, truth, least_cap)


def _margin_contest(name: str, least_cap: float) -> Contest:
    values, labels = SHAPES[name][0](True)
    known = sep.max_margin(values, labels)

    narrow = partial(has_narrow_margin, values, labels)

    def close() -> bool | None:
        margin = peers.clarabel_margin(values, labels)
        return None if margin is None else bool(abs(margin / float(known.lower) - 1) < 1e-6)

    ours, targets = measure("separability", narrow, True, OUR_CAP), {"Clarabel": 10.0}
    theirs = measure("Clarabel", close, True, _cap("Clarabel", ours, targets, least_cap))
    if theirs.outcome == RIGHT:
        theirs = replace(theirs, note="to 1e-6")
    return Contest("margins", name, ours, [theirs], targets)


def margins(least_cap: float) -> Iterator[Contest]:
    warm_up()
    for name in SHAPES:
        if not name.startswith("sparse"):
            yield _margin_contest(name, least_cap)
