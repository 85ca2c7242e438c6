"""A necessary width: some neuron's kink must split every overlap."""

import math
from collections.abc import Sequence

import numpy as np

from theory.overlaps import lasting_overlaps, sample_splitting
from theory.question import Question, Width
from theory.statistics import surprising_counts, upper_limit

NAME = "unsplit overlap"
NEGLIGIBLE = 10  # a necessary width below this is not worth a long search


def propose_overlaps(question: Question) -> list[list[int]]:
    """Sets of rows that kinks seldom split, and whose classes' hulls meet in floating point.

    Prove that they meet before passing them to `necessary_width`.
    """
    data, generator = question.data, question.generator("overlaps")
    points, signs = data.unit[data.distinct], data.signs[data.distinct]
    found = lasting_overlaps(points, signs, question.layer, generator, question.effort, NEGLIGIBLE)
    return [data.distinct[rows].tolist() for rows in found]


def necessary_width(question: Question, overlaps: Sequence[Sequence[int]]) -> Width:
    """A lower limit on the width by which kinks have split all `overlaps` with probability 1 - η.

    Each of `overlaps` must be rows whose two classes' hulls meet. Neurons that do not split them
    are affine on them, and cannot separate them.
    """
    if not overlaps:
        reason = "gives nothing: it needs rows whose hulls meet, and none are known"
        return Width.missing(NAME, "necessary", reason)
    eta, level, generator = question.eta, question.alpha / 2, question.generator("necessary")
    family = [np.asarray(rows, dtype=np.intp) for rows in overlaps]
    found = sample_splitting(
        question.data.unit, family, question.layer, eta, generator, question.effort
    )
    runs = len(found.widths)
    many = surprising_counts(runs, eta, level)[1]
    together = int(np.sort(found.widths)[-many]) if many <= runs else 1
    # One overlap needs single neurons only, so it serves where the runs are too few for this η.
    kappa = float(upper_limit(found.least_splits, found.neurons, level))
    alone = math.ceil(math.log(eta) / math.log1p(-kappa)) if kappa < 1 else 1
    if max(together, alone) == 1:
        reason = "gives nothing: almost every neuron splits each overlap that was found"
        return Width.missing(NAME, "necessary", reason)
    note = (
        f"{question.confidence}, from the sign patterns of {runs:,} sampled networks on "
        f"{len(overlaps):,} proved overlaps; a neuron splits one of them with probability at most "
        f"{kappa:.3g}"
    )
    return Width.of(NAME, "necessary", max(together, alone), note, "sampled")
