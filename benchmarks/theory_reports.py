"""Write reports/theory: every bound beside experiment, and how each grows with d, δ/R and N.

    python -m benchmarks.theory_reports reports/theory

The iris data comes with scikit-learn.
"""

import argparse
import csv
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_iris

import separability as sep
from separability.studies.bounds.ladder import KNEE, WidthAxis
from separability.studies.bounds.result import OUTPUTS
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import write_csv

COLUMNS = ("series", "value", "bound", "kind", "log10_width", "width", "applies", "note")
GROWTH = {"trials": 100, "effort": 0.2, "jobs": 1}
RING_TRIALS = {2: 1000, 10: 300, 100: 300}
RATIOS = (3, 4, 5, 7)
COUNTS = {2: (30, 90, 900), 100: (30, 90, 180)}
PANELS = {
    "dimension": ("rings, N = 300", "d"),
    "gap": ("thin rings, d = 2, N = 150", "R/δ"),
    "points in 2-D": ("rings, d = 2", "N"),
    "points in 100-D": ("rings, d = 100", "N"),
}
# The colour and marker of each line. GS22's are dashed.
DRAWN = {
    "q": 0,
    "p/10": 5,
    "p": 7,
    "p*": 4,
    "union": 3,
    "branching": 1,
    "rank": 0,
    "patterns": 2,
    "measured": 6,
}


def thin_rings(ratio: int) -> tuple[np.ndarray, np.ndarray]:
    """Three circles with the same 50 random angles, so that δ = R/ratio."""
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 50)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.vstack([(ratio - step) * circle for step in range(3)])
    return points, np.repeat([1, -1, 1], 50)


def keep(comparison: Any, folder: Path) -> None:
    """Save its tables and figure, over those of an earlier run."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        comparison.save(scratch)
        for name in OUTPUTS:
            shutil.copyfile(Path(scratch, name), folder / name)


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def series(out: Path) -> Iterator[tuple[str, int, list[dict[str, Any]]]]:
    """The widths at each point of each series. Those for N = 300 come from the folders."""
    for dimension in RING_TRIALS:
        rows = read_rows(out / f"rings-{dimension}" / "bounds.csv")
        yield "dimension", dimension, rows
        if dimension in COUNTS:
            yield f"points in {dimension}-D", 300, rows
    for ratio in RATIOS:
        yield "gap", ratio, sep.compare_bounds(*thin_rings(ratio), **GROWTH).to_json()["bounds"]
    for dimension, counts in COUNTS.items():
        for count in counts:
            found = sep.compare_bounds(f"rings:{dimension},points={count}", **GROWTH)
            yield f"points in {dimension}-D", count, found.to_json()["bounds"]


def iris(out: Path) -> None:
    """Versicolor against virginica, which no hyperplane separates."""
    data = load_iris()
    with tempfile.TemporaryDirectory() as scratch:
        # As text, so that the measurements are the decimals and not their nearest doubles.
        columns = [*data.feature_names, "species"]
        rows = [
            dict(zip(columns, [*values, data.target_names[target]], strict=True))
            for values, target in zip(data.data.tolist(), data.target, strict=True)
        ]
        write_csv(path := Path(scratch, "iris.csv"), columns, rows)
        found = sep.compare_bounds(
            path, positive="virginica", negative="versicolor", trials=1000, jobs=1
        )
    keep(found, out / "iris")


def draw_growth(out: Path) -> None:
    rows = [row for row in read_rows(out / "growth.csv") if row["log10_width"]]
    axis = WidthAxis(max(float(row["log10_width"]) for row in rows))
    with drawing(out / "growth.png", (12, 7.5)) as figure:
        panels = figure.subplots(1, len(PANELS), sharey=True)
        for axes, (name, (title, label)) in zip(panels, PANELS.items(), strict=True):
            own = sorted((r for r in rows if r["series"] == name), key=lambda r: int(r["value"]))
            for bound, style in DRAWN.items():
                line = [row for row in own if row["bound"] == bound]
                axes.plot(
                    [int(row["value"]) for row in line],
                    [axis.place(float(row["log10_width"])) for row in line],
                    marker=MARKERS[style],
                    color=COLOURS[style],
                    linestyle="--" if bound in ("q", "p/10", "p") else "-",
                    linewidth=2.5 if bound == "measured" else 1.2,
                    label=bound + " (illustrative)" * (bound == "q"),
                )
            values = sorted({int(row["value"]) for row in own})
            axes.set(title=title, xlabel=label, xscale="log")
            axes.set_xticks(values, map(str, values))
            axes.minorticks_off()
            axes.axhspan(KNEE, axis.place(axis.largest) + 0.5, color="#F4F4F4", zorder=0)
        panels[0].set_yticks(*axis.ticks())
        panels[0].set_ylim(0, axis.place(axis.largest) + 0.5)
        panels[0].set_ylabel("width for 95% separation (doubly logarithmic where shaded)")
        figure.suptitle(
            "How each bound grows. Dashed: GS22's, whose hypotheses these networks miss"
        )
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", choices=("folders", "growth"), help="growth reads the folders")
    arguments = parser.parse_args()
    out = arguments.out
    if arguments.only != "growth":
        iris(out)
        for dimension, trials in RING_TRIALS.items():
            found = sep.compare_bounds(f"rings:{dimension}", trials=trials, jobs=1)
            keep(found, out / f"rings-{dimension}")
    if arguments.only != "folders":
        rows = []
        for name, value, bounds in series(out):
            print(name, value, flush=True)
            rows += [{"series": name, "value": value} | row for row in bounds]
        write_csv(out / "growth.csv", COLUMNS, rows)
        draw_growth(out)


if __name__ == "__main__":
    main()
