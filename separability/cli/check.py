"""`separability check` and `separability export`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

import separability as sep
from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import Progress, say, say_facts, say_json
from separability.cli.status import Status
from separability.errors import InvalidCertificate, LimitReached
from separability.support.text import listing, quoted_list

if TYPE_CHECKING:
    from separability.questions.check.run import CheckResult

CertificateArgument = Annotated[
    str, typer.Argument(metavar="CERTIFICATE", help="What --certificate wrote.")
]
FileArgument = Annotated[str, typer.Argument(metavar="FILE", help="The data; - is standard input.")]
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

    return _report(work, file, as_json)


def export(
    certificate: CertificateArgument,
    file: FileArgument,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write.")],
    labels: LabelsOption = None,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Check a certificate, and write a folder in which anyone can check it without this tool.

    It holds the rows as exact numbers, the certificate, a short check.py, and problem.lp for an
    exact LP solver. This covers two classes, with the margin or a rational network.
    """

    def work() -> "CheckResult":
        with Progress(f"exporting {certificate}"):
            return sep.export(certificate, file, out=out, labels=labels, time_limit=time_limit)

    status = _report(work, file, as_json)
    if status is Status.ANSWERED and not as_json:
        say(f"Wrote {out}. To check the claim there, run: python -I -S check.py")
    return status


def _report(work: Callable[[], "CheckResult"], file: str, as_json: bool) -> Status:
    try:
        result = work()
    except InvalidCertificate as error:
        if as_json:
            say_json({"file": file, "valid": False, "reason": str(error)})
        else:
            say(f"The certificate is invalid for {file}: {error}.")
        return Status.REFUTED
    except LimitReached as error:
        if not as_json:
            raise
        say_json({"file": file, "valid": None, "reason": str(error)})
        return Status.UNDECIDED
    if as_json:
        say_json({"file": file} | result.to_json())
    else:
        say(f"The certificate is valid for {file}: {result.reason}.")
        say_facts(_scope(result))
    return Status.ANSWERED


def _scope(result: "CheckResult") -> dict[str, str]:
    """What the claim is, and all that narrows it."""
    names = ["the rest" if label is None else repr(label) for label in result.classes]
    rows = f"all {result.rows_total:,}"
    if result.rows_left_out:
        reasons = [f"{count:,} {reason}" for reason, count in result.rows_left_out.items()]
        rows = f"{result.rows_used:,} of {result.rows_total:,}, without {listing(reasons)}"
    unused = result.columns_left_out
    return {
        "Verdict": result.verdict + " (through the origin)" * (result.intercept is False),
        "Classes": f"{names[1]} against {names[0]}" if len(names) == 2 else listing(names),
        "Label": result.label,
        "Rows": rows,
        "Columns": f"without {quoted_list(unused)}" if unused else "",
        "Features": result.features or "",
        "Read as": result.read_as,
    }
