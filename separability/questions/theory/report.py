"""The sentences and tables of `theory` and `construct`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from separability.questions.theory.compare import Findings
from separability.questions.theory.margin_curve import MarginCurve
from separability.questions.theory.measured import OwnNetwork, has_rare_kinks
from separability.questions.theory.rare_kinks import log10_kink_share
from separability.questions.theory.tables import STORED_DIGITS, formula
from separability.support.text import counted, listing, power_text, size_text, success_text
from theory import Dataset, Layer, Readout, Width
from theory.rationals import show

_LOG10_USELESS_RATIO = 4
"""An upper bound is called useless if it is this many orders of magnitude above the width."""
_OFFSET_IN_SPREADS = 10
"""Data whose radius is more than this multiple of its spread is said to lie far from the origin."""


@dataclass(frozen=True)
class PrintedTable:
    """A table to print, with a heading above it and notes on its rows below it."""

    heading: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Mapping[str, str] = field(default_factory=dict)


def headline(found: Findings) -> str:
    """The question that a comparison answers."""
    level = success_text(found.question.eta)
    return f"{found.name}: random ReLU neurons that separate it with probability {level}"


def facts(found: Findings) -> dict[str, str]:
    """A comparison's answer, as a line for each topic."""
    max_bias = show(found.question.max_bias)
    return {
        "measured": _measured(found),
        "predicted": _predicted(found.widths["predicted"]),
        "proved": proved_range(found),
        "GS22": _gs22(found, "q"),
        "by p/10": _gs22(found, "p/10") if "p/10" in found.own_networks else "",
        "by p": _gs22(found, "p") if "p" in found.own_networks else "",
        "margin": _margin(found, found.random_margins) if found.random_margins else "",
        "data": f"{_geometry(found.question.data)}; biases uniform on [-λ, λ], λ = {max_bias}",
        "note": rare_kinks_note(found),
        "read": "; ".join(found.notes),
    }


def short_summary(found: Findings) -> str:
    """The measured, the predicted and the least sufficient width, for a repr."""
    widths = found.widths["measured"], found.widths["predicted"], found.tightest
    return ", ".join(f"{width.name} {width_text(width)}" for width in widths)


def width_text(width: Width) -> str:
    """A width as text."""
    return power_text(width.log10_width)


def _geometry(data: Dataset) -> str:
    return (
        f"N = {data.count:,}, d = {data.dimension:,}, R = {show(data.radius)}, δ = {show(data.gap)}"
    )


def share_text(found: Findings) -> str:
    """The share 1 - η of the networks, such as "95%"."""
    eta = found.question.eta
    return f"{100 * (1 - eta):.12g}%" if eta >= 1e-6 else f"a share {success_text(eta)}"


def margin_text(margin: float) -> str:
    """A margin to three digits."""
    return size_text(math.log10(margin)) if 1000 <= margin < 1e9 else f"{margin:.3g}"


def _measured(found: Findings) -> str:
    measured = found.widths["measured"]
    if not measured.applies:
        return measured.note
    text = f"{width_text(measured)}, in {counted(found.trials, 'trial')}"
    low, high = found.widths["measured lower limit"], found.widths["measured upper limit"]
    for limit in high, low:
        if not limit.applies:
            return f"{text} (no confidence interval: {limit.note})"
    level = f"{100 * (1 - 2 * found.question.alpha):g}%"
    return f"{text} ({level} confidence interval: {width_text(low)} to {width_text(high)})"


def _predicted(predicted: Width) -> str:
    if not predicted.applies:
        return predicted.note
    return f"{width_text(predicted)}, from a model that runs no trial; this is not a bound"


