"""Checking and exporting a certificate. This imports only the standard library."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from separability.checker.check import confirm
from separability.checker.export import check_destination, require_covered, write_export
from separability.checker.readers import Data, array_data, file_data
from separability.errors import InputError, InvalidCertificate
from separability.evidence.certificate import Certificate, load_certificate
from separability.support.budget import Budget, enforced
from separability.support.files import PathLike
from separability.support.underflow import gradual_underflow


@dataclass(frozen=True, repr=False)
class CheckResult:
    """What a valid certificate proves, with all that narrows its claim."""

    kind: str
    """The question that was answered, such as "two-class"."""
    verdict: str
    """The answer."""
    classes: tuple[str | None, ...]
    """The labels compared; of two, the negative one first. None stands for all the rest."""
    intercept: bool | None
    """False for hyperplanes through the origin. None where a formula says which."""
    reason: str
    """What was confirmed, in words."""
    rows_used: int
    """The rows that the claim is about."""
    rows_total: int
    """The data's rows, with any that the reading skips."""
    rows_left_out: Mapping[str, int]
    """The difference between the two, by its reasons."""
    label: str
    """The label's column as it was really read: its name, or else its position from 1."""
    columns_left_out: tuple[str, ...]
    """The other columns that take no part."""
    features: str | None
    """None for the data as given; else the network, polynomial or formula, in words."""
    reading: Mapping[str, Any]
    """Every choice that was made about the file. Its columns count from 0."""
    read_as: str
    """Those choices in words."""

    @property
    def valid(self) -> bool:
        """True, since an invalid certificate raises `InvalidCertificate`."""
        return True

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"valid": True} | {k: list(v) if type(v) is tuple else v for k, v in values.items()}

    def __repr__(self) -> str:
        parts = [f"{self.verdict} on {self.rows_used:,} of {self.rows_total:,} rows"]
        parts += ["through the origin"] * (self.intercept is False)
        parts += [f"label {self.label!r:.40}"]
        parts += [f"columns left out: {len(self.columns_left_out):,}"] * bool(self.columns_left_out)
        parts += [f"features: {self.features:.80}"] if self.features else []
        return f"<CheckResult valid: {', '.join(parts)}>"


def check(
    certificate: Certificate | PathLike,
    X: Any,
    y: Any = None,
    *,
    labels: PathLike | None = None,
    time_limit: float | None = None,
) -> CheckResult:
    """Confirm a certificate, or the one at a path, in exact arithmetic and without the solver.

    Pass the rows and labels that it was made from, or the path of its file. `labels` names a
    file of labels that has moved. The result says exactly what is proved.

    Raises `InvalidCertificate`, with the reason, unless it proves its verdict about this data,
    and `LimitReached` after `time_limit` seconds.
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
    record = certificate.record
    if labels is not None and not record.labels_file:
        raise InputError(
            f"{os.fspath(labels)!r} would not be read, since the certificate's labels are not in "
            "a file of their own; leave out --labels"
        )
    if isinstance(X, str | os.PathLike):
        if y is not None:
            raise InputError("the certificate says where a file's labels are; omit y")
        if record.format == "arrays":  # only then is more than the standard library imported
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
        certificate.kind,
        certificate.verdict,
        certificate.classes,
        getattr(certificate.claim, "intercept", None),
        reason,
        scope.rows_used,
        scope.rows_used + sum(scope.rows_left_out.values()),
        scope.rows_left_out,
        scope.label,
        scope.columns_left_out,
        scope.features,
        certificate.record.choices(),
        "; ".join(certificate.record.describe()),
    )
