"""One layer with its labels, and the solver's calls that measure it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability.evidence.numerals import decimal_text
from separability.families.multiclass import ClassVerdicts, decide_classes
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.forward import LayerWeights
from separability.features.networks.neurons import Neurons
from separability.features.networks.points import FeaturePoints
from separability.features.networks.streams import Purpose, stream
from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.base import as_signs
from separability.points.enclosures import rounded
from separability.points.rows import spread_sample
from separability.questions.splits import Split, group_classes
from separability.solver import Bracket, Inseparable, Separable, Verdict, bracket_margin, decide
from separability.solver.hinge import bracket_hinge_loss
from separability.solver.labellings import Labellings
from separability.support.budget import Budget, LimitReached
from separability.tables.table import Table

_LINEAR = NetworkDistribution(0.0, 0.0, activation="linear", scaled=False)
_CONTROLS_AT_ONCE = 50
_PAIR_ROWS_A_COLUMN = 6
_ROUGH_DIGITS = 5


@dataclass(frozen=True, eq=False)
class ProbedLayer:
    """A layer to probe: the rows of `table`, passed through the layers of `network` if it has any.

    `codes` holds each row's class, numbered from 0.
    """

    name: str
    table: Table
    codes: Indices
    network: tuple[LayerWeights, ...] = ()

    @cached_property
    def points(self) -> Points:
        """The layer's exact features."""
        given = self.table.points
        return FeaturePoints(given, self.network) if self.network else given

    @property
    def classes(self) -> int:
        """The number of classes."""
        return int(self.codes.max()) + 1

    def floats(self) -> Floats:
        """The layer's features as a dense array of doubles."""
        return dense(self.points.floats(slice(None)))

    def decide(self, budget: Budget) -> Verdict | ClassVerdicts:
        """Decide the layer. With several classes, the verdict on all at once is `.joint`."""
        if self.classes == 2:
            return decide(self.points, as_signs(self.codes), budget=budget)
        return decide_classes(self.points, self.codes, budget=budget, joint_only=True)

    def margin_brackets(
        self, found: Separable | ClassVerdicts, budget: Budget
    ) -> Iterator[Bracket]:
        """Bracket the margin of each pair of classes, in a layer that was found separable."""
        problems = (
            [(self.points, as_signs(self.codes), found)]
            if isinstance(found, Separable)
            else ((pair.points, pair.signs, pair.verdict) for pair in found.pairs)
        )
        for points, signs, verdict in problems:
            budget.check()
            assert isinstance(verdict, Separable)
            yield bracket_margin(points, signs, verdict, budget)

    def hinge_losses(
        self, shared: Labellings | None, budget: Budget
    ) -> Iterator[tuple[Fraction, str | None]]:
        """Bound the least hinge loss of each class against the rest, in an inseparable layer.

        Each upper bound comes with what kept it from being close, if anything did. One of these
        losses is positive, whereas every pair of classes may be separable. With `shared` a bound
        takes a third of the time, but is proved only to 0.1%, and so has fewer digits.
        """
        for code in [1] if self.classes == 2 else range(self.classes):
            signs = as_signs(self.codes == code)
            verdict = None if self.classes == 2 else decide(self.points, signs, budget=budget)
            if shared and not isinstance(verdict, Separable) and (loss := shared.hinge_loss(signs)):
                yield Fraction(decimal_text(loss, _ROUGH_DIGITS, up=True)), None
            else:
                bracket = bracket_hinge_loss(self.points, signs, budget, verdict)
                yield bracket.upper, bracket.limit

    def relative_margin(self, margin: Fraction, budget: Budget) -> float:
        """The margin divided by the rows' root-mean-square distance from their mean.

        The result is accurate to about six digits.
        """
        points, values = self.points, self.floats()
        largest, offsets = max(values.max(), -values.min()), values - values[0]
        error = points.relative_error * largest + np.max(points.absolute_error)
        spread = float(max(offsets.max(), -offsets.min()))
        if 1e6 * error < spread < math.inf:
            offsets /= spread
            offsets -= offsets.mean(axis=0)
            variance = np.vdot(offsets, offsets) / len(offsets)
            return float(margin / Fraction(spread)) / math.sqrt(variance)
        # Rounding to doubles has lost the differences between rows, as happens after a saturated
        # activation. So compute the variance in integers, from features of enough precision.
        bits, count = 64 + int(1 / margin).bit_length(), len(values)
        rows, common = rounded(points, bits, budget).exact(np.arange(count)).common()
        squares = count * (rows * rows).sum() - (rows.sum(axis=0) ** 2).sum()
        return float(margin * count * common * 2**32 / math.isqrt(squares << 64))

    def controls(
        self, split: Split, count: int, seed: int, shared: Labellings | None, budget: Budget
    ) -> Iterator[str]:
        """The verdict's name for each of `count` shuffles of the labels among the groups.

        The shuffles depend only on the seed and the groups, so layers can be compared. `shared`
        decides them if there are two classes.
        """
        labels = np.unique(group_classes(split.groups, self.codes, seed), return_inverse=True)[1]
        for first in range(0, count, _CONTROLS_AT_ONCE):
            trials = range(count)[first : first + _CONTROLS_AT_ONCE]
            shuffles = [
                stream(seed, Purpose.LABELS, k).permutation(labels)[split.groups] for k in trials
            ]
            if shared:
                yield from shared.decide(as_signs(np.column_stack(shuffles)))
            else:
                yield from (
                    _decide_shuffled_classes(self.points, each, budget) for each in shuffles
                )

    def least_dimension(self, seed: int, trial: int, near: int | None, budget: Budget) -> int:
        """The least dimension in which one random projection of a separable layer is separable.

        The projections are the leading rows of one Gaussian matrix, which `seed` and `trial` fix.
        The guess `near` changes only the time. Raises `LimitReached` if the dimension is not
        proved.
        """
        from separability.families.joint_solver import JointSolver
        from separability.solver.warm_start import WarmStartSolver

        rows, columns = self.points.shape
        projection = Neurons(columns, seed, trial).layers([min(rows - 1, columns)], _LINEAR)
        features = FeaturePoints(self.table.points, [*self.network, *projection])
        solver = (
            WarmStartSolver(as_signs(self.codes), budget)
            if self.classes == 2
            else JointSolver(self.codes, budget)
        )
        found = solver.minimal_width(features, near)
        if found.separable_from != found.inseparable_up_to + 1:
            budget.check()
            raise LimitReached("a random projection was left undecided")
        return found.separable_from


def _decide_shuffled_classes(points: Points, codes: Indices, budget: Budget) -> str:
    """The name of the verdict on several shuffled classes.

    With many rows the two largest classes are usually inseparable already, which is quicker to
    prove.
    """
    second, largest = np.argsort(np.bincount(codes))[-2:]
    rows = np.flatnonzero((codes == largest) | (codes == second))
    if len(rows) > 2 * points.shape[1]:
        pair, signs = SubsetPoints(points, rows), as_signs(codes[rows] == largest)
        sample = spread_sample(np.arange(len(rows)), _PAIR_ROWS_A_COLUMN * (points.shape[1] + 1))
        if Labellings(SubsetPoints(points, rows[sample]), budget).proves_overlap(signs[sample]):
            return Inseparable.name
        if isinstance(decide(pair, signs, budget=budget), Inseparable):
            return Inseparable.name
    return decide_classes(points, codes, budget=budget, joint_only=True).joint.name
