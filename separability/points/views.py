"""Parts of other Points."""

import numpy as np

from separability.points.base import Indices, Matrix, Points
from separability.points.exact import ExactRows


class View(Points):
    """Points in which each entry is an entry of other points, its negative, or a constant.

    Those other points are its attributes, so whatever stands in for them stands in for it.
    """

    @property
    def irrational(self) -> bool:  # type: ignore[override]
        return any(part.irrational for part in vars(self).values() if isinstance(part, Points))


class SubsetPoints(View):
    """Some rows and columns of other points, numbered afresh from 0. None keeps all."""

    def __init__(
        self, whole: Points, rows: Indices | None = None, columns: Indices | None = None
    ) -> None:
        self.whole, self.rows, self.columns = whole, rows, columns
        self.shape = (
            whole.shape[0] if rows is None else len(rows),
            whole.shape[1] if columns is None else len(columns),
        )
        self.sparse = whole.sparse
        self.relative_error = whole.relative_error
        self.absolute_error = whole.absolute_error
        if columns is not None and isinstance(whole.absolute_error, np.ndarray):
            self.absolute_error = whole.absolute_error[columns]

    def floats(self, rows: slice | Indices) -> Matrix:
        values = self.whole.floats(rows if self.rows is None else self.rows[rows])
        return values if self.columns is None else values[:, self.columns]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        if self.columns is not None:
            columns = self.columns if columns is None else self.columns[columns]
        return self.whole.exact(rows if self.rows is None else self.rows[rows], columns)

    def snapshot(self, rows: Indices) -> Points:
        kept = self.whole.snapshot(rows if self.rows is None else self.rows[rows])
        return SubsetPoints(kept, columns=self.columns)
