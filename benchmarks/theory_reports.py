"""Write reports/theory: every bound beside experiment, and how each grows with d, δ/R and N.

    python benchmarks/theory_reports.py reports/theory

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
from separability.figures import COLOURS, MARKERS, drawing
from separability.files import write_csv
from separability.studies.comparison.ladder import KNEE, WidthAxis
from separability.studies.comparison.result import OUTPUTS

COLUMNS = ("series", "value", "bound", "kind", "log10_width", "width", "applies", "note")
GROWTH = {"trials": 100, "effort": 0.2, "jobs": 1}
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


def comparisons(out: Path) -> Iterator[tuple[str, int, Any]]:
    """Each point of each series. Those that get a folder of their own are saved on the way."""
    for dimension, trials in ((2, 1000), (10, 300), (100, 300)):
        found = sep.compare_bounds(f"rings:{dimension}", trials=trials, jobs=1)
        keep(found, out / f"rings-{dimension}")
        yield "dimension", dimension, found
        if dimension != 10:
            yield f"points in {dimension}-D", 300, found
    for ratio in (3, 5, 7, 10):
        yield "gap", ratio, sep.compare_bounds(*thin_rings(ratio), **GROWTH)
    for dimension, counts in ((2, (30, 90, 900)), (100, (30, 90, 180))):
        for count in counts:
            found = sep.compare_bounds(f"rings:{dimension},points={count}", **GROWTH)
            yield f"points in {dimension}-D", count, found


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
    with (out / "growth.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["log10_width"]]
    axis = WidthAxis(max(float(row["log10_width"]) for row in rows))
    with drawing(out / "growth.png", (12, 7.5)) as figure:
        panels = figure.subplots(1, len(PANELS), sharey=True)
        for axes, (series, (title, label)) in zip(panels, PANELS.items(), strict=True):
            own = sorted((r for r in rows if r["series"] == series), key=lambda r: int(r["value"]))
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
    out = parser.parse_args().out
    iris(out)
    rows = []
    for series, value, found in comparisons(out):
        print(series, value, found, flush=True)
        rows += [{"series": series, "value": value} | row for row in found.to_json()["bounds"]]
    write_csv(out / "growth.csv", COLUMNS, rows)
    draw_growth(out)


if __name__ == "__main__":
    main()
