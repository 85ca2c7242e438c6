"""`separability replay`."""

from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import Progress, complain, printed_warnings, say, say_json
from separability.cli.status import Status
from separability.support.budget import Budget


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a sweep.")],
    row: Annotated[
        int, typer.Argument(metavar="ROW", help="A number in trials.csv's column `row`.")
    ],
    certificate: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Where to save it; DIR/row-ROW.json by default."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="The sweep's data file, if it has moved.")
    ] = None,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Turn one row of a sweep's trials.csv into a certificate.

    Built-in data and random labels are written beside the certificate, for `check` to read.
    """
    from separability.questions.sweep import report

    with Progress("Replaying") as progress, printed_warnings():
        budget = Budget(time_limit, progress.note)
        result = sep.replay(folder, row, certificate=certificate, data=data, time_limit=budget)
    if as_json:
        say_json(result.to_json())
    else:
        widths = result.network.widths
        say(report.replay_headline(result.verdict, result.trial, result.data_name, widths))
        say(report.check_line(result.certificate, result.data))
    if contradiction := report.contradiction(result.verdict, result.recorded):
        complain(contradiction)
        return Status.REFUTED
    return Status.ANSWERED
