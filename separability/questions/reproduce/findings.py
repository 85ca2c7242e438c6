"""The test of each claim. The constants here give precise meanings to the study's vague words."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from separability.features.networks.neurons import Neurons
from separability.points import Floats, Points
from separability.questions.intervals import ALPHA
from separability.questions.reproduce.result import NotRun, Results, training_rows
from separability.questions.reproduce.statistics import (
    Estimate,
    Finding,
    Series,
    below,
    best_place,
    crossing,
    difference,
    dominates,
    mean,
    within,
)
from separability.questions.reproduce.training import Attempt

NEAR = 0.25
"""A value is "near" the study's if it differs by at most this share."""
SAME_PROBABILITY = 0.05
SAME_ACCURACY = 0.01
"""Two probabilities or accuracies are "the same" if they differ by less than these."""
COMPETITIVE = 0.1
"""A "competitive" activation needs at most this share more neurons."""
REAL_LOSS = 0.01
"""A "worse" activation needs at least this share more neurons."""
ALWAYS = 0.99
"""A probability above this counts as "always", and one below its complement as "never"."""


def beats(
    experiment: str,
    metric: str,
    setting: str,
    pairs: Iterable[tuple[Any, Any]],
    results: Results,
    from_width: float = 0,
    **fixed: Any,
) -> Finding:
    """In each pair of values of `setting`, does the first give the higher `metric`?

    `fixed` holds the values of the other settings that choose the curves to compare.
    """

    def curve(value: Any) -> Series:
        return results.series(experiment, metric, **fixed, **{setting: value})

    named = {f"{metric}: {setting} {a} minus {b}": (curve(a), curve(b)) for a, b in pairs}
    return dominates(named, from_width)


def svm_undercount(results: Results) -> Finding:
    """Does the SVM succeed as often as the exact test, at its published 50% width?"""
    exact, svm = (
        results.series("svm-2d", metric, depth=1).at(32).values[:, 0]
        for metric in ("probability", "svm_probability")
    )
    statistic = "probability: exact minus SVM, one layer of width 32, 2-D"
    return within(statistic, difference(exact, svm), -SAME_PROBABILITY, SAME_PROBABILITY)


def accuracy_floor(results: Results) -> Finding:
    """Is the SVM's mean accuracy above 2/3 even at its worst grid point?"""
    columns = np.hstack(
        [results.series("svm-2d", "svm_accuracy", depth=depth).values for depth in (1, 2, 3)]
    ).T
    least = mean(columns[columns.mean(axis=1).argmin()], ALPHA / len(columns))
    return within("the SVM's least average accuracy on the 2-D grid", least, 2 / 3)


def overtaking(results: Results) -> Finding:
    """Do two layers overtake one near width 33, in 2-D?"""
    found = crossing(*(results.series("figure04", depth=depth) for depth in (1, 2)))
    return within("the width at which two layers overtake one", found, *_near(33))


def _near(value: float) -> tuple[float, float]:
    return value * (1 - NEAR), value * (1 + NEAR)


def layer_norm(results: Results) -> Finding:
    """Does a layer add λ²/3 to the mean squared norm of the points?"""
    job = results.jobs("figure06", depth=1, max_bias=350)[0]
    points, distribution = job.source.points, job.curve.distribution

    def mean_squared_norm(rows: Points) -> float:
        return (rows.floats(slice(None)) ** 2).sum(axis=1).mean()

    predicted = mean_squared_norm(points) + distribution.max_bias**2 / 3
    ratios = []
    for trial in range(job.trials):
        neurons = Neurons(points.shape[1], job.spec.seed, trial)
        ratios.append(mean_squared_norm(neurons.features(points, [30], distribution)) / predicted)
    return within("mean squared norm over its prediction", mean(np.array(ratios)), 0.95, 1.05)


def _over_bias(results: Results, experiment: str, depth: int, rule: str) -> Series:
    """The probability against λ. One layer was run under only one rule, which cannot affect it."""
    return results.series(experiment, depth=depth, bias_rule=rule if depth > 1 else "layer")


def best_bias(experiment: str, depth: int, peak: float, results: Results) -> Finding:
    """Is the λ with the highest probability near the study's `peak`?"""
    found = best_place(_over_bias(results, experiment, depth, "same"))
    return within(
        "the λ, the same in all layers, with the highest probability", found, *_near(peak)
    )


def bias_gain(experiment: str, other: float, peak: float, results: Results) -> Finding:
    """Does one layer separate more often at the λ `peak` than at the λ `other`?"""
    gain = difference(*_over_bias(results, experiment, 1, "same").at(peak, other).values.T)
    return within(f"probability: λ {peak} minus λ {other}, one layer", gain, 0)