def proved_range(found: Findings) -> str:
    """Our necessary width and our least sufficient one, or why the latter is of no use."""
    necessary, sufficient = found.widths["unsplit overlap"], found.tightest
    lower = f"at least {width_text(necessary)} ({necessary.name})"
    upper = f"{width_text(sufficient)} ({sufficient.name} bound)"
    confidence = ""
    if "sampled" in (necessary.status, sufficient.status):
        confidence = f", with {found.question.confidence}"
    if not _is_useless(found, sufficient):
        bounds = f"{lower} and at most {upper}" if necessary.applies else f"at most {upper}"
        return bounds + confidence
    ours = [width for width in found.widths.values() if width.kind == "sufficient"]
    if costly := [width.name for width in ours if width.status == "too costly"]:
        reason = f"the sharper ones are too costly at this effort ({listing(costly)}) or too weak"
    else:
        reason = "the neurons that the sharper ones count on are too rare on this data"
    useless = f"no upper bound of ours is useful here, since {reason}; the best is {upper}"
    return f"{lower}{confidence}; {useless}" if necessary.applies else useless


def _is_useless(found: Findings, sufficient: Width) -> bool:
    """Whether a bound is far above the measured width.

    Without a measured width it is compared with the predicted one, and without that with N.
    """
    known = (found.widths[name].log10_width for name in ("measured", "predicted"))
    typical = next((x for x in known if x is not None), math.log10(found.question.data.count))
    return (sufficient.log10_width or 0) > typical + _LOG10_USELESS_RATIO


def _gs22(found: Findings, name: str) -> str:
    """One of GS22's bounds with its numbers, and the width of the network that it is about."""
    bound = found.widths[name]
    if (own := found.own_networks.get(name)) is None:
        return f"{formula(bound)} has no value: {bound.note}"
    guarantee, question = own.guarantee, found.question
    text = f"{formula(bound)} = {width_text(bound)}, with "
    if name == "q":
        text += f"N = {len(question.data.distinct):,}, η = {question.eta:g} and "
    text += f"{name} = {size_text(guarantee.log10_probability)}"
    if guarantee.illustrative:
        text += f" (illustrative, C = {show(found.constant)})"
    weights = "unit weights, " if guarantee.unit_weights else ""
    network = f"its own network ({weights}λ = {show(guarantee.max_bias)})"
    if own.measured.applies:
        return f"{text}; {network} needed {width_text(own.measured)}"
    return f"{text}; {network} has no measured width: {own.measured.note}"


def _margin(found: Findings, curve: MarginCurve) -> str:
    """The margin at about four times the median minimal width, its limit, and GS22's margin."""
    clauses, modelled = [], []
    if (point := curve.typical) is not None:
        width = f"at {power_text(math.log10(point.width))} neurons"
        if point.measured is not None:
            clauses.append(f"median {margin_text(point.measured)} {width}")
            width = "there"
        if point.guaranteed is not None:
            clauses[0] += (
                f", where {share_text(found)} of networks reach {margin_text(point.guaranteed)}"
            )
        if point.predicted is not None:
            modelled.append(f"predicted {margin_text(point.predicted)} {width}")
    if curve.limit is not None:
        modelled.append(f"{margin_text(curve.limit)} at infinite width")
        clauses.append(f"{' and '.join(modelled)}, with no certificate")
    promised = size_text(found.log10_gs22_margin)
    clauses.append(f"GS22's M(γ, N) = {promised}, which we cannot prove for a random layer")
    return "; ".join([*clauses, *curve.gaps])


def rare_kinks_note(found: Findings) -> str:
    """Why the width is so large, if nearly all neurons miss the data; otherwise nothing."""
    question, data = found.question, found.question.data
    if not has_rare_kinks(question):
        return ""
    one_in = size_text(-log10_kink_share(data, question.max_bias))
    text = f"only about 1 neuron in {one_in} has its kink among the rows"
    if data.radius > _OFFSET_IN_SPREADS * data.spread:
        return f"{text}, which lie far from the origin; with centred columns many more would"
    return f"{text}, since λ is large beside their spread"


