"""The claims of the study's sections 3 and 4, each with its test."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from separability.questions.folder import Row
from separability.questions.reproduce import findings
from separability.questions.reproduce.result import NotRun, Results
from separability.questions.reproduce.statistics import Finding

COLUMNS = (
    *("id", "section", "claim", "statistic", "estimate", "ci_low", "ci_high"),
    *("holds_if", "verdict", "argument"),
)


class PublishedClaim(NamedTuple):
    """A claim in our words, its test on the trials, and an exact argument where there is one."""

    id: str
    section: str
    text: str
    test: Callable[[Results], Finding]
    argument: str | None = None


_LEAK = (
    "leaky(h) = a h + (1 - a) relu(h), and h is affine in x. Once d neurons with independent "
    "weights have kinks that miss the data, they span the affine functions, so every rate a "
    "strictly between 0 and 1 gives the same span, which contains ReLU's, and the same verdict."
)
_LINEAR = (
    "Linear features are affine in x, so the weights of an overlap of the data are an overlap of "
    "the features, at every width and depth."
)
_STEP = (
    "Sort distinct points along a generic direction. Each cut between neighbours is a neuron of "
    "positive probability, and these neurons with the offset span all labellings. So the "
    "probability tends to 1. At a finite width it is below 1, as it is for ReLU."
)
_STEP_DEPTH = (
    "A scaled step layer's output has a norm of at most sqrt(2). The next layer's biases have the "
    "size of the data's radius, so nearly all of its neurons are constant."
)
_NORM = "A symmetric z has E relu(z)² = E z² / 2, so the mean is exactly |x|² + λ²/3."
_ZERO = (
    "Without biases a readout is affine along each ray from the origin, so it cannot follow the "
    "signs +, -, + of whole rings; it can only fit the sampled directions."
)


def _tag(space: str) -> str:
    """The end of a claim's id: "2d" for the space "2-D"."""
    return space.lower().replace("-", "")


def _depth_claims(space: str, experiment: str) -> Iterator[PublishedClaim]:
    def better(metric: str, *pairs: tuple[int, int]) -> Callable[[Results], Finding]:
        return partial(findings.beats, experiment, metric, "depth", pairs)

    tag = _tag(space)
    yield PublishedClaim(
        f"one-layer-best-{tag}",
        "3, 3.2",
        f"In {space}, one layer separates most often, at every width.",
        better("probability", (1, 2), (1, 3)),
    )
    yield PublishedClaim(
        f"one-layer-accuracy-{tag}",
        "3.2",
        f"In {space}, one layer is more accurate than two, at every width.",
        better("accuracy", (1, 2)),
    )
    yield PublishedClaim(
        f"three-layers-worst-{tag}",
        "3.2",
        f"In {space}, three layers separate less often than one or two.",
        better("probability", (1, 3), (2, 3)),
    )


def _bias_claims(
    space: str, experiment: str, small: float, peak: float
) -> Iterator[PublishedClaim]:
    def claim(key: str, text: str, test: Callable[[Results], Finding]) -> PublishedClaim:
        return PublishedClaim(f"bias-{key}-{_tag(space)}", "3.3", f"In {space}, {text}.", test)

    for depth in (1, 2, 3):
        yield claim(
            f"best-depth-{depth}",
            f"the best λ at depth {depth} is near {peak}",
            partial(findings.best_bias, experiment, depth, peak),
        )
    yield claim(
        "rises", "raising a small λ helps", partial(findings.bias_gain, experiment, small, peak)
    )
    yield claim("drops", "a large λ does harm", partial(findings.bias_gain, experiment, 1000, peak))
    yield claim(
        "rule-flat",
        "under the layer rule, raising a small λ does not help two layers",
        partial(findings.no_gain_under_rule, experiment, small, peak),
    )
    yield claim(
        "rules-converge",
        "the two rules agree at large λ",
        partial(findings.rules_agree, experiment),
    )
    yield claim(
        "depth-order",
        "at every λ, one layer beats two and two beat three",
        partial(findings.depth_order_over_bias, experiment),
    )


def _bias_interval_claims() -> Iterator[PublishedClaim]:
    beats = partial(findings.beats, "figure08")
    yield PublishedClaim(
        "positive-bias-helps-depth",
        "3.4, 4",
        "With positive biases, two and three layers separate more often than one.",
        partial(beats, "probability", "depth", ((2, 1), (3, 1)), bias="positive"),
    )
    for depth in (2, 3):
        for metric in ("probability", "accuracy"):
            yield PublishedClaim(
                f"positive-bias-{metric}-depth-{depth}",
                "3.4",
                f"At depth {depth}, positive biases give a higher {metric} than symmetric ones.",
                partial(beats, metric, "bias", (("positive", "symmetric"),), depth=depth),
            )
        yield PublishedClaim(
            f"negative-bias-depth-{depth}",
            "3.4",
            f"At depth {depth}, negative biases separate less often than symmetric ones.",
            partial(beats, "probability", "bias", (("symmetric", "negative"),), depth=depth),
        )
    yield PublishedClaim(
        "training-raises-biases",
        "3.4, 4",
        "Training moves the biases upwards (a conjecture; tested on one layer in 2-D).",
        findings.training_shift,
    )


