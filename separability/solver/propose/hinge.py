"""The least hinge loss in floats, by Mehrotra's interior-point method on the normal equations.

For signed rows z with weights c, the loss of a direction b is Σ c max(0, 1 - z·b). The dual problem
gives each row a share t between 0 and 1, and maximises Σ c t subject to Σ c t z = 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import get_blas_funcs

from separability.points import Floats, Indices, Matrix, Signs
from separability.points.rows import lowest
from separability.solver.gram import STRIPE, factorise
from separability.solver.propose.whitening import Whitening, gram_matrix
from separability.support.budget import Budget

GAPS = (3e-8, 1e-10, 1e-13)
"""A proposal is made when the relative gap between the two problems passes each of these."""
SETTLED = 1e-6
"""A share is set to 0 or 1 only from this near, since the basic rows must make up for that."""
MAX_STEPS = 400
MAX_LOSS = 1e6
"""An iterate with a larger loss has diverged, since the zero direction has a loss of 1."""
RESERVED_TIME = 0.35
"""When only this fraction of the time is left, the iterate is proposed as it is."""
MIN_ROUGH_COLUMNS = 64
"""From this many columns on, the Gram matrix costs so much that an approximation pays."""
MIN_SINGLE_GAP = 1e-4
"""While the Gram matrix is approximate and the gap is above this, single precision suffices."""
LIGHT_WEIGHT = 0.05
"""In d columns, a row is light if it has less than this fraction of the d-th largest weight.
The fraction falls with the gap, since the last steps must be accurate.
"""
MAX_WORKING_SETS = 3
"""After this many working sets of tall data have failed, all rows are solved for."""
WARM_STEPS, WARM_REACH, WARM_PRODUCT = 20, 3.0, 0.1
"""The warm-up's steps, the most that one raises a typical score, and half the gap after them."""
_PLUS_MINUS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True)
class HingeProposal:
    """A direction with nearly the least loss, and shares that nearly balance the rows."""

    direction: Floats
    shares: Floats
    is_early: bool = False
    """Whether this is only a step on the way, offered because time is running out."""


def _weighted_gram(rows: Matrix, weights: Floats, budget: Budget) -> Floats:
    """The upper triangle of `rows.T @ diag(weights) @ rows`."""
    return gram_matrix(rows * np.sqrt(weights)[:, None], budget)


