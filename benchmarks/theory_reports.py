"""Write reports/theory: the predicted width and the bounds beside the measured width.

    python -m benchmarks.theory_reports reports/theory --data FOLDER

Rows that the folder's tables already hold are kept, so a run resumes. Delete them to start afresh.
"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import separability as sep
import theory
from benchmarks.theory_sets import DataSet, data_sets
from separability.features.networks.distribution import NetworkDistribution
from separability.questions.sweep.predicted import random_layers
from separability.questions.synthetic import built_in
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import write_text

STUDY = Path(__file__).parents[1] / "reports/study/widths.csv"
EXPERIMENTS = ("figure04", "figure05", "figure08", "figure09", "figure10", "activations-100d")
NETWORK = ["data", "depth", "bias", "activation", "leak"]
FULL_EFFORT = (*(f"rings:{d}" for d in (2, 5, 7, 9, 10, 30, 100)), "spirals", "iris")
LOW_EFFORT = 0.15
SUFFICIENT = ("union", "branching", "peeling", "rank", "patterns")


def compare(data: DataSet) -> dict[str, Any]:
    """One row of widths.csv. The prediction always has its default effort."""
    effort = 1 if data.name in FULL_EFFORT else LOW_EFFORT
    trials = 1000 if data.points.shape[1] < 5 and len(data.points) <= 300 else 400
    found = sep.compare_bounds(data.points, data.positive, trials=trials, effort=effort, jobs=1)
    question, widths = found.question, found.widths
    prediction = found.prediction
    if effort != 1:
        prediction = theory.predict_width(question.data.unit, data.positive, [question.layer])
    low, high = (widths[f"measured {end} limit"].log10_width for end in ("lower", "upper"))
    applying = [width for width in widths.values() if width.applies]
    return {
        "data": data.name,
        "rows": len(data.points),
        "columns": data.points.shape[1],
        "real": data.real,
        "shaped_the_model": data.shaped,
        "linearly_separable": sep.verify(data.points, data.positive).verdict == "separable",
        "trials": trials,
        "effort": effort,
        "measured50": widths["measured median"].neurons,
        "predicted50": prediction.width(0.5),
        "measured95": widths["measured"].neurons,
        "measured95_low": widths["measured lower limit"].neurons,
        "measured95_high": widths["measured upper limit"].neurons,
        "predicted95": prediction.width(0.95),
        "necessary": widths["unsplit overlap"].neurons,
        "sufficient": found.tightest.neurons,
        **{name: widths[name].neurons for name in SUFFICIENT},
        **{f"log10_{name}": round(widths[name].log10_width, 1) for name in ("p*", "p/10", "q")},
        "bounds_contradicted": sum(
            w.log10_width > high if w.kind == "necessary" else w.log10_width < low
            for w in applying
            if w.kind in ("necessary", "sufficient", "gs22")
        ),
    }


def networks() -> Iterable[dict[str, Any]]:
    """The study's measured widths, and then leaky layers in depth, which are measured here."""
    study = pd.read_csv(STUDY)
    study = study[study.experiment.isin(EXPERIMENTS) & (study.test == "exact")]
    study = study[study.leak.isin([0, 0.3]) & (study.bias != "zero")].drop_duplicates(NETWORK)
    yield from study[[*NETWORK, "width50", "width95"]].to_dict("records")
    for data in ("rings", "rings:100"):
        for depth in (2, 3):
            yield dict(zip(NETWORK, (data, depth, "symmetric", "leaky", 0.3), strict=True))


def measure(network: dict[str, Any]) -> dict[str, float]:
    """The 50% and 95% widths of a sweep of 200 trials, by interpolation."""
    widths = range(15, 49, 3) if network["data"] == "rings" else range(105, 162, 7)
    settings = {key: network[key] for key in NETWORK[1:]}
    summary = sep.sweep(network["data"], width=list(widths), trials=200, jobs=1, **settings).summary
    shares = np.maximum.accumulate(summary.separable / 200)
    return {f"width{p}": round(np.interp(p / 100, shares, summary.width), 1) for p in (50, 95)}


def predict(network: dict[str, Any]) -> dict[str, Any]:
    """One row of networks.csv."""
    points, signs = built_in(network["data"])
    options = {key: network[key] for key in ("bias", "activation", "leak")}
    layers = random_layers(NetworkDistribution(1.0, 1.0, **options), network["depth"])
    found = theory.predict_width(points / np.linalg.norm(points, axis=1).max(), signs, layers)
    measured = network if "width50" in network else measure(network)
    row = {key: network[key] for key in NETWORK}
    for p in (50, 95):
        row |= {f"measured{p}": measured[f"width{p}"], f"predicted{p}": found.width(p / 100)}
    if found.reason is None:
        row["face_dimension"] = round(found.needed.mean() - 0.5, 1)
        row["useful_share"] = round(found.useful.mean(), 2)
    return row


def extend(path: Path, items: Iterable[Any], work: Callable[[Any], dict[str, Any]]) -> pd.DataFrame:
    """Add a row for each item that the table lacks, saving after each."""
    rows = pd.read_csv(path, dtype=str).to_dict("records") if path.exists() else []
    for item in list(items)[len(rows) :]:
        rows.append(work(item))
        write_text(path, pd.DataFrame(rows, dtype=object).to_csv(index=False))
        print(*rows[-1].values(), flush=True)
    return pd.read_csv(path)


def draw(path: Path, table: pd.DataFrame) -> None:
    """The prediction's error, and the sandwich, against the measured width."""
    with drawing(path, (11, 4.6)) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        left.axhspan(0.85, 1.15, color="#EEEEEE", zorder=0, label="within 15%")
        for (real, shaped), part in table.groupby(["real", "shaped_the_model"]):
            label = (
                f"{'real' if real else 'synthetic'}, {'shaped the model' if shaped else 'fresh'}"
            )
            style = {"color": COLOURS[int(real)], "mfc": "white" if shaped else None}
            ratio = part.predicted95 / part.measured95
            left.plot(part.measured95, ratio, MARKERS[int(real)], label=label, **style)
        for style, name, marker in (3, "sufficient", "v"), (2, "necessary", "^"):
            ratio = table[name] / table.measured95
            right.plot(table.measured95, ratio, marker, color=COLOURS[style], label=name)
        left.set(title="The prediction", ylabel="predicted / measured", ylim=(0.6, 1.4))
        beyond = (table.sufficient > 100 * table.measured95).sum()
        right.set(title=f"The proved bounds ({beyond} lie above 100)", ylabel="bound / measured")
        right.set(yscale="log", ylim=(0.01, 100))
        right.yaxis.set_major_formatter("{x:g}")
        for axes in (left, right):
            axes.axhline(1, color="black", linewidth=0.8)
            axes.set(xscale="log", xlabel="measured width for 95% separation")
            axes.set_xticks(ticks := [20, 50, 100, 200], map(str, ticks))
            axes.minorticks_off()
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--data", type=Path, help="a folder with UCI's files; else they are skipped"
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    extend(arguments.out / "networks.csv", networks(), predict)
    table = extend(arguments.out / "widths.csv", data_sets(arguments.data), compare)
    draw(arguments.out / "widths.png", table)
    if not (curve := arguments.out / "rings.png").exists():
        sep.compare_bounds("rings", trials=1000).save_plot(curve)
    errors = (table.predicted95 / table.measured95 - 1).abs()
    for name, part in [("all", errors), *errors.groupby(table.shaped_the_model)]:
        print(
            f"{name}: {(part <= 0.15).sum()} of {len(part)} within 15%; median {part.median():.1%}"
        )


if __name__ == "__main__":
    main()
