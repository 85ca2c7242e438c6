"""The JSON and the CSV tables of `theory`, and what each of their columns means."""

import math
from dataclasses import asdict
from fractions import Fraction
from typing import Any

from separability.questions.folder import Row
from separability.questions.theory.compare import Findings
from separability.questions.theory.guarantees import MarginRow, ProbabilityRow
from separability.questions.theory.margin_curve import DIGITS
from theory import Width, largest_gamma
from theory.rationals import show

FORMAT = 1
"""The version of `comparison.json`."""
STORED_DIGITS = 12
_FORMULAS = {
    "q": "n ≥ log(N/η)/q",
    "p/10": "n ≥ log(N/η)/(p/10)",
    "p": "n ≥ log(N/η)/p",
    "p*": "n ≥ log(N/η)/p*",
    "union": "Σ(1 - P(B_i))ⁿ ≤ η",
}
_DATA = "The name of the data set."
_SEPARATES = "separates the classes with probability 1 - η"

BOUND_COLUMNS = {
    "bound": "The name of the width.",
    "kind": "gs22 for GS22's bounds, sufficient or necessary for ours, empirical if measured, "
    "predicted, or reference if it is only for comparison.",
    "log10_width": "log₁₀ of the width, which may be too large to write out.",
    "applies": "Whether the row holds for the network of the question. If one of GS22's rows does "
    "not, it is about the network in the column network.",
    "note": "The hypotheses and the confidence, or the reason why there is no width.",
    "width": "The number of neurons, if it is at most 10¹¹.",
    "status": "What the width rests on: a formula, sampled neurons, a model, or GS22's unknown "
    "constant C (illustrative). Without a width it is none or too costly.",
    "data": _DATA,
    "formula": "The condition on the width n, where the bound has a closed form. On a cover, N "
    "counts its balls.",
    "network": "The random layer that the row is about.",
    "measured_on_network": f"For GS22's rows, the measured width at which that layer {_SEPARATES}.",
    "median_on_network": "For GS22's rows, the measured width at which half of them separate.",
    "note_on_network": "How measured_on_network was found, or why it is empty.",
}
CURVE_COLUMNS = {
    "width": "The number of neurons.",
    "measured": "The share of the trials that were proved separable at this width.",
    "ci_low": "The lower end of an exact 95% confidence interval for that probability.",
    "ci_high": "The upper end of that interval.",
    "predicted": "The probability that a model predicts. It is not a bound.",
}
MARGIN_CURVE_COLUMNS = {
    "width": "The number n of neurons. Their outputs are multiplied by √(2/n).",
    "measured": "The median of the trials' proved maximum margins. A network that does not "
    "separate the classes counts as 0.",
    "measured_q25": "The lower quartile of those margins.",
    "measured_q75": "The upper quartile of those margins.",
    "guaranteed": "The margin that a share 1 - η of all networks reach, with 95% confidence, by an "
    "order statistic of the trials.",
    "predicted": "The median that a model predicts. It carries no certificate, and is empty near "
    "the least width that separates, where the model is unreliable.",
    "limit": "The margin at infinite width, computed in floating point, with no certificate.",
    "trials": "The number of networks that were measured at this width. Wide ones cost more, so "
    "there are fewer of them.",
    "log10_gs22_margin": "log₁₀ of GS22's M(γ, N). It is stated for the unscaled layer at GS22's "
    "own λ and width, and we can prove it only for the constructed layer.",
}
MARGIN_COLUMNS = {
    "margin": "Which margin this is, on the layer that GS22 constructs from the data.",
    "log10_margin": "log₁₀ of the margin, in the data's units.",
    "note": "How the margin was found, or why it was not.",
}
PROBABILITY_COLUMNS = {
    "bound": "A lower bound on P(B_i), the chance that one random neuron is active on point i and "
    "inactive on all points of the other class that are no farther from the origin.",
    "log10_probability": "log₁₀ of the bound.",
    "max_bias": "The λ at which the bound and both estimates are taken.",
    "log10_measured_least": "log₁₀ of the least estimated P(B_i) among the points.",
    "log10_measured_median": "log₁₀ of the median estimated P(B_i).",
    "note": "The bound's hypotheses, and whether the network of the question meets them.",
}
SUMMARY_COLUMNS = {
    "data": _DATA,
    "rows": "N, the number of rows.",
    "columns": "d, the number of columns.",
    "radius": "R, the largest norm of a row.",
    "gap": "δ, the least distance between the classes.",
    "max_bias": "λ: the biases are uniform on [-λ, λ].",
    "eta": "η, the allowed probability of not separating.",
    "measured": f"The measured width at which a random layer {_SEPARATES}.",
    "predicted": "The width that a model predicts. It is not a bound.",
    "necessary": "Our lower bound on that width.",
    "sufficient": "Our least upper bound on that width, if it is at most 10¹¹.",
    "log10_gs22_width": "log₁₀ of GS22's bound log(N/η)/q, which depends on the constant C.",
    "margin_limit": "The maximum margin at infinite width. It carries no certificate.",
    "measured_low": "The lower end of a 90% confidence interval for the measured width.",
    "measured_high": "The upper end of that interval.",
    "measured_median": "The measured width at which half of the networks separate.",
    "trials": "The number of random networks that were measured.",
    "log10_sufficient": "log₁₀ of our least upper bound.",
    "constant": "The value taken for GS22's constant C.",
    "k": "GS22's projection dimension, which is proportional to C.",
    "log10_q": "log₁₀ of GS22's probability q.",
    "measured_on_q_network": "The measured width of the network that the bound by q is about.",
    "log10_p_width": "log₁₀ of GS22's bound log(N/η)/p, which has no unknown constant.",
    "measured_on_p_network": "The measured width of the network that the bound by p is about.",
    "folder": "The subfolder with this data set's own report, if there are several.",
    "error": "Why this data set has no results. It is empty for those that were finished.",
}


