"""What every engine takes and gives."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from separability.points import Floats, Indices
from separability.support.budget import Budget


@dataclass(frozen=True)
class Proposal:
    """A guess at either side of Gordan's alternative, or at both, or at neither.

    `direction` seems to be positive on every row. Positive `weights` on the rows in `support`
    bring their sum as near to zero as the engine could. At a vertex, no row could be spared.
    """

    direction: Floats | None = None
    support: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    at_vertex: bool = True


class Engine(Protocol):
    def __call__(self, rows: Floats, start: Floats | None, budget: Budget, /) -> Proposal:
        """For (m, D) finite rows of length about 1, from a direction that was good before."""


def from_multipliers(direction: Floats | None, rows: Floats, multipliers: Floats) -> Proposal:
    """The direction if it seems to separate, and the rows with positive multipliers."""
    if direction is not None and not (rows @ direction).min() > 0:
        direction = None
    support = np.flatnonzero(multipliers > 0)
    return Proposal(direction, support, multipliers[support])