def no_gain_under_rule(experiment: str, small: float, peak: float, results: Results) -> Finding:
    """Under the layer rule, do two layers gain nothing as λ rises from `small` to `peak`?"""
    gain = difference(*_over_bias(results, experiment, 2, "layer").at(peak, small).values.T)
    return below(f"probability: λ {peak} minus λ {small}, two layers", gain, SAME_PROBABILITY)


def rules_agree(experiment: str, results: Results) -> Finding:
    """Do the two rules for later layers give the same probability at the largest λ?"""
    by_layer, same = (_over_bias(results, experiment, 2, rule) for rule in ("layer", "same"))
    statistic = f"probability: layer rule minus same λ, two layers, at λ {same.places[-1]:g}"
    gap = difference(by_layer.values[:, -1], same.values[:, -1])
    return within(statistic, gap, -SAME_PROBABILITY, SAME_PROBABILITY)


def depth_order_over_bias(experiment: str, results: Results) -> Finding:
    """Does each added layer lower the probability, at every λ and under both rules?"""
    return dominates(
        {
            f"probability: depth {depth} minus {depth + 1} (rule: {rule})": (
                _over_bias(results, experiment, depth, rule),
                _over_bias(results, experiment, depth + 1, rule),
            )
            for rule in ("layer", "same")
            for depth in (1, 2)
        }
    )


def _extra_neurons(results: Results, experiment: str, leak: float, base: float) -> Estimate:
    """The mean relative rise in the minimal width, from the leak `base` to `leak`.

    A minimal width beyond the grid counts as one more than the greatest width.
    """

    def widths(rate: float) -> Floats:
        (job,) = results.jobs(experiment, activation="leaky" if rate else "relu", leak=rate)
        return np.minimum(results.minimal_widths(job), job.curve.widths[-1] + 1)

    return mean(widths(leak) / widths(base) - 1)


def leak_competitive(experiment: str, results: Results) -> Finding:
    """Does a leak of 0.7 need at most slightly more neurons than ReLU?"""
    statistic = "relative rise in the minimal width from ReLU to a leak of 0.7"
    return below(statistic, _extra_neurons(results, experiment, 0.7, 0), COMPETITIVE)


def leak_hurts(experiment: str, results: Results) -> Finding:
    """Does a leak of 0.9 need more neurons than a leak of 0.3?"""
    statistic = "relative rise in the minimal width from a leak of 0.3 to 0.9"
    return within(statistic, _extra_neurons(results, experiment, 0.9, 0.3), REAL_LOSS)


def relu_best(experiment: str, results: Results) -> Finding:
    """Does ReLU separate more often than each leaky ReLU and than step?"""
    relu = results.series(experiment, activation="relu")
    rivals = {f"leak {leak}": results.series(experiment, leak=leak) for leak in (0.3, 0.7, 0.9)}
    rivals["step"] = results.series(experiment, activation="step")
    return dominates({f"probability: ReLU minus {k}": (relu, rival) for k, rival in rivals.items()})


def linear_never(results: Results) -> Finding:
    """Do linear networks almost never separate, at any width?"""
    separated = results.series("figure09", activation="linear").values.max(axis=1)
    return below("the share of trials separable at any width", mean(separated), 1 - ALWAYS)


def linear_accuracy(results: Results) -> Finding:
    """Does the widest linear network stay at the accuracy of a constant classifier?"""
    widest = results.series("figure09", "accuracy", activation="linear").values[:, -1]
    return below("the accuracy at the widest width", mean(widest), 2 / 3 + SAME_ACCURACY)


def step_never(results: Results) -> Finding:
    """Does step fall short of always separating, even at the greatest width?"""
    step = results.series("figure09", activation="step")
    return below(f"probability at width {step.places[-1]}", mean(step.values[:, -1]), ALWAYS)


def training_shift(results: Results) -> Finding:
    """Does training raise the mean bias in most trials?"""
    if not results.training:
        raise NotRun("training")
    # Shifts have heavy tails, since a neuron's scale is free. So only their signs are counted.
    rose = [
        np.median([Attempt(*attempt).bias_shift for attempt in trial]) > 0
        for trial in results.store.results(results.training[0])
    ]
    return within("the share of trials in which the mean bias rose", mean(np.array(rose)), 0.5)


def drawing_saves_time(width: int, results: Results) -> Finding:
    """At this width, does drawing networks find a separating one sooner than training?"""
    if not results.training:
        raise NotRun("training")
    row = next(row for row in training_rows(results) if row["width"] == width)

    def ratio(drawn: float | None, trained: float | None) -> float:
        if drawn is None:  # None stands for an unbounded time
            return math.inf
        return 0 if trained is None else drawn / trained

    found = Estimate(
        value=ratio(row["random_seconds"], row["trained_seconds"]),
        low=ratio(row["random_seconds_low"], row["trained_seconds_high"]),
        high=ratio(row["random_seconds_high"], row["trained_seconds_low"]),
    )
    return below("CPU time until the first success: drawn over trained", found, 1)
