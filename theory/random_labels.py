"""Cover's line: the width that random labels need."""

import math

import numpy as np
from scipy.special import bdtrc

from theory.question import Question, Width


def random_label_width(question: Question) -> Width:
    """The least n with P(Binomial(N - 1, ½) ≤ n) ≥ 1 - η (Cover 1965). It bounds nothing here."""
    count = len(question.data.distinct)
    width = 1 + int(np.count_nonzero(bdtrc(np.arange(1, count), count - 1, 0.5) > question.eta))
    note = "Cover's line: random labels on features in general position; no bound for these labels"
    return Width("random labels", "reference", math.log10(width), False, note)
