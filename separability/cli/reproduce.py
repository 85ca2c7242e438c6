"""`separability reproduce`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import JobsOption, JsonFlag
from separability.cli.output import Progress, answer_then_figures, say, say_json, say_table, warn
from separability.cli.status import Status
from separability.support.budget import Budget


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    figure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N",
            help="1 to 10, tied, activations, smooth, gs22, draws, deep, harder, training, hinge, "
            "held-out.",
        ),
    ] = None,
    trials: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="Networks at each point of the study's figures; other experiments scale with it.",
        ),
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
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop after this long; repeat to go on.")
    ] = None,
    as_json: JsonFlag = False,
) -> Status:
    """Repeat the study of Cutuli, Miao and Zhu with exact verdicts, and test its claims.

    `--trials 20` is a quick look. Run the command again to resume a run that was stopped.
    """
    from separability.questions.reproduce import report

    with ExitStack() as while_drawing, answer_then_figures():
        with Progress("Trials") as progress:
            budget = Budget(time_limit, progress.note)
            claims = sep.reproduce(
                out,
                figure or (),
                trials=trials,
                svm=svm,
                gs22=gs22,
                jobs=jobs,
                scheduler=scheduler,
                time_limit=budget,
                progress=progress.update,
            )
        undecided = claims.attrs["undecided"]
        if as_json:
            rows = claims.astype(object).where(claims.notna(), None).to_dict("records")
            say_json({"out": str(out), "undecided": undecided, "claims": rows})
        elif len(claims):
            say(f"{report.headline(list(claims['verdict']))}:")
            say_table(("verdict", "claim"), zip(claims["verdict"], claims["claim"], strict=True))
        # The figures are drawn as this block ends, and take long enough to show their progress.
        budget.listener = while_drawing.enter_context(Progress("Figures")).note
    if not as_json:
        say(report.files_line(out))
    if undecided:
        warn(report.undecided_warning(undecided))
        return Status.UNDECIDED
    return Status.ANSWERED
