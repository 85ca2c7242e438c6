"""`separability check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from separability.cli.options import JsonFlag
from separability.cli.output import say, say_facts, say_json
from separability.cli.progress import Progress
from separability.cli.status import Status
from separability.errors import InvalidCertificate
from separability.support.text import listing

if TYPE_CHECKING:
    from separability.evidence.certificate import Certificate


def check(
    certificate: Annotated[
        str, typer.Argument(metavar="CERTIFICATE", help="What `--certificate` wrote.")
    ],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The data; - is standard input.")],
    labels: Annotated[
        str | None, typer.Option(metavar="FILE", help="The file of labels, if it has moved.")
    ] = None,
    as_json: JsonFlag = False,
) -> Status:
    """Check a certificate against the data, in exact arithmetic and without the solver.

    The exit status is 0 for a valid certificate and 1 for an invalid one.
    """
    from separability.checker.check import check_file
    from separability.evidence.certificate import load_certificate

    try:
        with Progress(f"checking {certificate}"):
            loaded = load_certificate(certificate)
            proved = check_file(loaded, file, labels)
    except InvalidCertificate as error:
        if as_json:
            say_json({"file": file, "valid": False, "reason": str(error)})
        else:
            say(f"The certificate is invalid for {file}: {error}.")
        return Status.REFUTED
    if as_json:
        claim = {"kind": loaded.kind, "verdict": loaded.verdict, "classes": loaded.classes}
        say_json({"file": file, "valid": True, **claim, "reason": proved})
    else:
        say(f"The certificate is valid for {file}: {proved}.")
        say_facts(_scope(loaded))
    return Status.ANSWERED


def _scope(certificate: "Certificate") -> dict[str, str]:
    """What the claim is, and the choices that limit it."""
    names = ["the rest" if label is None else repr(label) for label in certificate.classes]
    network, record = certificate.network, certificate.record
    classes = f"{names[1]} against {names[0]}" if len(names) == 2 else listing(names)
    if record.fold_case and any(label and label != label.upper() for label in certificate.classes):
        classes += ", in any letter case"
    return {
        "Verdict": certificate.verdict,
        "Classes": classes,
        "Network": "" if network is None else network.describe(),
        "Read as": "; ".join(record.describe()),
    }
