"""`separability reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from separability.cli.options import JobsOption, JsonFlag
from separability.cli.output import say, say_json, say_table, warn
from separability.cli.progress import Progress
from separability.cli.status import Status
from separability.support.text import counted


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    figure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N",
            help="Only these: 1 to 10, tied, activations, gs22, draws, deep, harder, training.",
        ),
    ] = None,
    trials: Annotated[
        int, typer.Option(metavar="N", help="For the study's figures; the others scale with it.")
    ] = 1000,
    svm: Annotated[bool, typer.Option(help="Run the study's SVM beside the exact test.")] = True,
    gs22: Annotated[
        Path | None,
        typer.Option("--gs22", metavar="DIR", help="A folder with check20.csv and check21.csv."),
    ] = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the trials.")
    ] = None,
    as_json: JsonFlag = False,
) -> Status:
    """Redo the study of Cutuli, Miao and Zhu with exact verdicts, and test its claims.

    `--trials 20` is a quick look. Repeat the command to resume a run that was stopped.
    """
    from separability.studies.reproduce.experiments import WITHOUT_SKLEARN, has_sklearn
    from separability.studies.reproduce.report import tally
    from separability.studies.reproduce.run import run_study
    from separability.studies.sweep.run import PAGE

    if not has_sklearn():
        warn(WITHOUT_SKLEARN)
    with Progress("Trials") as progress:
        tables = run_study(
            out,
            figure or (),
            trials,
            svm=svm,
            gs22=gs22,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress.update,
            note=progress.note,
        )
    claims, undecided = tables["claims"], sum(row["undecided"] for row in tables["cost"])
    if as_json:
        say_json({"out": str(out), "undecided": undecided, "claims": claims})
    else:
        if claims:
            say(f"Of {counted(len(claims), 'claim')} tested, {tally(claims)}:")
            say_table(("verdict", "claim"), ((row["verdict"], row["claim"]) for row in claims))
        say(f"Wrote the figures and their tables; open {out / PAGE}")
    if undecided:
        warn(f"{counted(undecided, 'network')} stayed undecided")
    return Status.UNDECIDED if undecided else Status.ANSWERED
