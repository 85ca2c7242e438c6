"""From a claim about a table to a certificate."""

from separability.evidence.certificate import Certificate
from separability.evidence.kinds import Claim
from separability.evidence.network import Network
from separability.tables import Table, TwoClasses


def certify(
    claim: Claim, question: Table | TwoClasses, network: Network | None = None
) -> Certificate:
    """Tie a claim, whose rows count the source's rows, to its data and its classes."""
    classes: tuple[str | None, ...]
    if isinstance(question, Table):
        table, classes = question, question.keys
    else:
        table = question.table
        negative = None if question.negative is None else table.keys[question.negative]
        classes = negative, table.keys[question.positive]
    return Certificate(claim, table.digest(), table.record, classes, network)
