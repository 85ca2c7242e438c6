"""Write the margins of reports/theory: the limit and the prediction beside measured margins.

    python -m benchmarks.theory_margins reports/theory --data FOLDER

Rows that measured_margins.csv and margins.csv already hold are kept, so a run resumes. Delete
margins.csv to predict again, and both to measure again. The thresholds of one layer are read from
widths.csv, which `benchmarks.theory_reports` writes.
"""

import argparse
import math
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
from theory.hard_margin import HardMargin
from theory.kernels import sampled_kernel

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
LAST = (
    *("spirals:turns=1", "gaussian:5,points=150", "clusters with flipped labels"),
    *("spector", "anes96", "Wisconsin biopsies"),
)
"""The errors on `FRESH` narrowed the range that is predicted in depth. These sets test that range.
"""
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
        if not kernel.any():
            return 0.0
        problem = HardMargin.of_matrix(kernel, self.signs)
        square = problem.squared_distance(problem.solve())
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


def predict(networks: Networks, measured: dict[str, Any]) -> dict[str, Any]:
    """One row of margins.csv. Margins at finite widths are given as shares of the limit."""
    data, multiples = networks.data, TRIALS[networks.depth]
    widths = [round(multiple * measured["threshold"]) for multiple in multiples]
    found = theory.predict_margin(data.points, data.positive, networks.layers, widths)
    limit = found.limit.value
    row = {key: measured[key] for key in ("data", "depth", "threshold")}
    row |= {"real": data.real, "shaped_the_model": data.name in SHAPING, "limit": f"{limit:.6g}"}
    if networks.depth == 1:
        row["sampled_over_limit"] = round(measured["sampled_limit"] / limit, 4)
    for multiple, margin in zip(multiples, found.margins, strict=True):
        row[f"measured_at_{multiple}"] = round(measured[f"median_at_{multiple}"] / limit, 3)
        row[f"predicted_at_{multiple}"] = margin and round(margin / limit, 3)
    return row


def ratios(table: pd.DataFrame, multiple: float) -> pd.Series:
    """Predicted over measured, for the rows that have a prediction at this multiple."""
    return (table[f"predicted_at_{multiple}"] / table[f"measured_at_{multiple}"]).dropna()


def draw(path: Path, table: pd.DataFrame) -> None:
    """The prediction's error at each multiple of the threshold, with a panel for each depth."""
    with drawing(path, (11, 4.2)) as figure:
        panels = figure.subplots(1, len(TRIALS), sharey=True)
        for axes, (depth, multiples) in zip(panels, TRIALS.items(), strict=True):
            rows = table[table.depth == depth].reset_index()
            axes.axhspan(0.85, 1.15, color="#EEEEEE", zorder=0, label="within 15%")
            axes.axhline(1, color="black", linewidth=0.8)
            for (real, shaped), part in rows.groupby(["real", "shaped_the_model"]):
                found = pd.concat(dict(enumerate(ratios(part, each) for each in multiples)))
                places = [place + 0.6 * (row / len(rows) - 0.5) for place, row in found.index]
                label = f"{'real' if real else 'synthetic'}, "
                label += "shaped the model" if shaped else "fresh"
                style = {"color": COLOURS[int(real)], "mfc": "white" if shaped else None}
                axes.plot(places, found, MARKERS[int(real)], markersize=5, label=label, **style)
            ticks = [f"{each}\n{len(ratios(rows, each))} sets" for each in multiples]
            axes.set_xticks(range(len(multiples)), ticks)
            axes.set(title=f"Depth {depth}", xlabel="width / threshold width")
            axes.set(xlim=(-0.5, len(multiples) - 0.5), ylim=(0.8, 1.2))
        panels[0].set(ylabel="predicted / measured median margin")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)


def summarise(table: pd.DataFrame) -> None:
    """Print the errors that reports/theory/README.md quotes."""
    print(f"the limit: worst error {(table.sampled_over_limit - 1).abs().max():.1%}")
    groups = {"all": table.data, "fresh": FRESH + LAST, "last": LAST}
    for name, members in groups.items():
        sets = table[table.data.isin(members)]
        for depth, rows in sets.groupby("depth"):
            for multiple in TRIALS[depth]:
                errors = (ratios(rows, multiple) - 1).abs()
                print(
                    f"{name}, depth {depth}, {multiple} thresholds: {len(errors)} of {len(rows)} "
                    f"offered, {(errors <= 0.1).sum()} within 10%, {(errors <= 0.15).sum()} within "
                    f"15%; median {errors.median():.1%}, worst {errors.max():.1%}"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="a folder with UCI's files")
    arguments = parser.parse_args()
    folder, sets = arguments.out, {data.name: data for data in data_sets(arguments.data)}
    thresholds = pd.read_csv(folder / "widths.csv", index_col="data").measured50
    cases = [
        Networks(sets[name], depth)
        for names in (SHAPING, FRESH, LAST)
        for depth in TRIALS
        for name in names
    ]
    measured = extend(
        folder / "measured_margins.csv",
        cases,
        lambda networks: measure(networks, int(thresholds[networks.data.name])),
    )
    pairs = zip(cases, measured.to_dict("records"), strict=True)
    table = extend(folder / "margins.csv", pairs, lambda pair: predict(*pair))
    draw(folder / "margins.png", table)
    summarise(table)


if __name__ == "__main__":
    main()