def formula(width: Width) -> str | None:
    """The condition on the width n that a bound states, if it has a closed form."""
    return _FORMULAS.get(_symbol(width))


def network_text(max_bias: Fraction, unit_weights: bool = False) -> str:
    """A distribution of random layers, in words."""
    weights = "weights on the unit sphere" if unit_weights else "Gaussian weights"
    return f"{weights}, biases uniform on [-λ, λ], λ = {show(max_bias)}"


def comparison_json(found: Findings) -> dict[str, Any]:
    """The contents of `comparison.json`, which include the rows of most of the CSV files."""
    question, data = found.question, found.question.data
    lengths = {
        "radius": data.radius,
        "gap": data.gap,
        "gamma": largest_gamma(data),
        "gaussian_width": found.gaussian_width.value,
        "gaussian_width_error": found.gaussian_width.error,
        "k": found.k,
        "constant": found.constant,
        "max_bias": question.max_bias,
    }
    return {
        "format": FORMAT,
        "data": found.name,
        "rows": data.count,
        "columns": data.dimension,
        **{name: show(value, STORED_DIGITS) for name, value in lengths.items()},
        "eta": question.eta,
        "trials": found.trials,
        "effort": question.effort,
        "seed": question.seed,
        "confidence": 1 - question.alpha,
        "bounds": [_bound_row(found, width) for width in found.widths.values()],
        "margins": [_record("margin", row) for row in found.margins.values()],
        "probabilities": [_record("bound", row) for row in found.probabilities.values()],
        "margin_limit": _margin_limit(found),
        "margin_curve": margin_curve_rows(found),
        "margin_notes": list(found.random_margins.gaps) if found.random_margins else [],
    }


def margin_curve_rows(found: Findings) -> list[Row]:
    """The rows of `margin_curve.csv`. There are none if the margins were not asked for."""
    if (curve := found.random_margins) is None:
        return []
    log10_gs22_margin = found.log10_gs22_margin
    return [
        {name: _rounded(value) for name, value in point._asdict().items()}
        | {"width": point.width, "trials": point.trials, "log10_gs22_margin": log10_gs22_margin}
        for point in curve.points
    ]


def summary_row(found: Findings) -> Row:
    """This data set's row of `summary.csv`."""
    question, data, widths = found.question, found.question.data, found.widths
    by_q, by_p = found.own_networks.get("q"), found.own_networks.get("p")
    return dict.fromkeys(SUMMARY_COLUMNS) | {
        "data": found.name,
        "rows": data.count,
        "columns": data.dimension,
        "radius": show(data.radius, STORED_DIGITS),
        "gap": show(data.gap, STORED_DIGITS),
        "max_bias": show(question.max_bias, STORED_DIGITS),
        "eta": question.eta,
        "measured": _count(widths["measured"]),
        "predicted": _count(widths["predicted"]),
        "necessary": _count(widths["unsplit overlap"]),
        "sufficient": found.tightest.neurons,
        "log10_gs22_width": widths["q"].log10_width,
        "margin_limit": _margin_limit(found),
        "measured_low": _count(widths["measured lower limit"]),
        "measured_high": _count(widths["measured upper limit"]),
        "measured_median": _count(widths["measured median"]),
        "trials": found.trials,
        "log10_sufficient": found.tightest.log10_width,
        "constant": show(found.constant, STORED_DIGITS),
        "k": show(found.k, STORED_DIGITS),
        "log10_q": by_q.guarantee.log10_probability if by_q else None,
        "measured_on_q_network": _count(by_q.measured) if by_q else None,
        "log10_p_width": widths["p"].log10_width,
        "measured_on_p_network": _count(by_p.measured) if by_p else None,
    }


def _symbol(width: Width) -> str:
    return width.name.removesuffix(" on a cover")


def _count(width: Width) -> float | None:
    """A width that applies, as a number: whole up to 10^11, and a double above."""
    if width.log10_width is None or not width.applies:
        return None
    return width.neurons or math.pow(10, width.log10_width)


def _rounded(margin: float | None) -> float | None:
    return None if margin is None else float(f"{margin:.{DIGITS}g}")


def _margin_limit(found: Findings) -> float | None:
    return _rounded(found.random_margins.limit) if found.random_margins else None


def _bound_row(found: Findings, width: Width) -> Row:
    row = _record("bound", width) | {"width": width.neurons, "data": found.name}
    row["formula"] = formula(width)
    if width.kind == "reference":
        row["network"] = "any features in general position, with random labels"
    elif width.kind != "gs22":
        row["network"] = network_text(found.question.max_bias)
    elif own := found.own_networks.get(_symbol(width)):
        row["network"] = network_text(own.guarantee.max_bias, own.guarantee.unit_weights)
        row["measured_on_network"] = _count(own.measured)
        row["median_on_network"] = _count(own.median)
        row["note_on_network"] = own.measured.note
    else:
        row["note_on_network"] = "there is no bound, and so no network to measure"
    return {column: row.get(column) for column in BOUND_COLUMNS}


def _record(name_column: str, row: Width | MarginRow | ProbabilityRow) -> Row:
    """A row's fields as JSON values, with its name under the key `name_column`."""
    values = asdict(row)
    record = {name_column: values.pop("name")}
    for column, value in values.items():
        record[column] = show(value, STORED_DIGITS) if isinstance(value, Fraction) else value
    return record
