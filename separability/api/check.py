"""Checking a certificate. This imports only the standard library."""

import os
from typing import Any

from separability.checker.check import check_arrays, check_file
from separability.errors import InputError
from separability.evidence.certificate import Certificate


def check(certificate: Certificate, X: Any, y: Any = None) -> None:
    """Confirm a certificate in exact arithmetic, without the solver.

    Pass the rows and labels that it was made from, or the path of its file. Raises
    `InvalidCertificate`, with the reason, unless it proves its verdict about this data.
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"expected a certificate, found {type(certificate).__name__}; "
            "get one from result.certificate() or load_certificate(path)"
        )
    if isinstance(X, str | os.PathLike):
        if y is not None:
            raise InputError("the certificate says where a file's labels are; omit y")
        check_file(certificate, X)
    elif y is None:
        raise InputError("the labels are missing; pass them as y")
    else:
        check_arrays(certificate, X, y)
