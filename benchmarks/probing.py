"""`probe` with 20 controls, beside a logistic fit for each layer, control and fold."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import separability as sep
from benchmarks import peers
from benchmarks.shapes import warm_up
from benchmarks.timing import Contest, measure
from tests import workloads

CAP = 120.0
CONTROLS = 20
LOGISTIC = "LogisticRegression"


def _probe(values: np.ndarray, labels: np.ndarray) -> bool:
    table = sep.probe({"layer": values}, labels, controls=CONTROLS, projections=0)
    return table["verdict"][0] == "separable"


def _fits(values: np.ndarray, labels: np.ndarray) -> bool:
    from sklearn.model_selection import StratifiedKFold

    for seed in range(CONTROLS):
        peers.logistic(values, np.random.default_rng(seed).permutation(labels))
    for training, _ in StratifiedKFold(shuffle=True, random_state=0).split(values, labels):
        peers.logistic(values[training], labels[training])
    return peers.logistic(values, labels)


def _ten_classes() -> tuple[np.ndarray, np.ndarray]:
    values = workloads.unit_length(0, 3000, 128)[0]
    scores = values @ np.random.default_rng(0).standard_normal((128, 10))
    return values, (scores - scores.mean(axis=0)).argmax(axis=1)


LAYERS = {
    "layer_norm, 3,000 x 384": (partial(workloads.layer_norm, 0, 3000, 384), False),
    "layer_norm, 3,000 x 384, no noise": (partial(workloads.layer_norm, 0, 3000, 384, 0), True),
    "unit_length, 5,000 x 768": (partial(workloads.unit_length, 0), False),
    "unit_length, 800 x 384": (partial(workloads.unit_length, 0, 800, 384), True),
    "unit_length, 500 x 2,048": (partial(workloads.unit_length, 0, 500, 2048), True),
    "unit_length, 3,000 x 128, ten classes": (_ten_classes, True),
}


def probing() -> Iterator[Contest]:
    warm_up()
    _probe(*workloads.unit_length(0, 50, 5))
    for work, (make, truth) in LAYERS.items():
        data = make()
        ours = measure("separability", partial(_probe, *data), truth, CAP)
        theirs = measure(LOGISTIC, partial(_fits, *data), truth, CAP)
        yield Contest("probe", work, ours, [theirs], {LOGISTIC: 1.0})
