"""The `diagnose` command: its flags, and its loop over the files."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

import separability as sep
from separability.cli.batch import (
    Clock,
    OutputOptions,
    Targets,
    each_file,
    not_written,
    output_option,
    subject_of,
    worst,
)
from separability.cli.options import DataOptions, JsonFlag, panel_option
from separability.cli.output import (
    Progress,
    complain,
    say,
    say_facts,
    say_json,
    split_warnings,
    warn,
)
from separability.cli.status import FAILURES, Status
from separability.support.budget import Budget
from separability.support.files import write_csv

_JSON_KEYS = ("separation", "separated_rows", "coefficients", "intercept")
_MODEL = "The model"


def diagnose(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="Any file that `verify` reads, or a built-in data set such as rings.",
        ),
    ],
    data: DataOptions,
    formula: Annotated[
        str | None,
        panel_option(
            _MODEL,
            "TEXT",
            "Such as 'y ~ a * b + C(g)', 'cbind(dead, alive) ~ dose', 'Surv(time, event) ~ x' or "
            "'y ~ x | firm + year'.",
        ),
    ] = None,
    family: Annotated[
        str | None,
        panel_option(_MODEL, "NAME", "binomial (the default), multinomial, ordinal or poisson."),
    ] = None,
    strata: Annotated[
        str | None,
        panel_option(_MODEL, "COLUMN", "The matched sets of a conditional logit, or Cox's strata."),
    ] = None,
    intercept: Annotated[
        bool,
        panel_option(
            _MODEL, None, "Whether the model has an intercept.", "--intercept/--no-intercept"
        ),
    ] = True,
    fewest_rows: Annotated[
        bool,
        panel_option(
            _MODEL,
            None,
            "Search for the fewest misclassified rows, for most of the time limit, or for 3 s "
            "without one. Without this flag, only the default model is searched, for up to 3 s.",
            "--fewest-rows",
        ),
    ] = False,
    as_json: JsonFlag = False,
    expect: Annotated[
        Literal["none", "quasi-complete", "complete"] | None,
        typer.Option(help="Exit with status 1 if the separation is another one."),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop after this long, with what is proved by then."),
    ] = None,
    certificate: Annotated[
        str | None, output_option("The proof, for `check`. With several FILEs, name a folder.")
    ] = None,
    csv: Annotated[str | None, output_option("A report, with a row for each finding.")] = None,
) -> Status:
    """Find complete, quasi-complete or no separation in a regression, and what to do about it.

    Names the cause, the coefficients that run to infinity, and the rows and columns to drop.
    Without a formula, the model is a logistic regression of the label on all other columns, which
    are also screened for leaks. A text column is coded against its first level.

    The exit status is 0 for an answer, 1 for an unexpected one, 2 for bad input and 3 for
    undecided.
    """
    clock = Clock(time_limit, len(files))
    data.validate()
    keywords = data.keywords()
    keywords |= {"formula": formula, "family": family, "strata": strata, "intercept": intercept}
    planned = OutputOptions(certificate=certificate, csv=csv).plan(files, [data.labels])
    report: list[dict[str, object]] = []

    def work(file: str, targets: Targets) -> Status:
        # These imports load the solver. They come first, so that no time limit interrupts them.
        from separability.questions.diagnose.report import unexpected_separation
        from separability.questions.diagnose.run import diagnose_model, read_model

        share, path = clock.next_share(), targets.certificate
        unfinished: list[tuple[sep.Diagnosis, sep.Certificate | None]] = []
        try:
            with Progress("diagnosing") as progress, clock.enforced():
                budget = clock.solving(progress.note)
                budget.share = share
                found = diagnose_model(
                    read_model(file, **keywords),
                    budget,
                    fewest_rows=fewest_rows,
                    certify=path is not None,
                    after_ctrl_c=lambda *proved: unfinished.append(proved),
                )
        except KeyboardInterrupt:
            if unfinished:
                found, proof = unfinished[0]
                _say_diagnosis(file, found, as_json)
                if path is not None and proof is not None:
                    write_certificate(path, lambda _: proof)
            raise
        _say_diagnosis(file, found, as_json)
        if csv is not None:
            report.extend({"file": file, **record} for record in found.records())
        status = Status.ANSWERED if found.reason is None else Status.UNDECIDED
        if expect is not None and found.separation not in (expect, "undecided"):
            complain(unexpected_separation(subject_of(file), found.separation, expect))
            status = Status.REFUTED
        if path is not None:
            status = worst([status, write_certificate(path, found.certificate)])
        return status

    def write_certificate(path: Path, prove: Callable[[Budget], "sep.Certificate"]) -> Status:
        try:
            with Progress("writing the certificate"), clock.enforced():
                prove(clock.writing()).save(path)
        except FAILURES as error:
            return not_written([path], error)
        if not as_json:
            say_facts({"Written": str(path)})
        return Status.ANSWERED

    def record_failure(file: str, separation: str | None, cause: str) -> None:
        if separation is not None:
            report.append({"file": file, "finding": "separation", "value": separation})
        finding = "error" if separation is None else "reason"
        report.append({"file": file, "finding": finding, "value": cause})

    status = each_file(planned, work, record_failure, _JSON_KEYS if as_json else ())
    if csv is not None:
        write_csv(csv, ("file", *sep.Diagnosis.REPORT_COLUMNS), report)
    return status


def _say_diagnosis(file: str, found: "sep.Diagnosis", as_json: bool) -> None:
    leading, later = split_warnings(found.warnings)
    for warning in leading:
        warn(warning)
    if as_json:
        say_json({"file": file, **found.to_json()})
    else:
        say(found.headline(subject_of(file)))
        say_facts(found.facts())
    for warning in later:
        warn(warning)
