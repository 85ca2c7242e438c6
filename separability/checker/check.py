"""Check a certificate against data. Nothing here uses the solver, or rounds a number."""

from dataclasses import replace

from separability.checker.claims import CHECKS, TABLE_CHECKS
from separability.checker.claims.irrational import check_irrational
from separability.checker.claims.least_degree import check_least_degree
from separability.checker.dataset import LabelledRows
from separability.checker.lengths import refuse_long_numbers
from separability.checker.maps import MAPS
from separability.checker.readers import Data
from separability.checker.readers.heading import read_heading
from separability.checker.scope import Scope, labelled_scope
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.evidence.network import Network
from separability.evidence.polynomial import LeastDegreeClaim
from separability.support.budget import Budget


def confirm(certificate: Certificate, data: Data, budget: Budget) -> tuple[str, Scope]:
    """Raise `InvalidCertificate`, or say what was confirmed, and about which rows and columns."""
    if (found := data.digest()) != certificate.digest:
        raise InvalidCertificate(
            f"it was made for other data: expected the digest {certificate.digest:.23}..., "
            f"found {found:.23}..."
        )
    refuse_long_numbers(certificate, data)
    if certificate.kind in TABLE_CHECKS:
        proved, scope = TABLE_CHECKS[certificate.kind](certificate, data)
        heading = read_heading(data)
    else:
        proved = _check_labelled(certificate, LabelledRows.of(data, certificate.classes, budget))
        heading = read_heading(data)
        scope = labelled_scope(certificate, data, heading)
    left_out = {"skipped at the top": heading.hidden_rows, **scope.rows_left_out}
    return proved, replace(scope, rows_left_out={why: n for why, n in left_out.items() if n})


def _check_labelled(certificate: Certificate, rows: LabelledRows) -> str:
    if isinstance(certificate.claim, LeastDegreeClaim):
        return check_least_degree(certificate.claim, certificate.maps, rows)
    for place, feature_map in enumerate(certificate.maps, 1):
        last = place == len(certificate.maps)
        if last and isinstance(feature_map, Network) and feature_map.irrational:
            return check_irrational(certificate.claim, feature_map, rows)
        rows = MAPS[feature_map.kind](feature_map, rows)
    return CHECKS[certificate.kind](certificate.claim, rows)
