"""A necessary width: some neuron's kink must split every overlap."""

import math
from collections.abc import Sequence

import numpy as np

from theory.neurons import activity, affordable_draws, ones
from theory.question import Question, Width
from theory.statistics import upper_limit

MOST_DRAWS = 1 << 19


def necessary_width(question: Question, overlaps: Sequence[Sequence[int]]) -> Width:
    """The least n with (1 - κ)ⁿ ≤ η, where κ is the chance that a kink splits an overlap.

    Each of `overlaps` must be rows whose two classes' hulls meet. Neurons that do not split them
    are affine on them, and cannot separate them.
    """
    if not overlaps:
        reason = "gives nothing: it needs rows whose hulls meet, and none are known"
        return Width.missing("unsplit overlap", "necessary", reason)
    rows = np.unique(np.concatenate(overlaps))
    draws = affordable_draws(question, len(rows), MOST_DRAWS)
    active = activity(question, rows, draws, "necessary")
    splits = []
    for overlap in overlaps:
        bits = active[np.searchsorted(rows, overlap)]
        splits.append(ones(np.bitwise_or.reduce(bits) & ~np.bitwise_and.reduce(bits)))
    kappa = float(upper_limit(min(splits), draws, question.alpha / len(overlaps)))
    if 1 - kappa <= question.eta:
        reason = "gives nothing: almost every neuron splits each overlap that was found"
        return Width.missing("unsplit overlap", "necessary", reason)
    width = math.ceil(math.log(question.eta) / math.log1p(-kappa))
    note = (
        f"{question.confidence}; a neuron splits one overlap with probability at most {kappa:.3g}"
    )
    return Width.of("unsplit overlap", "necessary", width, note)
