"""The sentences and tables of `theory` and `construct`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from separability.questions.theory.compare import Findings, least_of_kind
from separability.questions.theory.guarantees import MarginRow, ProbabilityRow
from separability.support.text import counted, power_text, size_text, success_text
from theory import Dataset, Layer, Readout, Width, largest_gamma
from theory.rationals import show

FORMAT = 1
"""The version of `comparison.json`."""
_BOUND_COLUMNS = ("bound", "kind", "log10_width", "applies", "note", "width", "status")
_STORED_DIGITS = 12


@dataclass(frozen=True)
class Listing:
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
        "proved": _proved_range(found),
        "GS22": _gs22(found),
        "data": f"{_geometry(found.question.data)}; biases uniform on [-λ, λ], λ = {max_bias}",
        "read": "; ".join(found.notes),
    }


def short_summary(found: Findings) -> str:
    """The measured, the predicted and the least sufficient width, for a repr."""
    widths = found.widths["measured"], found.widths["predicted"], found.tightest
    return ", ".join(f"{width.name} {_neurons(width)}" for width in widths)


def _neurons(width: Width) -> str:
    return power_text(width.log10_width)


def _geometry(data: Dataset) -> str:
    return (
        f"N = {data.count:,}, d = {data.dimension:,}, R = {show(data.radius)}, δ = {show(data.gap)}"
    )


def _measured(found: Findings) -> str:
    measured = found.widths["measured"]
    if not measured.applies:
        return measured.note
    text = f"{_neurons(measured)}, in {counted(found.trials, 'trial')}"
    low, high = found.widths["measured lower limit"], found.widths["measured upper limit"]
    if not (low.applies and high.applies):
        return text
    level = f"{100 * (1 - 2 * found.question.alpha):g}%"
    return f"{text} ({level} confidence interval: {_neurons(low)} to {_neurons(high)})"


def _predicted(predicted: Width) -> str:
    if not predicted.applies:
        return predicted.note
    return f"{_neurons(predicted)}, from a model that runs no trial; this is not a bound"


def _proved_range(found: Findings) -> str:
    necessary, sufficient = found.widths["unsplit overlap"], found.tightest
    text = f"at most {_neurons(sufficient)} ({sufficient.name} bound)"
    if necessary.applies:
        text = f"at least {_neurons(necessary)} ({necessary.name}) and {text}"
    if "sampled" in (necessary.status, sufficient.status):
        text += f", with {found.question.confidence}"
    return text


def _gs22(found: Findings) -> str:
    best, dimension_free = least_of_kind(found.widths, "gs22"), found.widths["q"]
    if best.log10_width is None:
        return best.note
    text = f"{_neurons(best)} by its bound {best.name}"
    if not best.applies:
        text += ", whose hypotheses this network does not meet"
    caveat = f"(illustrative, C = {show(found.constant)})"
    if best.status == "illustrative":
        return f"{text} {caveat}"
    if dimension_free.log10_width is None:
        return text
    return f"{text}; {_neurons(dimension_free)} by q {caveat}"


def details(found: Findings) -> list[Listing]:
    """Every width, probability and margin of a comparison, as tables to print."""
    margins = [[row.name, size_text(row.log10_margin), row.note] for row in found.margins.values()]
    return [
        _width_listing(found),
        _probability_listing(found),
        Listing("Margins on the features of Algorithm 1", ["margin", "size", "note"], margins),
    ]


def _width_listing(found: Findings) -> Listing:
    measured = found.widths["measured"]

    def over_measured(width: Width) -> str:
        if width.log10_width is None or measured.log10_width is None or not measured.applies:
            return ""
        return size_text(width.log10_width - measured.log10_width)

    rows = [
        [w.name, w.kind, _neurons(w), over_measured(w), "yes" if w.applies else "no", w.status]
        for w in found.widths.values()
    ]
    header = ["bound", "kind", "width", "/ measured", "applies", "status"]
    return Listing("", header, rows, {width.name: width.note for width in found.widths.values()})


def _probability_listing(found: Findings) -> Listing:
    def estimate(log10: float | None) -> str:
        return "too rare to see" if log10 is None else size_text(log10)

    def length(value: Fraction) -> str:
        return f"{Decimal(show(value, _STORED_DIGITS)):.6g}"

    w = found.gaussian_width
    heading = (
        f"GS22's Gaussian width is w = {length(w.value)} ± {length(w.error)}, and its "
        f"illustrative dimension k = {length(found.k)}\n\n"
        "The chance P(B_i) that one neuron cuts off point i, at each bound's own λ and weights"
    )
    rows = [
        [
            row.name,
            length(row.max_bias),
            size_text(row.log10_probability),
            estimate(row.log10_measured_least),
            estimate(row.log10_measured_median),
        ]
        for row in found.probabilities.values()
    ]
    return Listing(heading, ["bound", "λ", "guaranteed", "measured least", "measured median"], rows)


def comparison_json(found: Findings) -> dict[str, Any]:
    """The contents of `comparison.json`, which include the rows of three of the CSV files."""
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
        **{name: show(value, _STORED_DIGITS) for name, value in lengths.items()},
        "eta": question.eta,
        "trials": found.trials,
        "effort": question.effort,
        "seed": question.seed,
        "confidence": 1 - question.alpha,
        "bounds": [_bound_record(row) for row in found.widths.values()],
        "margins": [_record("margin", row) for row in found.margins.values()],
        "probabilities": [_record("bound", row) for row in found.probabilities.values()],
    }


def _bound_record(width: Width) -> dict[str, Any]:
    record = _record("bound", width) | {"width": width.neurons}
    return {column: record[column] for column in _BOUND_COLUMNS}


def _record(name_column: str, row: Width | MarginRow | ProbabilityRow) -> dict[str, Any]:
    """A row's fields as JSON values, with its name under the key `name_column`."""
    values = asdict(row)
    record = {name_column: values.pop("name")}
    for column, value in values.items():
        record[column] = show(value, _STORED_DIGITS) if isinstance(value, Fraction) else value
    return record


def construction_headline(name: str, layer: Layer) -> str:
    """The verdict of a construction on the data called `name`."""
    return f"{name}: separable by {counted(len(layer.centres), 'ReLU neuron')}"


def construction_facts(
    data: Dataset, layer: Layer, readout: Readout, lean: bool, notes: Sequence[str]
) -> dict[str, str]:
    """What was constructed, as a line for each topic. `notes` say how the data was read."""
    on_cover = layer.clearance < layer.gamma
    centres, theorem = ("a cover", "2.5") if on_cover else ("the points", "2.3")
    used = counted(_neurons_used(readout), "neuron")
    return {
        "read": "; ".join(notes),
        "data": _geometry(data),
        "layer": f"Algorithm 1 on {centres}, with γ = {show(layer.gamma)}",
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
        "radius": show(data.radius, _STORED_DIGITS),
        "gap": show(data.gap, _STORED_DIGITS),
        "gamma": show(layer.gamma, _STORED_DIGITS),
        "log10_margin": readout.log10_margin,
        "log10_guaranteed_margin": layer.log10_guaranteed_margin,
    }


def _neurons_used(readout: Readout) -> int:
    return sum(coefficient != 0 for coefficient in readout.coefficients)


def _readout_form(lean: bool) -> str:
    return "lean" if lean else "printed"