def cover_note(found: Findings) -> str:
    """What GS22's bounds gain when N counts the balls of a cover and not the points."""
    widths = found.widths
    lowered = [
        name
        for name in found.own_networks
        if widths[f"{name} on a cover"].log10_width != widths[name].log10_width
    ]
    text = "GS22 also lets N count small balls that cover the data, in place of its points."
    if not lowered:
        return f"{text} Here the cover saved nothing: the bounds on a cover equal those above."
    return f"{text} That lowers the bound by {listing(lowered)}, but only through log N."


def details(found: Findings) -> list[PrintedTable]:
    """The worked bound, and every width, probability and margin, as tables to print."""
    margins = [[row.name, size_text(row.log10_margin), row.note] for row in found.margins.values()]
    printed = [
        worked_bound(found),
        own_networks(found),
        _width_table(found),
        _probability_table(found),
        _margin_curve_table(found.random_margins or MarginCurve()),
        PrintedTable("Margins on the features of Algorithm 1", ["margin", "size", "note"], margins),
    ]
    return [each for each in printed if each.rows]


def worked_bound(found: Findings) -> PrintedTable:
    """Each step from the data to GS22's bound n ≥ log(N/η)/q, and to its margin."""
    data, own = found.question.data, found.own_networks.get("q")
    w = found.gaussian_width
    rows = [
        ["N", "the number of distinct rows", f"{len(data.distinct):,}"],
        ["η", "the allowed probability of failure", f"{found.question.eta:g}"],
        ["R", "the largest norm of a row", show(data.radius)],
        ["δ", "the least distance between the classes", show(data.gap)],
        [
            "w",
            "the Gaussian width of the rows and the classes' differences",
            f"{show(w.value)} ± {show(w.error, 2)}",
        ],
        ["C", "GS22's unspecified constant, as chosen here", show(found.constant)],
        ["k", "C·(32R/δ²)²·(w² + R²)", show(found.k)],
    ]
    if own is None:
        rows.append(["q", found.widths["q"].note, "none"])
    else:
        bound = own.guarantee
        rows += [
            [
                "λ",
                "the largest size of a bias in GS22's network, at least 9R√k/8",
                show(bound.max_bias),
            ],
            ["q", "R/(4λ√k)·(2δ²/(81R²))ᵏ", size_text(bound.log10_probability)],
            ["n", "log(N/η)/q", width_text(found.widths["q"])],
            ["γ", "δ²/(18R√k)", show(bound.gamma)],
            [
                "M(γ, N)",
                "√(4R(R + γ)/(N·((1 + 2R/γ)²ᴺ - 1)))",
                size_text(found.log10_gs22_margin),
            ],
        ]
    return PrintedTable("GS22's bound, worked out", ["symbol", "what it is", "value"], rows)


def own_networks(found: Findings) -> PrintedTable:
    """Each of GS22's bounds beside the width that was measured on its own network."""

    def row(name: str, own: OwnNetwork) -> list[str]:
        bound, low, high = found.widths[name], own.lower_limit, own.upper_limit
        return [
            formula(bound) or name,
            "length 1" if own.guarantee.unit_weights else "Gaussian",
            show(own.guarantee.max_bias),
            size_text(own.guarantee.log10_probability),
            width_text(bound),
            width_text(own.measured) if own.measured.applies else "none",
            f"{width_text(low)} to {width_text(high)}" if low.applies and high.applies else "none",
            width_text(own.median),
        ]

    def note(measured: Width) -> str:
        lead = "the measured width" if measured.applies else "no width was measured:"
        return f"{lead} {measured.note}"

    return PrintedTable(
        "GS22's bounds, each beside the width of its own network",
        ["bound", "weights", "λ", "q or p", "its width", "measured", "90% interval", "median"],
        [row(name, own) for name, own in found.own_networks.items()],
        {name: note(own.measured) for name, own in found.own_networks.items()},
    )


