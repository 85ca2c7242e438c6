"""`separability check` and `separability export`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

import separability as sep
from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import Progress, say, say_facts, say_json
from separability.cli.status import Status
from separability.errors import InvalidCertificate, LimitReached

if TYPE_CHECKING:
    from separability.questions.check.result import CheckResult

CertificateArgument = Annotated[
    str, typer.Argument(metavar="CERTIFICATE", help="The file that --certificate wrote.")
]
FileArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="The data: a file, - for standard input, or a built-in name such as rings.",
    ),
]
LabelsOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="The file of labels, if it has moved.")
]


def check(
    certificate: CertificateArgument,
    file: FileArgument,
    labels: LabelsOption = None,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Check a certificate against the data, in exact arithmetic and without the solver.

    The exit status is 0 for a valid certificate, 1 for an invalid one, and 3 if time ran out.
    """

    def work() -> "CheckResult":
        with Progress(f"checking {certificate}"):
            return sep.check(certificate, file, labels=labels, time_limit=time_limit)

    return _run_and_print(work, file, as_json)


def export(
    certificate: CertificateArgument,
    file: FileArgument,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write.")],
    labels: LabelsOption = None,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Check a certificate, and write a folder in which anyone can check it without this tool.

    The folder holds the rows as exact numbers, the certificate, a short check.py, and problem.lp
    for an exact LP solver. This covers two classes, with the margin or a rational network.
    """

    from separability.questions.check import report

    def work() -> "CheckResult":
        with Progress(f"exporting {certificate}"):
            return sep.export(certificate, file, out=out, labels=labels, time_limit=time_limit)

    status = _run_and_print(work, file, as_json)
    if status is Status.ANSWERED and not as_json:
        say(report.export_sentence(out))
    return status


def _run_and_print(work: Callable[[], "CheckResult"], file: str, as_json: bool) -> Status:
    from separability.questions.check import report

    try:
        result = work()
    except InvalidCertificate as error:
        if as_json:
            say_json({"file": file, "valid": False, "reason": str(error)})
        else:
            say(report.invalid_sentence(file, str(error)))
        return Status.REFUTED
    except LimitReached as error:
        if not as_json:
            raise
        say_json({"file": file, "valid": None, "reason": str(error)})
        return Status.UNDECIDED
    if as_json:
        say_json({"file": file} | result.to_json())
    else:
        say(result.headline(file))
        say_facts(result.facts())
    return Status.ANSWERED
