"""Families: each takes features and outcomes to signed rows, and maps the findings back."""

from abc import ABC, abstractmethod

from separability.points import Points


class Family(ABC):
    """Features and outcomes as signed rows z.

    Coefficients b fit every observation perfectly when z · b > 0 on every signed row. By Gordan's
    theorem either there is such a b, or Farkas multipliers λ ≥ 0, not all 0, give Σ λ z = 0.
    """

    points: Points
    """The features, with a row for each observation."""
    intercept: bool

    @property
    @abstractmethod
    def signed(self) -> Points:
        """The signed rows, with a column for each coefficient. They need not be stored."""
