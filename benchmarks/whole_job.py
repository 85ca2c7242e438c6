"""What follows the verdict: the margin, the certificate and its check, and starting the command."""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits

import separability as sep
from benchmarks import problems
from benchmarks.shapes import warm_up
from benchmarks.timing import COMMAND, Contest, Timing, command_seconds, in_turns, measure
from separability.features.networks.points import network_features
from separability.points import ArrayPoints
from tests import workloads

CAP = 120.0
TABLE, OURS = "whole job", "separability"
LEAST_VERDICT_SECONDS = 0.1
"""A target counts a quicker verdict as taking this long."""


def _beside_verdict(
    work: str,
    answer: Callable[[], Any],
    job: Callable[[Any], bool],
    times: float,
    peer: str = "the verdict",
) -> Contest:
    """The job on a fresh answer, which is to take at most this many times as long as the answer."""
    verdict = measure(peer, lambda: answer() is not None, True, CAP)
    ours = measure(OURS, job, True, CAP, prepare=answer)
    allowed = times * max(1, LEAST_VERDICT_SECONDS / (verdict.seconds or CAP))
    return Contest(TABLE, work, ours, [verdict], {peer: 1 / allowed})


def _narrows_margin(result: Any) -> bool:
    margin = result.with_margin().margin
    return bool(0 <= margin.upper - margin.lower <= margin.lower / 10**9)


def _margins() -> Iterator[Contest]:
    for name, times in {"duplicates": 3, "raw_table": 10, "half_precision": 10}.items():
        answer = partial(sep.verify, *workloads.WORKLOADS[name](0))
        yield _beside_verdict(f"margin of {name}", answer, _narrows_margin, times)
    answer = partial(sep.verify, *load_breast_cancer(return_X_y=True), degree=3)
    yield _beside_verdict("margin of breast cancer at degree 3", answer, _narrows_margin, 10)

    values, labels = (part[:400] for part in load_digits(return_X_y=True))
    answer = partial(sep.verify, values, labels % 2, layers=[1024, 1024], seed=0)
    features = network_features(ArrayPoints(values), answer().network).floats(slice(None))
    rounded = partial(sep.verify, features, labels % 2)
    peer = measure("the rounded features' margin", _narrows_margin, True, CAP, prepare=rounded)
    ours = measure(OURS, _narrows_margin, True, CAP, prepare=answer)
    work = "margin of 400 digits after two layers of 1,024"
    yield Contest(TABLE, work, ours, [peer], {peer.method: 1 / 3})


def _writes(path: Path, result: Any) -> bool:
    result.certificate().save(path)
    return True


def _writes_and_checks(path: Path, data: tuple[Any, Any], result: Any) -> bool:
    return _writes(path, result) and bool(sep.check(path, *data).valid)


def _with_size(contest: Contest, path: Path) -> Contest:
    """Note the size of the certificate that the work wrote, and remove it."""
    if not path.exists():
        return contest
    note = f"{path.stat().st_size / 1e6:.2g} MB"
    path.unlink()
    return replace(contest, ours=replace(contest.ours, note=note))


def _certificates(path: Path) -> Iterator[Contest]:
    values, labels = load_digits(return_X_y=True)
    data = values, labels % 2
    for depth, layers in ((1, "one layer"), (3, "three layers")):
        answer = partial(sep.verify, *data, layers=[2000] * depth, seed=0)
        work = f"certificate and check of digits, odd against even, after {layers} of 2,000"
        contest = _beside_verdict(work, answer, partial(_writes_and_checks, path, data), 10)
        yield _with_size(replace(contest, most_memory=2e9), path)

    data = workloads.noisy_rows(0)
    answer, job = partial(sep.diagnose, *data), partial(_writes_and_checks, path, data)
    work = "certificate and check of diagnose on noisy_rows"
    yield _with_size(_beside_verdict(work, answer, job, 3, "the diagnosis"), path)

    answer, job = partial(sep.verify, *workloads.near_capacity(0)), partial(_writes, path)
    yield _with_size(_beside_verdict("certificate of near_capacity", answer, job, 15), path)


def _command(name: str, *command: object) -> Timing:
    return measure(name, lambda: command_seconds(*command)[0] > 0, True, CAP, most_runs=1)


def _start_up(path: Path) -> Contest:
    values, labels = problems.gaussian(100, 4, True)
    pd.DataFrame(values).add_prefix("x").assign(label=labels).to_csv(path, index=False)
    ours, numpy = in_turns(
        lambda: [
            _command(OURS, COMMAND, "verify", path),
            _command("import numpy", sys.executable, "-c", "import numpy"),
        ],
        rounds=9,
    )
    work = "verify on a CSV of 100 x 4, the whole command"
    return Contest(TABLE, work, ours, [numpy], {numpy.method: 1 / 5})


def whole_job() -> Iterator[Contest]:
    warnings.simplefilter("ignore")
    warm_up()
    yield from _margins()
    with tempfile.TemporaryDirectory() as folder:
        yield from _certificates(Path(folder, "certificate.json"))
        yield _start_up(Path(folder, "small.csv"))
