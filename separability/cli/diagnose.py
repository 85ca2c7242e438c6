"""The options of `diagnose`, and its loop over the files."""

from typing import Annotated, Any

import typer

from separability.budget import Budget, LimitReached
from separability.cli.options import JsonFlag
from separability.cli.output import complain, say, say_facts, say_json
from separability.cli.progress import Progress
from separability.cli.reading import DataOptions
from separability.cli.status import FAILURES, Status, explain
from separability.cli.verify.targets import OutputOptions
from separability.files import write_csv

_WORST_FIRST = (Status.BAD_INPUT, Status.UNDECIDED, Status.ANSWERED)


def _output(text: str) -> Any:
    return typer.Option(metavar="OUT", help=text, rich_help_panel="Files to write")


def diagnose(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Any file that `verify` reads.")
    ],
    data: DataOptions,
    intercept: Annotated[
        bool, typer.Option("--intercept/--no-intercept", help="Whether the model has one.")
    ] = True,
    as_json: JsonFlag = False,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Stop solving after this long. The search for the fewest rows then uses the time "
            "that is left, not 3 s.",
        ),
    ] = None,
    certificate: Annotated[
        str | None, _output("The proof, for `check`. With several FILEs, name a folder.")
    ] = None,
    csv: Annotated[str | None, _output("A report, with a row for each finding.")] = None,
) -> Status:
    """Find complete, quasi-complete or no separation of two classes, and what causes it.

    Shows the rows that a logistic regression predicts perfectly and the coefficients that run to
    infinity; the fewest rows that keep the classes from separating; and the columns that leak the
    label. A text column is coded against its first level.
    """
    from separability.api.diagnose import Diagnosis
    from separability.cli import findings

    Budget(time_limit)  # refuses a bad limit before any file is read
    data.read_options()
    planned = OutputOptions(certificate=certificate, csv=csv).plan(files, [data.labels])
    statuses, report = {Status.ANSWERED}, []
    for position, (file, targets) in enumerate(zip(files, planned, strict=True)):
        if position and not as_json:
            say()
        try:
            table = data.read(file, reference_levels=True)
            question = table.two_classes(data.positive, data.negative)
            with Progress("diagnosing") as progress:
                budget = Budget(time_limit, progress.note)
                found = Diagnosis(question, intercept, budget)
        except FAILURES as error:
            if len(files) == 1:
                raise
            status, message = explain(error)
            statuses.add(status)
            complain(message if file in message else f"{file}: {message}")
            report.append({"file": file, "finding": "error", "value": str(error)})
            if as_json:
                say_json({"file": file, "separation": None, "error": str(error)})
            continue
        if as_json:
            say_json(findings.json_object(file, found, question.table))
        else:
            findings.say_diagnosis(file, found, question)
        if csv is not None:
            report += findings.report_rows(file, found, question.table)
        if found.reason is not None:
            statuses.add(Status.UNDECIDED)
        if targets.certificate is not None:
            try:
                with Progress("writing the certificate"):
                    found.certificate(budget.remaining).save(targets.certificate)
            except FAILURES as error:
                statuses.add(explain(error)[0])
                late = isinstance(error, LimitReached) and not budget.remaining
                cause = "the time limit ran out; raise it to go on" if late else error
                complain(f"not written: {targets.certificate}, since {cause}")
            else:
                if not as_json:
                    say_facts({"Written": str(targets.certificate)})
    if csv is not None:
        write_csv(csv, findings.REPORT_COLUMNS, report)
    return min(statuses, key=_WORST_FIRST.index)
