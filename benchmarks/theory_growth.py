"""Write growth.csv of reports/theory: how the widths and GS22's bounds grow with N, d and 1/δ.

    python -m benchmarks.theory_growth reports/theory

The measured network is the one that GS22's bound p is about: its weights are uniform on the unit
sphere, and λ = R = 1. Rows that the table already holds are kept, so a run resumes.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import theory
from benchmarks.theory_reports import extend
from separability.features.networks.distribution import NetworkDistribution
from separability.points import ArrayPoints
from separability.points.base import as_signs
from separability.questions.intervals import quantile, quantile_interval
from separability.questions.minimal_widths import minimal_widths
from separability.questions.sweep.predicted import random_layers
from separability.support.figures import COLOURS, MARKERS, drawing

NETWORK = NetworkDistribution(1.0, 1.0, weights="sphere")
MAX_WIDTH = 20_000
AXES = {
    "rows": "number of points N  (δ = 1/4)",
    "columns": "dimension d  (δ = 1/4)",
    "inverse_gap": "1/δ  (N = 200, d = 2)",
}


class Case(NamedTuple):
    """One data set. `varied` names the field that changes along its `curve`."""

    varied: str
    curve: str
    rows: int
    columns: int
    inverse_gap: int


def cases() -> Iterator[Case]:
    for columns in (2, 10):
        for rows in (20, 50, 100, 200, 500, 1000):
            yield Case("rows", f"d = {columns}", rows, columns, 4)
    for rows in (50, 200):
        for columns in (2, 3, 5, 10, 30, 100):
            yield Case("columns", f"N = {rows}", rows, columns, 4)
    for curve in ("close everywhere", "close in one place"):
        for inverse_gap in (8, 16, 32, 64, 128):
            yield Case("inverse_gap", curve, 200, 2, inverse_gap)


def spheres(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Positive points on the unit sphere, each with a negative one on its ray, so that R = 1.

    The negative points have the norm 1 - δ. Where the classes are close in one place they have the
    norm ½, but for one ray that has three points δ apart, with alternating signs.
    """
    gap, half = 1 / case.inverse_gap, case.rows // 2
    outer = np.random.default_rng(0).standard_normal((half, case.columns))
    outer /= np.linalg.norm(outer, axis=1, keepdims=True)
    inner = (1 - gap) * outer
    if case.curve == "close in one place":
        inner = outer / 2
        # On an axis the three points are exactly on a line, which rounding would spoil elsewhere.
        outer[0], inner[0], outer[1] = (1, 0), (1 - gap, 0), (1 - 2 * gap, 0)
    return np.vstack([outer, inner]), as_signs(np.arange(case.rows) < half)


def compare(case: Case) -> dict[str, Any]:
    """One row of growth.csv. Every trial's minimal width is proved."""
    points, signs = spheres(case)
    prediction = theory.predict_width(points, signs, random_layers(NETWORK, 1))
    trials, near = 200 if case.rows <= 200 else 100, prediction.width(0.5)
    found = minimal_widths(
        ArrayPoints(points), signs, NETWORK, MAX_WIDTH, trials, jobs=1, near=near
    )
    widths = [each.separable_from or np.inf for each in found]
    low, high = quantile_interval(widths, 0.95, 0.1)
    question = theory.Question(theory.Dataset(points, signs), effort=0.2)
    k = theory.projection_dimension(question.data, theory.gaussian_width(question).value)
    guarantees = theory.sphere_guarantee(question), theory.dimension_free_guarantee(question, k)
    return case._asdict() | {
        "trials": trials,
        "measured95": int(quantile(widths, 0.95)),
        "measured95_low": int(low),
        "measured95_high": int(high),
        "predicted95": prediction.width(0.95),
        **{
            f"log10_{each.name}": f"{theory.gs22_width(question, each).log10_width:.5g}"
            for each in guarantees
        },
    }


def draw(path: Path, table: pd.DataFrame) -> None:
    """A column for each quantity that is varied, and a row for the widths, for p and for q."""
    with drawing(path, (11, 8.5)) as figure:
        panels = figure.subplots(3, 3, sharex="col", height_ratios=(1.6, 1, 1))
        for (top, middle, bottom), (varied, label) in zip(panels.T, AXES.items(), strict=True):
            curves = table[table.varied == varied].groupby("curve", sort=False)
            for style, (name, rows) in enumerate(curves):
                x, colour, marker = rows[varied], COLOURS[style], MARKERS[style]
                low, high = rows.measured95_low, rows.measured95_high
                top.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
                top.plot(x, rows.measured95, marker, color=colour, label=f"{name}: measured")
                top.plot(x, rows.predicted95, color=colour, label=f"{name}: predicted")
                for axes, bound in (middle, rows.log10_p), (bottom, rows.log10_q):
                    axes.plot(x, bound, marker=marker, color=colour, fillstyle="none")
            top.set(xscale="log", yscale="log", ylim=(8, 5000))
            top.legend(loc="upper left", fontsize=9)
            middle.set(ylim=(0, None))
            bottom.set(xlabel=label, yscale="log", ylim=(1e5, 1e15))
            for axis in top.yaxis, bottom.xaxis:
                axis.set_major_formatter("{x:,.0f}")
            bottom.set_xticks(x)
            bottom.minorticks_off()
        labels = "width for 95% separation", "log₁₀ of GS22's width by p", "log₁₀ of its width by q"
        for axes, label in zip(panels[:, 0], labels, strict=True):
            axes.set(ylabel=label)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out
    draw(folder / "growth.png", extend(folder / "growth.csv", cases(), compare))


if __name__ == "__main__":
    main()
