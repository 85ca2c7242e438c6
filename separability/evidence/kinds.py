"""The kinds of claim that a certificate can make. `checker/claims` checks each."""

from typing import Any, ClassVar, Protocol, Self

from separability.evidence.diagnosis import DiagnosisClaim
from separability.evidence.fields import Fields
from separability.evidence.multiclass import ClassesClaim
from separability.evidence.polynomial import LeastDegreeClaim
from separability.evidence.regression import RegressionClaim
from separability.evidence.two_class import TwoClassClaim


class Claim(Protocol):
    """A verdict with its evidence. Rows are numbered as in the input."""

    kind: ClassVar[str]

    @property
    def verdict(self) -> str:
        """What the evidence shows, if it is valid. It follows from the evidence's form."""

    @property
    def format(self) -> int:
        """2 if a reader of format 1, which ignores unknown keys, could misjudge it; else 1."""

    def to_json(self) -> dict[str, Any]:
        """The keys that this kind adds to a certificate."""

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        """Read those keys from the whole certificate, or raise `InvalidCertificate`."""


KINDS: list[type[Claim]] = [
    TwoClassClaim,
    ClassesClaim,
    LeastDegreeClaim,
    DiagnosisClaim,
    RegressionClaim,
]
