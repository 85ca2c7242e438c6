"""`separability replay`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import complain, say, say_json
from separability.cli.progress import Progress
from separability.cli.status import Status
from separability.support.budget import Budget


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a sweep.")],
    row: Annotated[int, typer.Argument(metavar="ROW", help="From trials.csv's column `row`.")],
    certificate: Annotated[
        Path | None, typer.Option(metavar="OUT", help="DIR/row-ROW.json by default.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="The sweep's data file, if it has moved.")
    ] = None,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Turn one row of a sweep's trials.csv into a certificate.

    Built-in data and random labels are written beside it, so that `check` has a file to read.
    """
    from separability.api.sweep import replay_row

    target = certificate or folder / f"row-{row}.json"
    with Progress("Replaying") as progress:
        result = replay_row(folder, row, target, data, Budget(time_limit, progress.note))
    job, trial = result.trial.job, result.trial
    if as_json:
        facts = {"row": row, "verdict": result.verdict, "recorded": result.recorded}
        say_json(facts | {"certificate": str(target), "data": str(result.data)})
    else:
        widths = " -> ".join(map(str, job.curve.shape(trial.width)))
        say(f"{result.verdict}: trial {trial.trial} on {job.source.name}, widths {widths}")
        say(f"Check it with: separability check {shlex.join([str(target), str(result.data)])}")
    if result.recorded not in (result.verdict, "undecided", None):
        complain(f"but trials.csv says {result.recorded}; repeat the sweep to restore that file")
        return Status.REFUTED
    return Status.ANSWERED
