"""Small sets of rows whose classes' hulls are proved to meet, for the necessary width."""

import numpy as np

from separability.points import Indices
from separability.questions.theory.subject import Subject
from separability.solver import Inseparable, decide
from theory import Question, propose_overlaps


def proved_overlaps(subject: Subject, question: Question) -> list[list[int]]:
    """The proposed overlaps that the solver proves, or else its own overlap of all the data."""
    proposals = (_among(subject, np.array(rows)) for rows in propose_overlaps(question))
    found = list(filter(None, proposals)) or [_among(subject, subject.data.distinct)]
    return list(filter(None, found))


def _among(subject: Subject, rows: Indices) -> list[int]:
    verdict = decide(subject.points.snapshot(rows), subject.signs[rows])
    return rows[verdict.rows].tolist() if isinstance(verdict, Inseparable) else []
