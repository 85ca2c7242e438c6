"""`probe` beside logistic regression: its time with 20 controls, and its held-out accuracy.

The times are a part of `python -m benchmarks`. The accuracies are printed by

    python -m benchmarks.probing --data FOLDER --layers communication.npz
"""

import argparse
import csv
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import separability as sep
from benchmarks import peers
from benchmarks.real import read_problem
from benchmarks.shapes import warm_up
from benchmarks.timing import Contest, measure
from separability.points import ArrayPoints, dense
from separability.questions.held_out import held_out
from separability.questions.splits import DEFAULT_FOLDS, make_split
from separability.support.budget import Budget
from tests import workloads

CAP = 120.0
CONTROLS = 20
LOGISTIC = "LogisticRegression"
PEERS = "scaled LogisticRegressionCV", "plain LogisticRegression"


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


Layer = tuple[str, np.ndarray, np.ndarray]
"""A name, the rows, and their classes, numbered from 0."""


def hidden_layers(seed: int) -> Iterator[Layer]:
    """The layers of a network that was trained on half of the digits, on the other half."""
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier

    pixels, digits = load_digits(return_X_y=True)
    model = MLPClassifier((128, 64, 32), max_iter=60, random_state=seed)
    model.fit(pixels[::2] / 16, digits[::2])
    values, digits = pixels[1::2] / 16, digits[1::2]
    for depth in range(4):
        yield f"digits, layer {depth}, ten classes", values, digits
        yield f"digits, layer {depth}, odd or even", values, digits % 2
        yield f"digits, layer {depth}, below five", values, digits // 5
        values = np.maximum(values @ model.coefs_[depth] + model.intercepts_[depth], 0)


def tables(folder: Path) -> Iterator[Layer]:
    """The classic data sets in their raw units. `folder` lists them in TRUTH.csv."""
    with open(folder / "TRUTH.csv", newline="") as file:
        for problem in csv.DictReader(file):
            found = read_problem(folder, problem)
            values = dense(found.points.floats(slice(None)))
            yield problem["problem"], values, (found.signs > 0).astype(np.intp)


def saved_layers(path: Path) -> Iterator[Layer]:
    """The layers of an archive that also has `labels`, as examples/probe_minilm.py writes it."""
    with np.load(path) as archive:
        arrays = dict(archive)
    codes = np.unique(arrays.pop("labels"), return_inverse=True)[1]
    return ((name, values, codes) for name, values in arrays.items())


def accuracies(values: np.ndarray, codes: np.ndarray, seed: int) -> list[float]:
    """The held-out accuracy of `probe`, and then that of each of `PEERS` on the same folds."""
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    points = ArrayPoints(values)
    split = make_split(points, codes, None, DEFAULT_FOLDS, seed)
    found = [held_out(points, codes, split, Budget()).accuracy]
    for peer in make_pipeline(StandardScaler(), LogisticRegressionCV()), LogisticRegression():
        guesses = cross_val_predict(peer, values, codes, cv=PredefinedSplit(split.folds))
        found.append(float(np.mean(guesses == codes)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.probing", description=__doc__)
    parser.add_argument("--data", type=Path, help="folder of classic data sets, with TRUTH.csv")
    parser.add_argument("--seed", type=int, default=1, help="fixes the network and the folds")
    parser.add_argument("--layers", type=Path, nargs="*", default=[], help="archives of layers")
    options = parser.parse_args()
    kinds = [hidden_layers(options.seed)]
    kinds += [tables(options.data)] if options.data else []
    kinds += map(saved_layers, options.layers)
    warnings.filterwarnings("ignore", module="sklearn")
    print("data", "separability", *PEERS, *(f"points ahead of {peer}" for peer in PEERS), sep="\t")
    for layers in kinds:
        leads = []
        for name, values, codes in layers:
            found = np.array(accuracies(values, codes, options.seed))
            leads.append(100 * (found[0] - found[1:]))
            cells = [f"{each:.1%}" for each in found] + [f"{each:+.2f}" for each in leads[-1]]
            print(name, *cells, sep="\t", flush=True)
        for peer, own in zip(PEERS, np.transpose(leads), strict=True):
            print(f"{peer}: mean {own.mean():+.2f}, least {own.min():+.2f}, most {own.max():+.2f}")


if __name__ == "__main__":
    main()
