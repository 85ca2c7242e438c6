"""Write the margins of reports/theory: the limit and the prediction beside measured margins.

    python -m benchmarks.theory_margins reports/theory --data FOLDER

The measurements are kept in measured_margins.csv, so a run resumes, and a second run only predicts
again. Delete that file to measure afresh.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import separability as sep
import theory
from benchmarks.theory_reports import extend
from benchmarks.theory_sets import DataSet, data_sets
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons
from separability.points import rational_points
from separability.questions.sweep.predicted import random_layers
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import write_text
from theory.hard_margin import HardMargin
from theory.kernels import ROUNDING_ERROR, sampled_kernel

SHAPING = (
    *("rings:2", "rings:10", "rings:100", "spirals", "checkerboard", "moons"),
    *("iris", "cancer, standardised", "wine", "digits, 3 against 8", "sonar", "banknote"),
)
FRESH = (
    *("rings:7", "rings:20,rings=4", "spirals:turns=3", "checkerboard:cells=5"),
    *("gaussian:20,points=200", "noisy circles"),
    *("diabetes", "ccard", "statecrime", "ionosphere", "parkinsons, standardised", "tic-tac-toe"),
)
"""These sets were named before any margin was measured, and took no part in shaping the model."""
TRIALS = {
    1: {1.5: 200, 2: 200, 4: 100, 16: 30},
    2: {2: 60, 4: 40, 8: 20},
    3: {2: 60, 4: 40, 8: 20},
}
"""For each depth, the number of networks at each multiple of the threshold width."""
THRESHOLD_TRIALS = 11
SAMPLED_NEURONS = 100_000


class Networks:
    """The random networks of `sweep` at one depth, on one data set."""

    def __init__(self, data: DataSet, depth: int) -> None:
        radius = float(np.linalg.norm(data.points, axis=1).max())
        self.data, self.depth, self.signs = data, depth, np.where(data.positive, 1.0, -1.0)
        self.distribution = NetworkDistribution(radius, radius)
        self.layers = random_layers(self.distribution, depth)
        self._points = rational_points(data.points)

    def margin(self, width: int, trial: int) -> float:
        """The maximum margin of one network, in doubles; 0 if it does not separate."""
        neurons = Neurons(self._points.shape[1], 0, trial)
        features = neurons.features(self._points, [width] * self.depth, self.distribution)
        values = features.floats(slice(None))
        values = values - values.mean(axis=0)
        return self.kernel_margin(values @ values.T)

    def kernel_margin(self, kernel: np.ndarray) -> float:
        """The maximum margin under a kernel; 0 if it is lost in rounding errors."""
        if not (error := ROUNDING_ERROR * kernel.diagonal().max()):
            return 0.0
        problem = HardMargin(kernel.__getitem__, self.signs, error)
        square = problem.square(problem.solve())
        return math.sqrt(square) / 2 if square > 10 * problem.ridge else 0.0

    def threshold(self, near: int) -> int:
        """The least width at which half of the networks separate, by bisection."""
        low, high = near // 6, 3 * near
        while high - low > max(1, high // 25):
            middle = max(low + 1, math.isqrt(low * high))
            separable = np.median([self.margin(middle, i) for i in range(THRESHOLD_TRIALS)]) > 0
            low, high = (low, middle) if separable else (middle, high)
        return high


def measure(networks: Networks, one_layer_threshold: int) -> dict[str, Any]:
    """One row of measured_margins.csv."""
    data, depth = networks.data, networks.depth
    threshold = one_layer_threshold if depth == 1 else networks.threshold(one_layer_threshold)
    row: dict[str, Any] = {"data": data.name, "depth": depth, "threshold": threshold}
    for multiple, trials in TRIALS[depth].items():
        found = [networks.margin(round(multiple * threshold), trial) for trial in range(trials)]
        row[f"median_at_{multiple}"] = f"{np.median(found):.5g}"
        row[f"quartile_range_at_{multiple}"] = f"{np.ptp(np.quantile(found, [0.25, 0.75])):.3g}"
    # One network's margin is also proved, as a check on the margins in doubles.
    width = 4 * threshold
    proved = sep.sweep(
        data.points, data.positive, depth=depth, width=width, trials=1, metrics="margin", jobs=1
    )
    row["first_proved"] = proved.trials.margin_lower[0]
    row["first_in_doubles"] = f"{networks.margin(width, 0):.6g}"
    if depth == 1:
        generator = np.random.default_rng(0)
        kernel, unit = sampled_kernel(data.points, networks.layers, SAMPLED_NEURONS, generator)
        row["sampled_limit"] = f"{unit * networks.kernel_margin(kernel):.5g}"
    return row


def measurements(folder: Path, sets: dict[str, DataSet]) -> pd.DataFrame:
    """The table measured_margins.csv, with whatever rows it lacked."""
    thresholds = pd.read_csv(folder / "widths.csv", index_col="data").measured50
    cases = [
        (Networks(sets[name], depth), int(thresholds[name]))
        for names in (SHAPING, FRESH)
        for depth in TRIALS
        for name in names
    ]
    return extend(folder / "measured_margins.csv", cases, lambda case: measure(*case))
