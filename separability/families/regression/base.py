"""The base class of the regression families."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from separability.evidence.formula.terms import MAX_DESIGN_ENTRIES, check_size, width
from separability.families import Family
from separability.features.formula import Design, Frame
from separability.points import Indices
from separability.points.integers import IntegerPoints

_NO_ROWS: Indices = np.arange(0)


class Regression(Family):
    """A model's signed rows. The first `absorbed` columns are fixed effects; the rest have `names`.

    Each signed row z belongs to one observation, its owner. In most families, z · b ≥ 0 says that
    moving the coefficients along b favours the owner's outcome over an alternative outcome. In the
    families that rank observations, it says that b ranks the owner at least as high as another.
    """

    name: ClassVar[str]
    has_intercept: ClassVar[bool] = True
    can_drop_rows: ClassVar[bool] = False
    """Whether leaving out the separated rows keeps the supremum of the likelihood unchanged."""
    points: IntegerPoints
    owners: Indices
    """For each signed row, the row of the frame that it belongs to."""
    equalities: Indices = _NO_ROWS
    """The signed rows that stand for both z and -z, and so require z · b = 0."""
    alternatives: Sequence[str] = ()
    """The outcomes that a fit can rule out, in words. Empty in the families that rank rows."""
    alternative_of: Indices = _NO_ROWS
    """For each signed row z, the index of the alternative that z · b > 0 rules out."""
    compared_with: Indices = _NO_ROWS
    """In the families that rank rows: for each signed row, the row that its owner outranks."""
    ranking_words: tuple[str, str] = ("", "")
    """What a sentence calls an owner, and what it calls the row that the owner outranks."""
    _signed: IntegerPoints

    def __init__(self, frame: Frame) -> None:
        self.frame, self.design = frame, Design(frame, self.has_intercept)
        self.points, self.names = self.design.points, self.design.names
        self.intercept = () in self.design.terms
        self.term_of = [
            k if term else -1
            for k, term in enumerate(self.design.terms)
            for _ in range(width(term))
        ]
        """For each named column, the index of its term; -1 for an intercept or a threshold."""

    @property
    def signed(self) -> IntegerPoints:
        return self._signed

    @property
    def absorbed(self) -> int:
        """The number of columns that belong to fixed effects."""
        return self.signed.shape[1] - len(self.names)

    def observations(self, signed_rows: Indices) -> Indices:
        """The rows of the frame that are separated when these signed rows have z · b > 0."""
        return np.unique(self.owners[signed_rows])

    def comparisons(self, signed_rows: Indices) -> list[str]:
        """Say what these signed rows separate from what. Empty where rows can simply be dropped."""
        return []

    def term_name(self, column: int) -> str:
        """The name of the term that a column of the signed rows belongs to."""
        term = self.design.terms[self.term_of[column - self.absorbed]]
        return ":".join(coding.variable.node.text for coding in term)

    def _check_size(self, signed_rows: int, remedy: str) -> None:
        """Refuse too many signed rows, of which each combines two rows of the design matrix."""
        entries_per_row = -(-len(self.points.values) // self.points.shape[0])  # rounded up
        entries = 2 * entries_per_row * signed_rows
        check_size(entries, MAX_DESIGN_ENTRIES, "entries in its signed rows", remedy)
