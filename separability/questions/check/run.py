"""`check` and `export`. For a text file, they need only the standard library."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from separability.checker.check import confirm
from separability.checker.export import check_destination, require_covered, write_export
from separability.checker.readers import Data, array_data, file_data
from separability.errors import InputError, InvalidCertificate, Option
from separability.evidence.certificate import Certificate, load_certificate
from separability.questions.check.result import CheckResult
from separability.support.budget import Budget, enforced
from separability.support.files import PathLike
from separability.support.underflow import gradual_underflow


def check(
    certificate: Certificate | PathLike,
    X: Any,
    y: Any = None,
    *,
    labels: PathLike | None = None,
    time_limit: float | None = None,
) -> CheckResult:
    """Confirm a certificate, or the one at a path, in exact arithmetic and without the solver.

    `X` and `y` are the rows and labels that the certificate was made from. Or `X` is the path of
    the data's file, or a built-in name such as "rings". `labels` names a file of labels that has
    moved. The result says exactly what is proved.

    Raises `InvalidCertificate`, with the reason, if the certificate does not prove its verdict
    about this data, and `LimitReached` after `time_limit` seconds.
    """
    with _checking(time_limit) as budget:
        loaded = _loaded(certificate)
        return _confirmed(loaded, _data(loaded, X, y, labels), budget)


def export(
    certificate: Certificate | PathLike,
    X: Any,
    y: Any = None,
    *,
    out: PathLike,
    labels: PathLike | None = None,
    time_limit: float | None = None,
) -> CheckResult:
    """Check a certificate as `check` does, and write a folder in which anyone can check it again.

    `out` gets the rows as exact numbers, the certificate, `problem.lp` for an exact LP solver,
    and `check.py`, a short program that needs only Python. This covers two classes, with the
    margin or a rational network; anything else raises `InputError`.
    """
    with _checking(time_limit) as budget:
        loaded = _loaded(certificate)
        require_covered(loaded)
        inputs = [each for each in (certificate, X, labels) if isinstance(each, str | os.PathLike)]
        check_destination(Path(out), inputs)
        data = _data(loaded, X, y, labels)
        result = _confirmed(loaded, data, budget)
        write_export(loaded, data, Path(out))
    return result


@contextmanager
def _checking(time_limit: float | None) -> Iterator[Budget]:
    """Enforce the time limit, and keep the processor from flushing subnormal numbers to zero."""
    budget = Budget(time_limit)
    with gradual_underflow(), enforced(budget, delay=0.3):
        yield budget


def _loaded(certificate: Certificate | PathLike) -> Certificate:
    if isinstance(certificate, str | os.PathLike):
        return load_certificate(certificate)
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"expected a certificate or its path, found {type(certificate).__name__}; "
            "get one from result.certificate()"
        )
    certificate.record.validate()
    return certificate


def _data(certificate: Certificate, X: Any, y: Any, labels: PathLike | None) -> Data:
    """The user's data, to be read by the checker's own readers as the certificate says."""
    record = certificate.record
    if labels is not None and not record.labels_file:
        raise InputError(
            f"{os.fspath(labels)!r} would not be read, since the certificate's labels are not in "
            f"a file of their own; leave out {Option('labels')}"
        )
    if isinstance(X, str | os.PathLike):
        if y is not None:
            raise InputError("the certificate says where a file's labels are; omit y")
        if record.format == "arrays":
            # A built-in data set is made in memory. The import is here because it loads NumPy.
            from separability.questions.inputs import built_in_frame

            if (frame := built_in_frame(X)) is not None:
                return array_data(frame, None, record)
        return file_data(X, record, labels)
    if certificate.kind == "regression":
        if y is not None or hasattr(X, "summary") or hasattr(X, "endog"):
            from separability.questions.diagnose.run import table_for

            X, y = table_for(certificate, X, y), None
    elif isinstance(y, int) and record.label is not None:  # `diagnose` takes a column's position
        if y not in (record.label + 1, record.label - record.width):
            raise InvalidCertificate(f"the certificate's label is not column {y}")
        y = None
    elif y is None and record.label is None:
        raise InputError("the labels are missing; pass them as y")
    return array_data(X, y, record)


def _confirmed(certificate: Certificate, data: Data, budget: Budget) -> CheckResult:
    reason, scope = confirm(certificate, data, budget)
    return CheckResult(
        kind=certificate.kind,
        verdict=certificate.verdict,
        classes=certificate.classes,
        intercept=getattr(certificate.claim, "intercept", None),
        reason=reason,
        rows_used=scope.rows_used,
        rows_total=scope.rows_used + sum(scope.rows_left_out.values()),
        rows_left_out=scope.rows_left_out,
        label=scope.label,
        columns_left_out=scope.columns_left_out,
        features=scope.features,
        reading=certificate.record.choices(),
        read_as="; ".join(certificate.record.describe()),
    )
