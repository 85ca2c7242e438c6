"""What a width bound is asked, and what it answers."""

import copy
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from theory.data import Dataset
from theory.errors import TheoryError
from theory.layers import RandomLayer
from theory.rationals import Number, check_level, log10, positive, show

Kind = Literal["gs22", "sufficient", "necessary", "empirical", "reference", "predicted"]
Status = Literal["formula", "sampled", "illustrative", "model", "too costly", "none"]

MOST_EFFORT = 20
LOG10_WIDEST_RATIO = 100
LOG10_COUNTABLE = 11  # a double's logarithm identifies the integers below this


def check_sampling(seed: int, effort: float) -> None:
    """Refuse a seed or an effort that no sample can be drawn with."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise TheoryError(f"the seed must be a whole number from 0, not {seed!r}")
    if positive(effort, "the effort") > MOST_EFFORT:
        raise TheoryError(f"the effort {effort} would exhaust memory; give at most {MOST_EFFORT}")


class Question:
    """How many neurons ReLU(v·x + t) separate `data` with probability 1 - η?

    v is standard normal and t uniform on [-λ, λ]; `max_bias` is λ, by default R. A sampled bound
    holds with confidence 1 - α. `effort` multiplies the work that a bound may spend.
    """

    def __init__(
        self,
        data: Dataset,
        max_bias: Number | None = None,
        *,
        eta: float = 0.05,
        alpha: float = 0.05,
        effort: float = 1.0,
        seed: int = 0,
    ) -> None:
        check_level(eta, "η")
        check_level(alpha, "α")
        check_sampling(seed, effort)
        self.data, self.eta, self.alpha, self.seed = data, float(eta), float(alpha), int(seed)
        self.effort = float(effort)
        self.max_bias = (
            data.radius if max_bias is None else positive(max_bias, "the maximal bias λ")
        )
        if abs(log10(self.max_bias / data.radius)) > LOG10_WIDEST_RATIO:
            raise TheoryError(
                f"the maximal bias λ = {show(self.max_bias)} is out of all proportion to "
                f"R = {show(data.radius)}; keep it within a factor of 1e{LOG10_WIDEST_RATIO} of R"
            )

    @property
    def bias_ratio(self) -> float:
        """λ/R, which is the maximal bias for the points `data.unit`."""
        return float(self.max_bias / self.data.radius)

    @property
    def layer(self) -> RandomLayer:
        """The random layer, for the points `data.unit`."""
        return RandomLayer((-self.bias_ratio, self.bias_ratio))

    def sharing(self, bounds: int) -> "Question":
        """The question for each of so many sampled bounds that are to hold together with 1 - α."""
        shared = copy.copy(self)
        shared.alpha = self.alpha / bounds
        return shared

    @property
    def confidence(self) -> str:
        """The words with which a sampled bound states its confidence."""
        step = 10.0 ** (math.floor(math.log10(self.alpha)) - 1)  # α is rounded up to two digits
        return f"{100 * (1 - step * math.ceil(self.alpha / step - 1e-9)):.12g}% confidence"

    def generator(self, purpose: str) -> np.random.Generator:
        """A stream fixed by the seed and the purpose alone, and independent of the others."""
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class Width:
    """One bound's answer. Without a `log10_width` it gives nothing, and `note` says why.

    `applies` is true when the bound's hypotheses hold for the data and network asked about.
    `status` says what the width rests on, or why there is none. A `sampled` one holds with the
    confidence in its note.
    """

    name: str
    kind: Kind
    log10_width: float | None
    applies: bool
    note: str
    status: Status = "formula"

    @classmethod
    def of(
        cls, name: str, kind: Kind, neurons: int, note: str, status: Status = "formula"
    ) -> "Width":
        """A whole number of neurons, from a bound that applies."""
        return cls(name, kind, math.log10(neurons), True, note, status)

    @classmethod
    def missing(cls, name: str, kind: Kind, reason: str) -> "Width":
        """No width, for this reason."""
        return cls(name, kind, None, False, reason, "none")

    @classmethod
    def too_costly(cls, name: str, kind: Kind, reason: str) -> "Width":
        """No width, because it would take more work than the effort allows."""
        return cls(name, kind, None, False, f"too costly at this effort: {reason}", "too costly")

    @property
    def neurons(self) -> int | None:
        """The width rounded up to a whole number; None if there is none or it passes 10^11."""
        if self.log10_width is None or self.log10_width > LOG10_COUNTABLE:
            return None
        return math.ceil(10**self.log10_width * (1 - 1e-13))


def log10_union_width(log10_probability: float, count: int, eta: float) -> float:
    """log₁₀ of ln(N/η)/p, the width n at which N(1 - p)ⁿ ≤ η.

    >>> round(log10_union_width(-math.log10(8192), 3, 0.05), 5)
    4.52557
    """
    check_level(eta, "η")
    if count < 1 or not log10_probability <= 0:
        raise TheoryError("the union bound needs N ≥ 1 and a probability of at most 1")
    return math.log10(math.log(count) - math.log(eta)) - log10_probability
