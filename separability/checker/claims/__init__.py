"""The check of each kind of claim. It raises `InvalidCertificate`, or says what it confirmed."""

from collections.abc import Callable
from typing import Any

from separability.checker.claims.diagnosis import check_diagnosis
from separability.checker.claims.multiclass import check_classes
from separability.checker.claims.regression import check_regression
from separability.checker.claims.two_class import check_two_class
from separability.checker.dataset import LabelledRows
from separability.checker.readers import Data
from separability.checker.scope import Scope
from separability.evidence.certificate import Certificate

CHECKS: dict[str, Callable[[Any, LabelledRows], str]] = {
    "two-class": check_two_class,
    "several-classes": check_classes,
    "diagnosis": check_diagnosis,
}
"""Claims about labelled rows. They get the rows after the certificate's maps."""

TABLE_CHECKS: dict[str, Callable[[Certificate, Data], tuple[str, Scope]]] = {
    "regression": check_regression,
}
"""Claims that choose their own outcome and rows from a table, and so state their own scope."""
