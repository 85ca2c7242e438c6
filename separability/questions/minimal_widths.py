"""The minimal width of a random layer: the fewest of its neurons that separate the data.

Adding neurons to one layer keeps separable data separable. So a single search in each trial gives
the verdicts at all widths.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons
from separability.points import Points, Signs
from separability.support.budget import Budget
from separability.support.workers import spread

if TYPE_CHECKING:
    from separability.solver.warm_start import MinimalWidth, WarmStartSolver

_FIRST_DRAW = 256
"""The neurons to draw at first, without a guess. If they are too few, more are drawn."""
_FIRST_REACH, _MAX_GROWTH = 1024, 8
"""A width of the grid is tried if it is at most the first number, or at most the second number
times a width that is inseparable. Otherwise a narrower layer is tried before it."""
_QUICK_SHARE = 0.05
"""The share of a time limit that the search for the minimal width may use before the grid."""


def minimal_width(
    points: Points,
    solver: "WarmStartSolver",
    neurons: Neurons,
    distribution: NetworkDistribution,
    widest: int,
    near: int | None = None,
) -> "MinimalWidth":
    """The minimal width of one trial, up to `widest`. Neurons are drawn as they are needed.

    `near` is a guess at the answer, which can only change how long the search takes.
    """
    width = min(widest, 3 * near // 2 + 16 if near else _FIRST_DRAW)
    while True:
        found = solver.minimal_width(neurons.features(points, [width], distribution), near)
        if found.inseparable_up_to < width or width == widest:
            return found
        width = min(4 * width, widest)


def minimal_width_in_time(
    points: Points,
    solver_for: Callable[[Budget], "WarmStartSolver"],
    neurons: Neurons,
    distribution: NetworkDistribution,
    grid: Sequence[int],
    budget: Budget,
) -> "MinimalWidth":
    """Decide the ascending widths of `grid`, and find the minimal width if the time allows.

    `minimal_width` needs only two proofs, and is quickest. But the widths next to the minimal one
    are by far the slowest to decide, so it could use up a time limit and settle no width of the
    grid. It therefore gets a small share of the time. If that is too little, the grid's widths are
    decided next, and a bisection has what is left.
    """
    from separability.solver.warm_start import MinimalWidth

    quick = solver_for(Budget(_QUICK_SHARE * budget.remaining))
    found = minimal_width(points, quick, neurons, distribution, grid[-1])
    if math.isinf(budget.remaining):
        return found
    low, high = found.inseparable_up_to, found.separable_from or grid[-1] + 1
    solver = solver_for(budget)
    undecided: set[int] = set()
    while high - low > 1 and budget.remaining:
        waiting = [width for width in grid if low < width < high and width not in undecided]
        # A far narrower layer is cheaper, and settles the wide ones too if it separates.
        reach = max(_FIRST_REACH, _MAX_GROWTH * low)
        if within_reach := [width for width in waiting if width <= reach]:
            width = within_reach[(len(within_reach) - 1) // 2]
        else:
            width = min(reach, (low + high) // 2)
            if width in undecided:
                break
        verdict = solver.decide(neurons.features(points, [width], distribution)).name
        if verdict == "undecided":
            undecided.add(width)
        else:
            low, high = (low, width) if verdict == "separable" else (width, high)
    return MinimalWidth(low, high if high <= grid[-1] else None)


def minimal_widths(
    points: Points,
    signs: Signs,
    distribution: NetworkDistribution,
    widest: int,
    trials: int,
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    near: int | None = None,
) -> list["MinimalWidth"]:
    """The minimal width of each trial, in order. `progress` is called as for `sweep`."""
    found: dict[int, MinimalWidth] = {}
    work = partial(_one_trial, points, signs, distribution, widest, seed, near)
    report = progress or (lambda done, total: None)
    report(0, trials)
    for chunk in spread(work, iter(range(trials)), trials, jobs):
        found.update((trial, width) for trial, width, _ in chunk)
        report(len(found), trials)
    return [found[trial] for trial in range(trials)]


def _one_trial(
    points: Points,
    signs: Signs,
    distribution: NetworkDistribution,
    widest: int,
    seed: int,
    near: int | None,
    trial: int,
) -> "MinimalWidth":
    from separability.solver.warm_start import WarmStartSolver

    neurons = Neurons(points.shape[1], seed, trial)
    return minimal_width(points, WarmStartSolver(signs), neurons, distribution, widest, near)
