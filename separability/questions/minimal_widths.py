"""The minimal width of a random layer: the fewest of its neurons that separate the data.

Adding neurons to one layer keeps separable data separable. So a single search in each trial gives
the verdicts at all widths.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons
from separability.points import Points, Signs
from separability.support.workers import spread

if TYPE_CHECKING:
    from separability.solver.warm_start import MinimalWidth, WarmStartSolver

_FIRST_DRAW = 256
"""The neurons to draw at first, without a guess. If they are too few, more are drawn."""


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
