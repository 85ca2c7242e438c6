"""One layer and its labels, and each thing that is measured on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability.families.multiclass import ClassVerdicts, decide_classes
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.forward import LayerWeights
from separability.features.networks.neurons import Neurons
from separability.features.networks.points import FeaturePoints
from separability.features.networks.streams import Purpose, stream
from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.base import as_signs
from separability.points.enclosures import rounded
from separability.solver import Bracket, Inseparable, Separable, Verdict, bracket_margin, decide
from separability.solver.labellings import Labellings
from separability.support.budget import Budget, LimitReached
from separability.tables.table import Table

_LINEAR = NetworkDistribution(0.0, 0.0, activation="linear", scaled=False)
_CONTROLS_AT_ONCE = 50


@dataclass(frozen=True, eq=False)
class ProbedLayer:
    """The rows of `table`, after the layers of `network` if it has any. `codes` count from 0."""

    name: str
    table: Table
    codes: Indices
    network: tuple[LayerWeights, ...] = ()

    @cached_property
    def points(self) -> Points:
        given = self.table.points
        return FeaturePoints(given, self.network) if self.network else given

    @property
    def classes(self) -> int:
        return int(self.codes.max()) + 1

    def floats(self) -> Floats:
        return dense(self.points.floats(slice(None)))

    def decide(self, budget: Budget) -> Verdict | ClassVerdicts:
        """With several classes, the verdict on one classifier for all is its `joint`."""
        if self.classes == 2:
            return decide(self.points, as_signs(self.codes), budget=budget)
        return decide_classes(self.points, self.codes, budget=budget, joint_only=True)

    def brackets(self, found: Separable | ClassVerdicts, budget: Budget) -> Iterator[Bracket]:
        """The margin of each pair of classes, where all are separable at once."""
        if isinstance(found, Separable):
            yield bracket_margin(self.points, as_signs(self.codes), found, budget)
            return
        for pair in found.pairs:
            budget.check()
            assert isinstance(pair.verdict, Separable)
            yield bracket_margin(pair.points, pair.signs, pair.verdict, budget)

    def relative(self, margin: Fraction, budget: Budget) -> float:
        """A margin over the rows' root-mean-square distance from their mean, to about 6 digits."""
        points, values = self.points, self.floats()
        error = points.relative_error * np.abs(values).max() + np.max(points.absolute_error)
        if 1e6 * error < (unit := float(np.abs(values := values - values[0]).max())) < math.inf:
            return float(margin / Fraction(unit)) / math.sqrt((values / unit).var(axis=0).sum())
        # The doubles have lost the rows' differences, as a saturated layer's do.
        bits, count = 64 + int(1 / margin).bit_length(), len(values)
        rows, common = rounded(points, bits, budget).exact(np.arange(count)).common()
        squares = count * (rows * rows).sum() - (rows.sum(axis=0) ** 2).sum()
        return float(margin * count * common * 2**32 / math.isqrt(squares << 64))

    def controls(self, count: int, seed: int, budget: Budget) -> Iterator[str]:
        """The verdict after each shuffle of the labels. All layers get the same shuffles."""
        shared = Labellings(self.points, budget) if count and self.classes == 2 else None
        for first in range(0, count, _CONTROLS_AT_ONCE):
            trials = range(count)[first : first + _CONTROLS_AT_ONCE]
            shuffles = [stream(seed, Purpose.LABELS, k).permutation(self.codes) for k in trials]
            if shared:
                yield from shared.decide(as_signs(np.column_stack(shuffles)))
            else:
                yield from (_by_chance(self.points, codes, budget).name for codes in shuffles)

    def least_dimension(self, seed: int, trial: int, near: int | None, budget: Budget) -> int:
        """How many rows of one Gaussian matrix keep a separable layer so. Raises `LimitReached`.

        A guess `near` changes only the time.
        """
        from separability.families.repeated import JointSolver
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


def _by_chance(points: Points, codes: Indices, budget: Budget) -> Verdict:
    """Several shuffled classes. With rows enough, the two largest already overlap."""
    second, largest = np.argsort(np.bincount(codes))[-2:]
    rows = np.flatnonzero((codes == largest) | (codes == second))
    if len(rows) > 2 * points.shape[1]:
        pair = decide(SubsetPoints(points, rows), as_signs(codes[rows] == largest), budget=budget)
        if isinstance(pair, Inseparable):
            return pair
    return decide_classes(points, codes, budget=budget, joint_only=True).joint
