"""Two widths that ignore the labels: the rank bound, and Cover's width for random labels.

Features of rank N separate every labelling of N points. The rank bound says how many neurons reach
that rank. Its proof is in docs/proofs/widths.md.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtrc, rel_entr

from theory.arrays import Floats
from theory.neurons import heights
from theory.question import Question, Width

DRAWS_PER_POINT = 800
MIN_DRAWS_PER_POINT = 40
MAX_WORK = 3e10
"""The budget at effort 1, in sampled neurons times N²."""
DRAWS_PER_PILOT_DRAW = 8
PILOT_ROUNDS = 5
MAX_CONDITION_NUMBER = 1e9
"""A transform T with a worse condition could magnify rounding errors into apparent rank."""


def rank_width(question: Question) -> Width:
    """A width that is sufficient for every labelling: the least n with N(1 - μ)ⁿ ≤ η.

    Let f be one neuron's outputs on the N points, T an invertible matrix, and e = Tf/|Tf|. Then μ
    is a lower limit on the least eigenvalue of E eeᵀ. T is fitted on a pilot sample to even out the
    eigenvalues. The limit μ comes from an independent sample, so the width holds with
    confidence 1 - α.
    """
    count = len(question.data.distinct)
    draws = int(question.effort * min(max(DRAWS_PER_POINT * count, 2**15), MAX_WORK / count**2))
    if draws < MIN_DRAWS_PER_POINT * count:
        return Width.too_costly("rank", "sufficient", f"its work grows as N³, and N = {count:,}")
    transform = np.eye(count)
    for _ in range(PILOT_ROUNDS):
        moments = _moments(question, transform, draws // DRAWS_PER_PILOT_DRAW, "rank pilot")
        values, vectors = np.linalg.eigh(moments)
        floor = max(values[-1], 1 / count) * 1e-12
        transform = (vectors / np.sqrt(np.maximum(values, floor))).T @ transform
        transform /= np.abs(transform).max()
    least = 0.0
    if np.linalg.cond(transform) < MAX_CONDITION_NUMBER:
        least = np.linalg.eigvalsh(_moments(question, transform, draws, "rank"))[0]
    if least * draws < 1:
        reason = "gives nothing: the sampled neurons do not tell all the points apart"
        return Width.missing("rank", "sufficient", reason)
    mu = _chernoff_limit(least, draws, question.alpha)
    width = math.ceil((math.log(question.eta) - math.log(count)) / math.log1p(-mu))
    note = f"{question.confidence}, from {draws:,} sampled neurons; Nμ = {count * mu:.2g}"
    return Width.of("rank", "sufficient", width, note, "sampled")


def _moments(question: Question, transform: Floats, draws: int, purpose: str) -> Floats:
    """The mean of eeᵀ over `draws` new neurons, where e = Tf/|Tf| for a neuron's outputs f."""

    def directions() -> Iterator[Floats]:
        points = question.data.unit[question.data.distinct]
        for block in heights(points, question.layer, draws, question.generator(purpose)):
            images = transform @ np.maximum(block, 0, out=block)
            lengths = np.sqrt(np.einsum("ij,ij->j", images, images))
            yield images / np.where(lengths > 0, lengths, 1)

    return sum((block @ block.T for block in directions()), np.zeros_like(transform)) / draws


def _chernoff_limit(mean: float, draws: int, alpha: float) -> float:
    """Chernoff's lower limit on an expectation: the μ < mean with draws·KL(mean ‖ μ) = ln(1/α)."""

    def surplus(log_mu: float) -> float:
        mu = math.exp(log_mu)
        return draws * (rel_entr(mean, mu) + rel_entr(1 - mean, 1 - mu)) + math.log(alpha)

    return math.exp(brentq(surplus, math.log(mean) + math.log(alpha) - 2, math.log(mean)))


def random_label_width(question: Question) -> Width:
    """The width that separates *random* labels with probability 1 - η (Cover 1965).

    It is the least n with P(Binomial(N - 1, ½) ≤ n) ≥ 1 - η, and assumes features in general
    position. It is for comparison only, and bounds nothing for the data's own labels.
    """
    count = len(question.data.distinct)
    width = 1 + int(np.count_nonzero(bdtrc(np.arange(1, count), count - 1, 0.5) > question.eta))
    note = "Cover's line: random labels on features in general position; no bound for these labels"
    return Width("random labels", "reference", math.log10(width), False, note)
