"""`separability sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import separability as sep
from separability.cli.networks import GridOptions
from separability.cli.options import JobsOption, JsonFlag
from separability.cli.output import Progress, printed_warnings, say, say_json, say_table, warn
from separability.cli.reading import DataOptions
from separability.cli.status import Status
from separability.support.text import counted

_MOST_ROWS = 40
_MEASURES = (
    *("separable", "undecided", "probability", "ci_low", "ci_high"),
    *("predicted", "accuracy", "margin_median", "svm_probability"),
)
_WIDTHS = ("target", "width", "width_low", "width_high", "predicted_width")


def sweep(
    *,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A data file, or rings, rings:100, spirals, checkerboard, moons, gaussian.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings; flags override them.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Networks a grid point; 100 by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="0 by default.")] = None,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Besides the probability: accuracy, margin, svm, predicted."
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Give the widths for these probabilities, as 0.5,0.95."),
    ] = None,
    random_labels: Annotated[
        bool, typer.Option("--random-labels", help="Draw the labels afresh in each trial.")
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="For one trial's widths; the rest are undecided."),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonFlag = False,
    grid: GridOptions,
    data: DataOptions,
) -> Status:
    """Measure how often random networks make the data separable, over a grid.

    Every verdict is proved. Repeat the command to resume a run that was stopped, or to add trials.
    """
    with Progress("Trials") as progress, printed_warnings():
        result = sep.sweep(
            file,
            spec=spec,
            out=out,
            trials=trials,
            seed=seed,
            metrics=metrics,
            target=target,
            random_labels=random_labels or None,
            time_limit=time_limit,
            jobs=jobs,
            progress=progress.update,
            **asdict(grid) | data.keywords(),
        )
    facts = result.to_json()
    if as_json:
        say_json({"file": file} | facts)
    else:
        rows, widths = facts["summary"], facts.get("widths")
        for note in result.notes:
            say(note)
        say(f"{counted(len(rows), 'grid point')}, {counted(rows[0]['trials'], 'trial')} each")
        _say_rows(rows, [*result.varying, *(name for name in _MEASURES if name in rows[0])])
        if widths:
            say("The width for each target, with its 95% interval (a dash is beyond the grid):")
            names = [name for name in result.varying if name != "width"]
            _say_rows(widths, [*names, *(name for name in _WIDTHS if name in widths[0])])
        tables = "summary.csv, trials.csv" + ", widths.csv" * bool(widths)
        say(f"Wrote {tables}, figure.png (also .pdf, .svg) and index.html in {out}")
    if result.undecided:
        number = counted(result.undecided, "network")
        remedy = "raise --time-limit in a new folder, or replay a row for its reason"
        warn(f"{number} stayed undecided; {remedy}")
    return Status.UNDECIDED if result.undecided else Status.ANSWERED


def _say_rows(rows: list[dict[str, Any]], names: list[str]) -> None:
    shown = rows
    if len(rows) > _MOST_ROWS:
        shown = [rows[round(k * (len(rows) - 1) / 24)] for k in range(25)]
    say_table(names, ([_text(row[name]) for name in names] for row in shown))
    if shown is not rows:
        say(f"  ({len(shown)} of {len(rows):,} rows)")


def _text(value: object) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
