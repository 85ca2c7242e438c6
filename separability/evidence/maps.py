"""Feature maps as data. `features` applies them for the solver, and `checker/maps` again."""

from typing import Any, ClassVar, Protocol, Self

from separability.evidence.formula import Formula
from separability.evidence.network import Network
from separability.evidence.polynomial import Polynomial


class FeatureMap(Protocol):
    """A map from rows to rows, stated exactly, so that a certificate can carry it."""

    kind: ClassVar[str]

    def describe(self) -> str:
        """The map in a few words, such as "34 -> 200, relu"."""

    def to_json(self) -> dict[str, Any]:
        """The stored form, with its `kind`."""

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """The inverse of `to_json`."""


MAP_KINDS: list[type[FeatureMap]] = [
    Network,
    Formula,
    Polynomial,
]
