"""The options of `diagnose`, and its loop over the files."""

from typing import Annotated

import typer

from separability.cli.batch import each_file, not_written, worst
from separability.cli.clock import Clock
from separability.cli.options import JsonFlag
from separability.cli.output import say_facts, say_json
from separability.cli.progress import Progress
from separability.cli.reading import DataOptions
from separability.cli.status import FAILURES, Status
from separability.cli.targets import OutputOptions, Targets, output_option
from separability.support.files import write_csv

_JSON_KEYS = ("separation", "separated_rows", "coefficients", "intercept")


def diagnose(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Any file that `verify` reads.")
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
            help="Stop after this long. The search for the fewest rows then uses the time "
            "that is left, not 3 s.",
        ),
    ] = None,
    certificate: Annotated[
        str | None, output_option("The proof, for `check`. With several FILEs, name a folder.")
    ] = None,
    csv: Annotated[str | None, output_option("A report, with a row for each finding.")] = None,
) -> Status:
    """Find complete, quasi-complete or no separation of two classes, and what causes it.

    Shows the rows that a logistic regression predicts perfectly and the coefficients that run to
    infinity; the fewest rows that keep the classes from separating; and the columns that leak the
    label. A text column is coded against its first level.
    """
    clock = Clock(time_limit, len(files))
    from separability.api.diagnose import Diagnosis
    from separability.cli import findings

    data.read_options()
    planned = OutputOptions(certificate=certificate, csv=csv).plan(files, [data.labels])
    report: list[dict[str, object]] = []

    def work(file: str, targets: Targets) -> Status:
        share = clock.next_share()
        with clock.enforced():
            table = data.read(file, reference_levels=True)
        question = table.two_classes(data.positive, data.negative)
        with Progress("diagnosing") as progress:
            found = Diagnosis(question, intercept, clock.solving(progress.note), share)
        if as_json:
            say_json(findings.json_object(file, found, question.table))
        else:
            findings.say_diagnosis(file, found, question)
        if csv is not None:
            report.extend(findings.report_rows(file, found, question.table))
        status = Status.ANSWERED if found.reason is None else Status.UNDECIDED
        if targets.certificate is not None:
            try:
                with Progress("writing the certificate"), clock.enforced():
                    proof = found.certificate()
                proof.save(targets.certificate)
            except FAILURES as error:
                return worst([status, not_written([targets.certificate], error)])
            if not as_json:
                say_facts({"Written": str(targets.certificate)})
        return status

    def record_failure(file: str, separation: str | None, cause: str) -> None:
        if separation is not None:
            report.append({"file": file, "finding": "separation", "value": separation})
        finding = "error" if separation is None else "reason"
        report.append({"file": file, "finding": finding, "value": cause})

    status = each_file(planned, work, record_failure, _JSON_KEYS if as_json else ())
    if csv is not None:
        write_csv(csv, findings.REPORT_COLUMNS, report)
    return status