def _activation_claims() -> Iterator[PublishedClaim]:
    for space, experiment in (("2-D", "figure09"), ("100-D", "activations-100d")):
        tag, argument = _tag(space), _LEAK if space == "2-D" else None
        yield PublishedClaim(
            f"leak-competitive-{tag}",
            "3.5",
            f"In {space}, a leak rate of 0.7 is competitive with ReLU.",
            partial(findings.leak_competitive, experiment),
            argument,
        )
        yield PublishedClaim(
            f"leak-hurts-{tag}",
            "3.5",
            f"In {space}, leaky ReLU gets worse as it gets more linear.",
            partial(findings.leak_hurts, experiment),
            argument,
        )
        yield PublishedClaim(
            f"relu-best-{tag}",
            "4",
            f"In {space}, ReLU separates more often than leaky ReLU and step.",
            partial(findings.relu_best, experiment),
            argument,
        )
    yield PublishedClaim(
        "linear-never", "3.5", "A linear network never separates.", findings.linear_never, _LINEAR
    )
    yield PublishedClaim(
        "linear-accuracy",
        "3.5",
        "A linear network's accuracy rests at 2/3.",
        findings.linear_accuracy,
    )
    yield PublishedClaim(
        "step-never", "3.5", "Step never reaches 100%, at any width.", findings.step_never, _STEP
    )
    yield PublishedClaim(
        "step-beats-linear",
        "3.5",
        "Step is more accurate than a linear activation.",
        partial(findings.beats, "figure09", "accuracy", "activation", (("step", "linear"),)),
    )
    yield PublishedClaim(
        "step-depth-worse",
        "3.5",
        "Deeper step networks are worse (a conjecture).",
        partial(findings.beats, "deep-step", "probability", "depth", ((1, 2), (1, 3))),
        _STEP_DEPTH,
    )


def _randomness_claims() -> Iterator[PublishedClaim]:
    fixed = (("symmetric", "zero"), ("positive", "fixed-positive"), ("negative", "fixed-negative"))
    for metric in ("probability", "accuracy"):
        for pair in fixed:
            yield PublishedClaim(
                f"random-beats-{pair[1]}-{metric}",
                "3.6",
                f"Random {pair[0]} biases give a higher {metric} than their fixed mean.",
                partial(findings.beats, "figure10", metric, "bias", (pair,)),
            )
    above_zero = (("fixed-positive", "zero"), ("fixed-negative", "zero"))
    yield PublishedClaim(
        "zero-bias-worst",
        "3.6",
        "A bias of 0 is the worst fixed bias.",
        partial(findings.beats, "figure10", "probability", "bias", above_zero),
        _ZERO,
    )
    for width in (12, 32):
        yield PublishedClaim(
            f"drawing-saves-time-{width}",
            "3.6, 4",
            f"Drawing networks of width {width} finds a separating one sooner than training (2-D).",
            partial(findings.drawing_saves_time, width),
        )


CLAIMS = (
    PublishedClaim(
        "svm-measures-separability",
        "3.1",
        "The SVM's rate of success is the separation probability.",
        findings.svm_undercount,
    ),
    PublishedClaim(
        "accuracy-floor",
        "3.1",
        "The SVM's average accuracy is at least 2/3.",
        findings.accuracy_floor,
        "The constant classifier gets 2/3 right, so the best one does; an SVM need not.",
    ),
    PublishedClaim(
        "two-layers-from-33",
        "3.2",
        "In 2-D, two layers separate more often than one from width 33 on.",
        partial(findings.beats, "figure04", "probability", "depth", ((2, 1),), from_width=33),
    ),
    PublishedClaim(
        "crossing-near-33",
        "3.2",
        "In 2-D, two layers overtake one near width 33.",
        findings.overtaking,
    ),
    *_depth_claims("2-D", "figure04"),
    *_depth_claims("100-D", "figure05"),
    PublishedClaim(
        "layer-norm",
        "3.3",
        "A layer adds about λ²/3 to the squared norm.",
        findings.layer_norm,
        _NORM,
    ),
    *_bias_claims("2-D", "figure06", 100, 350),
    *_bias_claims("100-D", "figure07", 100, 500),
    *_bias_interval_claims(),
    *_activation_claims(),
    *_randomness_claims(),
    *(
        PublishedClaim(
            f"depth-helps-{tag}",
            "4",
            f"On harder 2-D data ({tag}), two layers beat one (a conjecture).",
            partial(findings.beats, "harder", "probability", "depth", ((2, 1),), data=data),
        )
        for tag, data in (
            ("spirals", "spirals"),
            ("checkerboard", "checkerboard"),
            ("six-rings", "rings:2,rings=6"),
        )
    ),
)


def claim_rows(results: Results) -> list[Row]:
    """A row for each claim whose experiments were run. An infinite number is left empty."""
    rows = []
    for claim in CLAIMS:
        with suppress(NotRun):
            found = claim.test(results)
            numbers = [float(f"{x:.4g}") if math.isfinite(x) else None for x in found.estimate]
            cells = [claim.id, claim.section, claim.text, found.statistic, *numbers]
            cells += [found.rule, found.verdict, claim.argument]
            rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows
