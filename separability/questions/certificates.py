"""From a claim about a table to a certificate."""

from collections.abc import Sequence

from separability.evidence.certificate import Certificate
from separability.evidence.kinds import Claim
from separability.evidence.maps import FeatureMap
from separability.support.underflow import gradual_underflow
from separability.tables.table import Table, TwoClasses


def certify(
    claim: Claim, question: Table | TwoClasses, maps: Sequence[FeatureMap | None] = ()
) -> Certificate:
    """Tie a claim, whose rows count the source's rows, to its data and its classes.

    `maps` take the table's rows to those of the claim, in order. None among them does nothing.
    """
    classes: tuple[str | None, ...]
    if isinstance(question, Table):
        table, classes = question, question.keys
    else:
        table = question.table
        negative = None if question.negative is None else table.keys[question.negative]
        classes = negative, table.keys[question.positive]
    with gradual_underflow():
        certificate = Certificate(claim, table.digest(), table.record, classes)
    return certificate.with_maps([each for each in maps if each is not None])
