"""`separability sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from separability.cli.networks import GridOptions
from separability.cli.options import JobsOption, JsonFlag
from separability.cli.output import say, say_json, say_table, warn
from separability.cli.progress import Progress
from separability.cli.reading import DataOptions
from separability.cli.status import Status
from separability.support.text import counted
from separability.tables.options import DEFAULTS

_MOST_ROWS = 40


def sweep(
    *,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A data file, or rings, rings:100, spirals, checkerboard, gaussian.",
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
        typer.Option(metavar="LIST", help="Besides the probability: accuracy, margin, svm."),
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

    Every verdict is proved. Repeat the command to resume a run that was stopped.
    """
    from separability.studies.sweep.plan import make_plan
    from separability.studies.sweep.run import (
        FIGURE,
        PAGE,
        SUMMARY,
        TRIALS,
        run_sweep,
        write_report,
    )
    from separability.studies.sweep.spec import make_spec

    settings = asdict(grid) | _reading(data)
    settings |= {"data": file, "trials": trials, "seed": seed, "metrics": metrics}
    settings |= {"random_labels": random_labels or None, "time_limit": time_limit}
    with Progress("Reading"):
        plan = make_plan(make_spec(spec, settings))
    for source in plan.sources.values():
        for warning in source.warnings:
            warn(warning)
    with Progress("Trials") as progress:
        rows = run_sweep(plan, out, jobs, data.scheduler, progress.update)
        write_report(plan, out, rows)
    undecided = sum(row["undecided"] for row in rows)
    if as_json:
        say_json({"file": file, "out": str(out), "undecided": undecided, "summary": rows})
    else:
        for source in plan.sources.values():
            height, columns = source.points.shape
            shape = f"{counted(height, 'row')} x {counted(columns, 'column')}"
            say(
                f"{source.name}: {'; '.join([shape, f'radius {source.radius:.6g}', *source.notes])}"
            )
        say(f"{counted(len(rows), 'grid point')}, {counted(plan.spec.trials, 'trial')} each")
        _say_summary(rows)
        say(f"Wrote {SUMMARY}, {TRIALS}, {FIGURE} and {PAGE} in {out}")
    if undecided:
        warn(
            f"{counted(undecided, 'network')} stayed undecided; raise --time-limit in a new folder"
        )
    return Status.UNDECIDED if undecided else Status.ANSWERED


def _reading(data: DataOptions) -> dict[str, Any]:
    """The reading flags that were given, as keys of a spec."""
    given = {"positive": data.positive, "negative": data.negative} | data.keywords()
    given.pop("scheduler", None)
    return {name: value for name, value in given.items() if value != getattr(DEFAULTS, name, None)}


def _say_summary(rows: list[dict[str, Any]]) -> None:
    from separability.studies.sweep.plots import varying_parameters

    extra = [name for name in ("accuracy", "margin_median", "svm_probability") if name in rows[0]]
    names = [*varying_parameters(rows), "separable", "undecided", "probability"]
    names += ["ci_low", "ci_high", *extra]
    shown = rows
    if len(rows) > _MOST_ROWS:
        shown = [rows[round(k * (len(rows) - 1) / 24)] for k in range(25)]
    say_table(names, ([_text(row[name]) for name in names] for row in shown))
    if shown is not rows:
        say(f"  ({len(shown)} of {len(rows):,} rows)")


def _text(value: object) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