def _margin_curve_table(curve: MarginCurve) -> PrintedTable:
    rows = [
        [f"{width:,}", *("" if x is None else margin_text(x) for x in margins), f"{trials:,}"]
        for width, *margins, trials in curve.points
    ]
    heading = (
        "Margins of the random layer times √(2/n); the prediction and the limit have no certificate"
    )
    header = ["width", "median", "lower quartile", "upper quartile", "guaranteed", "predicted"]
    return PrintedTable(heading, [*header, "limit", "trials"], rows)


def _width_table(found: Findings) -> PrintedTable:
    measured = found.widths["measured"]

    def over_measured(width: Width) -> str:
        if width.log10_width is None or measured.log10_width is None or not measured.applies:
            return ""
        return size_text(width.log10_width - measured.log10_width)

    rows = [
        [w.name, w.kind, width_text(w), over_measured(w), "yes" if w.applies else "no", w.status]
        for w in found.widths.values()
    ]
    header = ["bound", "kind", "width", "/ measured", "applies", "status"]
    return PrintedTable(
        "", header, rows, {width.name: width.note for width in found.widths.values()}
    )


def _probability_table(found: Findings) -> PrintedTable:
    def estimate(log10: float | None) -> str:
        return "too rare to see" if log10 is None else size_text(log10)

    heading = (
        "The chance P(B_i) that one neuron cuts off point i, at each bound's own λ and weights"
    )
    rows = [
        [
            row.name,
            show(row.max_bias),
            size_text(row.log10_probability),
            estimate(row.log10_measured_least),
            estimate(row.log10_measured_median),
        ]
        for row in found.probabilities.values()
    ]
    return PrintedTable(
        heading, ["bound", "λ", "guaranteed", "measured least", "measured median"], rows
    )


def construction_headline(name: str, layer: Layer) -> str:
    """The verdict of a construction on the data called `name`."""
    return f"{name}: separable by {counted(len(layer.centres), 'ReLU neuron')}"


def construction_facts(
    data: Dataset, layer: Layer, readout: Readout, lean: bool, notes: Sequence[str]
) -> dict[str, str]:
    """What was constructed, as a line for each topic. `notes` say how the data was read."""
    on_cover = layer.clearance < layer.gamma
    centres, theorem = ("a cover", "2.5") if on_cover else ("the points", "2.3")
    used, saving = counted(_neurons_used(readout), "neuron"), ""
    if on_cover and len(layer.centres) == data.count:
        saving = "; the cover saved nothing, as each point needs its own ball"
    elif on_cover:
        saving = f"; the cover saved {counted(data.count - len(layer.centres), 'neuron')}"
    return {
        "read": "; ".join(notes),
        "data": _geometry(data),
        "layer": f"Algorithm 1 on {centres}, with γ = {show(layer.gamma)}{saving}",
        "readout": f"Algorithm 2 in its {_readout_form(lean)} form, which uses {used}",
        "margin": f"{size_text(readout.log10_margin)}, where Theorem {theorem} guarantees "
        f"{size_text(layer.log10_guaranteed_margin)}",
    }


def construction_json(data: Dataset, layer: Layer, readout: Readout, lean: bool) -> dict[str, Any]:
    """A summary of a construction, without its weights."""
    return {
        "verdict": "separable",
        "rows": data.count,
        "columns": data.dimension,
        "neurons": len(layer.centres),
        "neurons_used": _neurons_used(readout),
        "readout": _readout_form(lean),
        "radius": show(data.radius, STORED_DIGITS),
        "gap": show(data.gap, STORED_DIGITS),
        "gamma": show(layer.gamma, STORED_DIGITS),
        "log10_margin": readout.log10_margin,
        "log10_guaranteed_margin": layer.log10_guaranteed_margin,
    }


def _neurons_used(readout: Readout) -> int:
    return sum(coefficient != 0 for coefficient in readout.coefficients)


def _readout_form(lean: bool) -> str:
    return "lean" if lean else "printed"
