"""`Question`, which every width bound takes, and `Width`, which every width bound returns."""

import copy
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from theory.data import Dataset
from theory.errors import TheoryError
from theory.layers import RandomLayer
from theory.rationals import Number, check_level, log10, positive, show

Kind = Literal["gs22", "sufficient", "necessary", "empirical", "reference", "predicted"]
Status = Literal["formula", "sampled", "illustrative", "model", "too costly", "none"]

MAX_EFFORT = 20
MAX_LOG10_BIAS_RATIO = 100
LOG10_COUNTABLE = 11
"""Up to 10^11, a whole width can be recovered from its logarithm in a double."""


def check_sampling(seed: int, effort: float) -> None:
    """Raise `TheoryError` for a seed or an effort that is out of range."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise TheoryError(f"the seed must be a whole number from 0, not {seed!r}")
    if positive(effort, "the effort") > MAX_EFFORT:
        raise TheoryError(f"the effort {effort} would exhaust memory; give at most {MAX_EFFORT}")


class Question:
    """How many random neurons ReLU(v·x + t) separate `data` with probability 1 - η?

    The weights v are standard normal, and the bias t is uniform on [-λ, λ]. The arguments become
    the attributes of the same names.
    """

    data: Dataset
    """The two classes."""
    max_bias: Fraction
    """λ, the largest size of a bias. By default it is the data's radius R."""
    eta: float
    """η, the allowed probability that the layer fails to separate the classes."""
    alpha: float
    """α, the allowed probability that a bound which rests on a sample is wrong."""
    effort: float
    """A factor on the work that each sampled bound may spend; at most 20."""
    seed: int
    """The seed of everything that is sampled."""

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
        if abs(log10(self.max_bias / data.radius)) > MAX_LOG10_BIAS_RATIO:
            raise TheoryError(
                f"the maximal bias λ = {show(self.max_bias)} is out of all proportion to "
                f"R = {show(data.radius)}; keep it within a factor of 1e{MAX_LOG10_BIAS_RATIO} of R"
            )

    @property
    def bias_ratio(self) -> float:
        """λ/R: the maximal bias once the points are scaled to radius 1, as in `data.unit`."""
        return float(self.max_bias / self.data.radius)

    @property
    def layer(self) -> RandomLayer:
        """The distribution of the neurons, for the points scaled to radius 1 (`data.unit`)."""
        return RandomLayer((-self.bias_ratio, self.bias_ratio))

    def sharing(self, bounds: int) -> "Question":
        """A copy of the question with α divided by `bounds`.

        By the union bound, that many sampled bounds on the copy all hold together with
        confidence 1 - α.
        """
        shared = copy.copy(self)
        shared.alpha = self.alpha / bounds
        return shared

    @property
    def confidence(self) -> str:
        """The confidence 1 - α in words, such as "95% confidence", rounded down."""
        step = 10.0 ** (math.floor(math.log10(self.alpha)) - 1)  # α is rounded up to two digits
        return f"{100 * (1 - step * math.ceil(self.alpha / step - 1e-9)):.12g}% confidence"

    def generator(self, purpose: str) -> np.random.Generator:
        """A random generator that depends only on the seed and on `purpose`.

        Generators for different purposes are independent.
        """
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class Width:
    """A number of neurons that was bounded, measured or predicted, or why there is none."""

    name: str
    """The name of the bound, such as "union" or "p/10"."""
    kind: Kind
    """What the width says: "sufficient" or "necessary" for our bounds, "gs22" for GS22's,
    "empirical" if it was measured, "predicted", or "reference" if it is only for comparison.
    """
    log10_width: float | None
    """log₁₀ of the width, which may be astronomical. It is None if there is no width."""
    applies: bool
    """Whether the bound's hypotheses hold for the data and the network in question."""
    note: str
    """The hypotheses and the confidence in words, or the reason why there is no width."""
    status: Status = "formula"
    """What the width rests on: a "formula", a "sampled" set of neurons, a "model" without proof, or
    GS22's unknown constant ("illustrative"). Without a width it is "too costly" or "none".
    """

    @classmethod
    def of(
        cls, name: str, kind: Kind, neurons: int, note: str, status: Status = "formula"
    ) -> "Width":
        """A width that is a whole number of neurons, from a bound whose hypotheses hold."""
        return cls(name, kind, math.log10(neurons), True, note, status)

    @classmethod
    def missing(cls, name: str, kind: Kind, reason: str) -> "Width":
        """The answer of a bound that gives no width, with the `reason` as its note."""
        return cls(name, kind, None, False, reason, "none")

    @classmethod
    def too_costly(cls, name: str, kind: Kind, reason: str) -> "Width":
        """The answer of a bound that would take more work than the question's effort allows."""
        return cls(name, kind, None, False, f"too costly at this effort: {reason}", "too costly")

    @property
    def neurons(self) -> int | None:
        """The width rounded up to a whole number; None if there is none or it is above 10^11."""
        if self.log10_width is None or self.log10_width > LOG10_COUNTABLE:
            return None
        return math.ceil(10**self.log10_width * (1 - 1e-13))


def log10_union_width(log10_probability: float, count: int, eta: float) -> float:
    """log₁₀ of ln(N/η)/p, a width n at which N(1 - p)ⁿ ≤ η.

    This is the union bound: if each of N = `count` events is met by one neuron with probability at
    least p, then so many independent neurons meet them all with probability at least 1 - η.

    >>> round(log10_union_width(-math.log10(8192), 3, 0.05), 5)
    4.52557
    """
    check_level(eta, "η")
    if count < 1 or not log10_probability <= 0:
        raise TheoryError("the union bound needs N ≥ 1 and a probability of at most 1")
    return math.log10(math.log(count) - math.log(eta)) - log10_probability