def _rough_gram(rows: Matrix, weights: Floats, light: float) -> Floats:
    """Nearly `_weighted_gram` of whitened rows, from the heavy rows alone.

    The light rows are all given their mean weight. As the Gram matrix of all rows is a multiple of
    the identity, they then need not be read. The product has the precision of `rows`.
    """
    count, width = rows.shape
    is_light = weights < light * np.partition(weights, count - width)[count - width]
    mean, heavy = weights[is_light].sum() / max(is_light.sum(), 1), np.flatnonzero(~is_light)
    gram = np.zeros((width, width), rows.dtype, order="F")
    add_product = get_blas_funcs("syrk", (gram,))
    for block in np.array_split(heavy, len(heavy) // STRIPE + 1):
        part = rows[block]
        part *= np.sqrt(weights[block, None] - mean, dtype=gram.dtype)
        add_product(1.0, part.T, 1.0, gram, overwrite_c=True)
    gram.flat[:: width + 1] += mean * count
    return gram.astype(float, copy=False)


def _factor(gram: Floats, budget: Budget) -> Floats | None:
    """The Cholesky factor of an upper triangle, after adding a ridge for dependent columns."""
    for ridge in (1e-14, 1e-10, 1e-6):
        factor = gram.copy(order="F")
        factor.flat[:: len(gram) + 1] *= 1 + ridge
        shift = ridge * 1e-6 * gram.diagonal().max()
        if len(gram) > 4 * STRIPE:  # This way is slower, but can be interrupted.
            if factorise(factor, shift, budget):
                return factor
            continue
        factor.flat[:: len(gram) + 1] += shift
        if not lapack.dpotrf(factor, overwrite_a=True, clean=False)[1]:
            return factor
    return None


class _InteriorPoint:
    """The iterate of a primal-dual method.

    `primal` holds each row's share t and its complement 1 - t. `dual` holds the row's surplus over
    a score of 1, and its loss. At the optimum their entrywise product is zero.
    """

    def __init__(
        self, rows: Matrix, weights: Floats, start: Floats, whitened: bool = False
    ) -> None:
        self._rows, self._weights, self._direction = rows, weights / weights.sum(), start
        self._slacks = 1 - rows @ start
        self._dual = np.maximum([-self._slacks, self._slacks], 0) + np.abs(self._slacks).mean()
        self._primal = self._dual[::-1] / self._dual.sum(axis=0)
        if not start.any():  # Most shares end at 0, and starting near there saves many steps.
            self._primal[:] = [[0.2], [0.8]]
        self._may_be_rough = whitened and rows.shape[1] >= MIN_ROUGH_COLUMNS
        self._single = rows.astype(np.float32) if self._may_be_rough else None
        self._last_system: tuple[Floats, Floats] | None = None

    def warm_up(self, budget: Budget) -> None:
        """Replace the first and costliest steps by cheap ones of Douglas and Rachford's method.

        The rows must be whitened, so that projecting on the span of their columns is two products.
        """
        rows = self._rows if self._single is None else self._single
        reach = (WARM_REACH * len(rows) * self._weights).astype(rows.dtype)
        iterate = np.full(len(rows), 2, rows.dtype)
        for _ in range(WARM_STEPS):
            budget.check()
            scores = rows @ (direction := iterate @ rows / len(rows))
            reflected = 2 * scores - iterate
            iterate += 1.6 * (reflected + (1 - reflected).clip(0, reach) - scores)
        self._direction, self._slacks = direction.astype(float), 1 - scores.astype(float)
        # These shares fit the slacks, and make every product of primal and dual the same.
        tilt = self._slacks / (np.hypot(self._slacks, 2 * WARM_PRODUCT) + 2 * WARM_PRODUCT)
        self._primal = (1 + tilt * _PLUS_MINUS) / 2
        self._dual = WARM_PRODUCT / self._primal

    def _iterates(self, budget: Budget) -> Iterator[tuple[float, float]]:
        """Yield the loss and the gap before each step, until the steps fail."""
        for _ in range(MAX_STEPS):
            budget.check()
            loss = self._weights @ np.maximum(self._slacks, 0)
            gap = (self._primal * self._dual).sum(axis=0) @ self._weights
            yield loss, gap
            if not (0 < loss < MAX_LOSS and self._step(gap, budget)):
                return

    def proposals(self, budget: Budget) -> Iterator[HingeProposal]:
        """A proposal for each of `GAPS`, or a last one when the steps fail."""
        gaps, reserve = list(GAPS), RESERVED_TIME * budget.remaining
        for loss, gap in self._iterates(budget):
            if gap < gaps[0] * loss:
                yield self.proposal()
                if not (gaps := [each for each in gaps if each * loss <= gap]):
                    return
            if budget.remaining < reserve:
                reserve = 0
                yield self._early_proposal(budget)
        yield self.proposal()

    def interior_proposals(self, width: float, budget: Budget) -> Iterator[HingeProposal]:
        """The first three iterates with a relative gap below `width`, with their shares balanced.

        No share is set to 0 or 1, and the last step's matrix serves again to balance them.
        """
        close = (None for loss, gap in self._iterates(budget) if gap < width * loss)
        for _ in islice(close, 3):
            if self._last_system is None:
                continue
            shares, (factor, scaling) = self._primal[0], self._last_system
            for _ in range(3):
                change = lapack.dpotrs(factor, (self._weights * shares) @ self._rows)[0]
                shares = shares - scaling * (self._rows @ change)
            yield HingeProposal(self._direction, shares)

    def proposal(self) -> HingeProposal:
        """The iterate, in which each share that is on its way to 0 or 1 is set to that."""
        (shares, rest), (surplus, loss) = self._primal, self._dual
        settled = np.where(rest < np.minimum(loss, SETTLED), 1.0, shares)
        return HingeProposal(self._direction, settled * (shares > np.minimum(surplus, SETTLED)))

    def _early_proposal(self, budget: Budget) -> HingeProposal:
        """The iterate, with its shares changed by the least relative amounts that balance them."""
        shares, rows = self._primal[0], self._rows
        gram = _weighted_gram(rows, self._weights * shares, budget)
        if (factor := _factor(gram, budget)) is not None:
            shares = shares * (1 - rows @ lapack.dpotrs(factor, (self._weights * shares) @ rows)[0])
        return HingeProposal(self._direction, shares.clip(0) / max(shares.max(), 1), is_early=True)

    def _step(self, gap: float, budget: Budget) -> bool:
        """Take one predictor-corrector step. False if doubles have run out of digits."""
        rows, weights, primal, dual = self._rows, self._weights, self._primal, self._dual
        ratios = dual / primal
        scaling = 1 / (ratios[0] + ratios[1])
        if self._single is not None and self._may_be_rough and gap > MIN_SINGLE_GAP:
            rows = self._single
        elif self._single is not None:
            self._single, self._slacks = None, 1 - rows @ self._direction
        imbalance = (weights * primal[0]).astype(rows.dtype) @ rows
        # A rough matrix disturbs the balance, so it is given up for good once that lags behind.
        self._may_be_rough &= bool(np.linalg.norm(imbalance) < gap / 2)
        if self._may_be_rough:
            gram = _rough_gram(rows, weights * scaling, min(LIGHT_WEIGHT, 10 * gap))
        else:
            gram = _weighted_gram(self._rows, weights * scaling, budget)
        if (factor := _factor(gram, budget)) is None:
            return False
        self._last_system = factor, scaling

        def newton(targets: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            """The changes that would make the products of primal and dual `targets * primal`."""
            pull = scaling * (self._slacks + targets[0] - targets[1])
            right = imbalance + (weights * pull).astype(rows.dtype) @ rows
            change = lapack.dpotrs(factor, right)[0]
            rates = (rows @ change.astype(rows.dtype)).astype(float)
            primal_change = (pull - scaling * rates) * _PLUS_MINUS
            return change, rates, primal_change, targets - dual - ratios * primal_change

        *_, primal_change, dual_change = newton(np.zeros((2, 1)))
        next_primal = primal + _step_length(primal, primal_change) * primal_change
        next_dual = dual + _step_length(dual, dual_change) * dual_change
        centre = gap / 2 * ((next_primal * next_dual).sum(axis=0) @ weights / gap) ** 3
        targets = (centre - primal_change * dual_change) / primal
        change, rates, primal_change, dual_change = newton(targets)
        if not np.isfinite(dual_change).all():
            return False
        length = _step_length(dual, dual_change)
        self._primal = primal + _step_length(primal, primal_change) * primal_change
        self._dual, self._direction = dual + length * dual_change, self._direction + length * change
        self._slacks -= length * rates
        return True


def _step_length(positive: Floats, change: Floats) -> float:
    """The longest step, up to 1, that stops just short of making an entry zero."""
    return 0.995 / max(-(change / positive).min(), 0.995)


def _smoothed_direction(
    space: Whitening, weights: Floats, classes: list[Indices], size: int, budget: Budget
) -> Floats:
    """A rough solution, by Newton's method on a loss whose corner is rounded ever less.

    Only the rows within the rounded corner give curvature. Each step halves their number in each
    class, down to a fraction of `size`.
    """
    direction, slacks, widths = np.zeros(space.width), np.ones(len(weights)), np.ones(len(weights))

    def pull(slacks: Floats) -> Floats:
        return weights * (slacks / (2 * widths) + 0.5).clip(0, 1)

    for step in range(int(np.log2(len(weights) / size)) + 3):
        budget.check()
        gram = np.zeros((space.width, space.width), order="F")
        for rows in classes:
            distances = np.abs(slacks[rows])
            last = max(len(rows) >> step, min(len(rows), size) // 4, 1) - 1
            widths[rows] = width = max(np.partition(distances, last)[last], 1e-3)
            band = rows[distances <= width]
            sample = band[:: (stride := 2 * len(band) // size + 1)]
            gram += _weighted_gram(space.rows(sample), weights[sample] * stride / width / 2, budget)
        # The ridge keeps the step short in rare columns, which the sample can miss.
        gram.flat[:: len(gram) + 1] += 0.02 * np.median(gram.diagonal())
        if (factor := _factor(gram, budget)) is None:
            break
        gradient = space.weighted_sum(pull(slacks))
        change = lapack.dpotrs(factor, gradient)[0]
        rates = space.scores(change)
        # Search along the line for a point where the loss has nearly stopped falling.
        low, high, length = 0.0, 8.0, 1.0
        for _ in range(12):
            if abs(descent := pull(slacks - length * rates) @ rates) <= gradient @ change / 10:
                break
            low, high = (length, high) if descent > 0 else (low, length)
            length = min(2 * length, (low + high) / 2)
        direction, slacks = direction + length * change, slacks - length * rates
    return direction


def _tall_proposals(
    space: Whitening, weights: Floats, signs: Signs, size: int, budget: Budget
) -> Iterator[HingeProposal]:
    """Solve only for the `size` rows whose scores are nearest to 1 (Portnoy and Koenker, 1997).

    The rows that score less are merged into their mean, and those that score more are left out. The
    working set grows if one of those turns out to be on the other side of 1.
    """
    classes = [rows for sign in (-1, 1) if len(rows := np.flatnonzero(signs == sign))]
    start = _smoothed_direction(space, weights, classes, size, budget)
    slacks, is_working = 1 - space.scores(start), np.zeros(len(weights), dtype=bool)
    for attempt in range(MAX_WORKING_SETS):
        for members in classes:
            is_working[members[lowest(np.abs(slacks[members]), size // 2 << attempt)]] = True
        rows, merged = np.flatnonzero(is_working), weights * ((slacks > 0) & ~is_working)
        if 2 * len(rows) > len(weights):
            return
        mass = merged.sum() + weights.min() / 1e6
        part = np.vstack([space.rows(rows), space.weighted_sum(merged / mass)])
        for found in _InteriorPoint(part, np.append(weights[rows], mass), start).proposals(budget):
            now = 1 - space.scores(found.direction)
            crossed = np.flatnonzero(~is_working & ((now > 0) != (slacks > 0)))
            if np.abs(now[crossed]).max(initial=0) > GAPS[0] and not found.is_early:
                break
            shares = (merged > 0) * found.shares[-1]
            shares[rows] = found.shares[:-1]
            yield replace(found, shares=shares)
        else:
            return
        is_working[crossed[lowest(np.abs(slacks[crossed]), size)]] = True


def interior_proposals(
    rows: Floats, weights: Floats, width: float, budget: Budget
) -> Iterator[HingeProposal]:
    """Proposals for whitened rows, within this relative `width`, whose shares are all positive."""
    iterate = _InteriorPoint(rows, weights, np.zeros(rows.shape[1]), whitened=True)
    iterate.warm_up(budget)
    return iterate.interior_proposals(width, budget)


def working_set_size(count: int, width: int) -> int | None:
    """How many rows of tall data to solve for at first. None if it is faster to solve for all."""
    size = int(np.sqrt(count * width)) + 500
    return size if 5 * size < count else None


def hinge_proposals(
    space: Whitening, weights: Floats, signs: Signs, budget: Budget
) -> Iterator[HingeProposal]:
    """Ever more accurate proposals, with directions in the coordinates of `space`."""
    if space.is_whitened and (size := working_set_size(len(weights), space.width)):
        yield from _tall_proposals(space, weights, signs, size, budget)
    rows, start = space.rows(slice(None)), np.zeros(space.width)
    yield from _InteriorPoint(rows, weights, start, space.is_whitened).proposals(budget)
