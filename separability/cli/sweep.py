"""`separability sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import DataOptions, GridOptions, JobsOption, JsonFlag, StandardizeFlag
from separability.cli.output import (
    Progress,
    answer_then_figures,
    say,
    say_json,
    say_table,
    warn,
)
from separability.cli.status import Status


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
        Path | None,
        typer.Option(metavar="FILE.toml", help="A file of settings; flags override it."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Networks at each grid point; 100 by default.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Fixes every network; 0 by default.")
    ] = None,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="What to measure besides the probability: accuracy, margin, svm, predicted, "
            "hinge_loss, held_out.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Give the widths for these probabilities, as 0.5,0.95."),
    ] = None,
    random_labels: Annotated[
        bool, typer.Option("--random-labels", help="Draw the labels afresh in each trial.")
    ] = False,
    groups: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN_OR_FILE", help="For held_out: rows of one group are held out together."
        ),
    ] = None,
    folds: Annotated[
        str | None,
        typer.Option(
            metavar="N_OR_FILE",
            help="For held_out: the number of folds, 5 by default, or a fold for each row.",
        ),
    ] = None,
    standardize: StandardizeFlag = False,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="For all widths of one trial; those left are undecided."
        ),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonFlag = False,
    grid: GridOptions,
    data: DataOptions,
) -> Status:
    """Measure how often random networks make the data separable, over a grid.

    Every verdict is proved. Repeat the command to resume a run that was stopped, or to add trials.
    """
    from separability.questions.sweep import report

    with answer_then_figures():
        with Progress("Trials") as progress:
            result = sep.sweep(
                file,
                spec=spec,
                out=out,
                trials=trials,
                seed=seed,
                metrics=metrics,
                target=target,
                random_labels=random_labels or None,
                groups=groups,
                folds=folds,
                standardize=standardize or None,
                time_limit=time_limit,
                jobs=jobs,
                progress=progress.update,
                **asdict(grid) | data.keywords(),
            )
        facts = result.to_json()
        if as_json:
            say_json({"file": file} | facts)
        else:
            for part in (*result.notes, *report.answer(facts["summary"], facts.get("widths", []))):
                if isinstance(part, str):
                    say(part)
                else:
                    say_table(part.header, part.cells)
    if not as_json:
        say(report.files_line(out, has_widths="widths" in facts))
    if result.undecided:
        warn(report.undecided_warning(result.undecided))
        return Status.UNDECIDED
    return Status.ANSWERED
