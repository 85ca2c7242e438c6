"""The exceptions of the theory package."""


class TheoryError(ValueError):
    """Input outside a formula's hypotheses. The message names the cause and the remedy."""


class NoPrediction(Exception):
    """A model has no answer. The public functions return the message as their `reason`."""


class PointInBothClasses(TheoryError):
    """The classes share a point, so the gap δ is 0 and nothing can separate them."""

    rows: tuple[int, int]
    """Two rows that hold the point, one of each class, counted from 0."""

    def __init__(self, first: int, second: int) -> None:
        super().__init__(first, second)
        self.rows = (first, second)

    def __str__(self) -> str:
        return (
            f"rows {self.rows[0]} and {self.rows[1]} are one point in both classes, so δ = 0 and "
            "no network separates them; remove or relabel one of them"
        )
