"""Check a certificate against data. Nothing here uses the solver, or a float."""

from typing import Any

from separability.checker.claims import CHECKS, TABLE_CHECKS
from separability.checker.claims.irrational import check_irrational
from separability.checker.dataset import LabelledRows
from separability.checker.maps import MAPS
from separability.checker.readers import Data, array_data, file_data
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.evidence.network import Network
from separability.support.files import PathLike


def check_file(certificate: Certificate, path: PathLike, labels: PathLike | None = None) -> str:
    """Raise `InvalidCertificate`, or say what was confirmed about this file."""
    return _check(certificate, file_data(path, certificate.record, labels))


def check_arrays(certificate: Certificate, X: Any, y: Any) -> str:
    """Raise `InvalidCertificate`, or say what was confirmed about these rows and labels."""
    return _check(certificate, array_data(X, y, certificate.record))


def _check(certificate: Certificate, data: Data) -> str:
    if (found := data.digest()) != certificate.digest:
        raise InvalidCertificate(
            f"it was made for other data: expected the digest {certificate.digest:.23}..., "
            f"found {found:.23}..."
        )
    if certificate.kind in TABLE_CHECKS:
        return TABLE_CHECKS[certificate.kind](certificate, data)[0]
    if not certificate.classes:
        raise InvalidCertificate("'classes': expected two or more different labels")
    dataset = LabelledRows.of(data, certificate.classes)
    for place, feature_map in enumerate(certificate.maps, 1):
        last = place == len(certificate.maps)
        if last and isinstance(feature_map, Network) and feature_map.irrational:
            return check_irrational(certificate.claim, feature_map, dataset)
        dataset = MAPS[feature_map.kind](feature_map, dataset)
    return CHECKS[certificate.kind](certificate.claim, dataset)
