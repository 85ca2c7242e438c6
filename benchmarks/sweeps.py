"""Whole curves of random networks, against one solve for each trial and width."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import separability as sep
from benchmarks import peers
from benchmarks.shapes import warm_up
from benchmarks.timing import (
    COMMAND,
    NO_ANSWER,
    RIGHT,
    WRONG,
    Contest,
    Timing,
    command_seconds,
    in_turns,
    measure,
)
from separability.features.networks.distribution import NetworkDistribution, data_radius
from separability.features.networks.neurons import Neurons
from separability.points import ArrayPoints
from separability.questions.minimal_widths import minimal_widths
from separability.questions.sweep.trials import svm_correct
from separability.questions.synthetic import rings
from separability.solver import decide
from theory import RandomLayer, predict_width

# dimension, depth, activation, widths, our trials, the peers' trials, the target
CURVES = [
    (2, 1, "relu", (1, 100), 1000, 4, 200),
    (2, 1, "tanh", (1, 100), 500, 4, 50),
    (2, 2, "relu", (1, 80), 100, 4, 10),
    (100, 2, "relu", (101, 150), 50, 2, 30),
]
STUDY_SVM = "the study's SVM"
PEERS = {
    "HiGHS simplex": peers.highs_simplex,
    "HiGHS interior point": peers.highs_interior,
    STUDY_SVM: lambda values, signs: svm_correct(values, signs) == len(signs),
}


def _peer_timings(
    dimension: int,
    depth: int,
    activation: str,
    widths: range,
    trials: int,
    names: Iterable[str] = PEERS,
) -> list[Timing]:
    """Seconds for a trial's whole curve. The features are made beforehand, and not timed."""
    values, signs = rings(dimension)
    points = ArrayPoints(values)
    distribution = NetworkDistribution.for_data(data_radius(points), activation=activation)
    features = [
        Neurons(dimension, 0, trial).features(points, [width] * depth, distribution)
        for trial in range(trials)
        for width in widths
    ]
    truths = [decide(each, signs).name == "separable" for each in features]
    arrays = [np.array(each.floats(slice(None))) for each in features]
    timings = []
    for name in names:
        start = time.perf_counter()
        answers = [PEERS[name](array, signs) for array in arrays]
        seconds = (time.perf_counter() - start) / trials
        missed = sum(answer != truth for answer, truth in zip(answers, truths, strict=True))
        outcome = RIGHT if not missed else NO_ANSWER if missed == answers.count(None) else WRONG
        timings.append(
            Timing(name, seconds, outcome, f"on {missed} of {len(truths)}" * bool(missed))
        )
    return timings


def _our_timing(dimension: int, depth: int, activation: str, widths: range, trials: int) -> Timing:
    grid = {"width": f"{widths[0]}:{widths[-1]}", "depth": depth, "activation": activation}
    start = time.perf_counter()
    result = sep.sweep(f"rings:{dimension}", grid=[grid], trials=trials, jobs=1)
    seconds = (time.perf_counter() - start) / trials
    return Timing(
        "separability", seconds, NO_ANSWER if result.summary["undecided"].any() else RIGHT
    )


def _sweep_round(curve: tuple[int, int, str, range], trials: int, peer_trials: int) -> list[Timing]:
    return [_our_timing(*curve, trials), *_peer_timings(*curve, peer_trials)]


def sweeps() -> Iterator[Contest]:
    warm_up()
    for dimension, depth, activation, (first, last), trials, peer_trials, target in CURVES:
        curve = dimension, depth, activation, range(first, last + 1)
        _our_timing(*curve, 1)  # compiles, once after installing
        ours, *timings = in_turns(partial(_sweep_round, curve, trials, peer_trials))
        work = f"{dimension}-D rings, depth {depth}, widths {first}-{last}"
        work += f", {activation}" * (activation != "relu")
        yield Contest("sweeps", work, ours, timings, {"HiGHS": target})


def _command(name: str, *words: object) -> Timing:
    """Notes CPU time over wall time, which a change in the machine's speed leaves alone."""
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        seconds, _ = command_seconds(COMMAND, *words, "--out", f"{folder}/out")
        after = os.times()
    used = after.children_user + after.children_system
    used -= before.children_user + before.children_system
    return Timing(name, seconds, "", f"{used / seconds:.2f} cores busy")


def workers() -> Iterator[Contest]:
    sweep = ["sweep", "rings:100", "--depth", 2, "--width", "101:150", "--trials", 1000, "--jobs"]
    two, one = in_turns(
        lambda: [_command("two workers", *sweep, 2), _command("one worker", *sweep, 1)]
    )
    work = "sweep of 50,000 networks in 100-D, whole command, two workers"
    yield Contest("workers", work, two, [one], {"one worker": 1.8})


def theory() -> Iterator[Contest]:
    """The whole `theory` command against 100 trials of the SVM, scaled up from 20."""
    command = ["theory", "rings", "--trials", 1000, "--jobs", 1]
    ours, svm = in_turns(
        lambda: [
            _command("separability", *command),
            *_peer_timings(2, 1, "relu", range(1, 81), 20, [STUDY_SVM]),
        ],
        rounds=3,
    )
    svm = replace(svm, method="SVM, 100 trials", seconds=100 * svm.seconds)
    yield Contest("theory", "2-D rings, 1,000 trials, whole command", ours, [svm], {"SVM": 1})
    yield _prediction()


def _prediction() -> Contest:
    """The predicted curve against the 200 trials that would measure it."""
    values, signs = rings(100)
    radius = data_radius(points := ArrayPoints(values))
    trials = partial(minimal_widths, points, signs, NetworkDistribution(radius, radius), 4096)
    trials(1, jobs=1)
    layers = [RandomLayer((-radius, radius))]
    ours = measure(
        "separability", lambda: predict_width(values, signs, layers).reason is None, True, 60
    )
    peer = measure("200 trials", lambda: len(trials(200, jobs=1)), 200, 60)
    return Contest("theory", "100-D rings, the prediction", ours, [peer], {"200 trials": 1})
