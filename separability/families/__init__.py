"""Families of models. Each turns features and outcomes into signed rows, and maps findings back.

`two_class.py` is binary classification. `multiclass.py` answers the questions about several
classes, with `kesler.py` for the joint classifier. `regression/` has a family for each model.
"""

from abc import ABC, abstractmethod

from separability.points import Points


class Family(ABC):
    """A model's features and outcomes, expressed as signed rows z.

    Coefficients b fit every observation perfectly when z · b > 0 on every signed row. By Gordan's
    theorem, either such a b exists, or there are Farkas multipliers λ ≥ 0, not all 0, with Σ λ z =
    0.
    """

    points: Points
    """The features, with a row for each observation."""
    intercept: bool
    """Whether the model has an intercept."""

    @property
    @abstractmethod
    def signed(self) -> Points:
        """The signed rows, with a column for each coefficient. They need not be stored."""
