"""The words of `sweep` and `replay`: their printed answers, their warnings and the page."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from separability.errors import option_name, with_remedies
from separability.questions.folder import PAGE, Row
from separability.questions.page import Grid, Heading, Listing, Page, Part, Picture
from separability.questions.sweep.grid import PARAMETERS, varying_parameters
from separability.questions.sweep.sources import SweepData
from separability.questions.sweep.tables import MARGIN_QUANTILES, SUMMARY, TRIALS, WIDTHS
from separability.support.text import counted, listing

FIGURE = "figure"
_MAX_PRINTED_ROWS = 40
_SAMPLED_ROWS = 25
"""A table with more than `_MAX_PRINTED_ROWS` rows is shown by this many, evenly spaced."""
_PRINTED_MEASURES = (
    *("separable", "undecided", "probability", "ci_low", "ci_high"),
    *("predicted", "accuracy", "margin_median", "svm_probability"),
)
_PRINTED_WIDTHS = ("target", "width", "width_low", "width_high", "predicted_width")

_SHARED_COLUMNS = {
    "data": "The file or the built-in data set.",
    "depth": "The number of random layers.",
    "layers": "The width of each layer, if the widths were given one by one.",
    "max_bias": "λ, the scale of the first layer's biases.",
    "bias": "How the biases are drawn, given λ.",
    "bias_rule": "How λ is chosen in the later layers.",
    "weights": "The distribution of the weights.",
    "scaled": "Whether each layer of n neurons is multiplied by √(2/n).",
    "tied": "Whether layers of the same shape share their weights.",
    "activation": "The activation function.",
    "leak": "The slope of a leaky ReLU below zero.",
    "gain": "The factor on the first layer's input to its activation.",
    "seed": "The seed that fixes every network.",
    "trials": "The number of networks that were drawn.",
}
SUMMARY_COLUMNS = _SHARED_COLUMNS | {
    "width": "The number of neurons in each layer; with `layers`, in the last.",
    "separable": "The networks whose features were proved separable.",
    "undecided": "The networks for which no verdict was reached in time.",
    "probability": "The share of the networks that were proved separable.",
    "ci_low": "The lower end of its exact 95% interval. Undecided networks count as failures.",
    "ci_high": "The upper end of that interval. Undecided networks count as successes.",
    "accuracy": "The mean accuracy of a good linear classifier: a lower bound on the best.",
    "accuracy_low": "The lower end of its approximate 95% interval.",
    "accuracy_high": "The upper end of that interval.",
    **{
        f"margin_{name}": f"The {share:.0%} quantile of the separable networks' proved margins."
        for name, share in MARGIN_QUANTILES.items()
    },
    "svm_separable": "The networks on which the study's SVM made no error. This is no proof.",
    "svm_probability": "The share of the networks on which the SVM made no error.",
    "svm_ci_low": "The lower end of its exact 95% interval.",
    "svm_ci_high": "The upper end of that interval.",
    "svm_accuracy": "The SVM's mean accuracy.",
    "svm_accuracy_low": "The lower end of its approximate 95% interval.",
    "svm_accuracy_high": "The upper end of that interval.",
    "predicted": "The probability by a model of the networks. It is not a bound.",
}
WIDTHS_COLUMNS = _SHARED_COLUMNS | {
    "target": "The probability of separation that is wanted.",
    "width": "The least width that reaches the target; empty if it lies beyond the grid.",
    "width_low": "The lower end of its 95% interval.",
    "width_high": "The upper end of that interval; empty if the grid or the trials give none.",
    "predicted_width": "The width by a model of the networks. It is not a bound.",
}


class PrintedTable(NamedTuple):
    """A table for the terminal, with its cells as text."""

    header: list[str]
    cells: list[list[str]]


def data_line(source: SweepData) -> str:
    """One line on a data set: its size, its radius, and how it was read."""
    rows, columns = source.points.shape
    facts = [f"{counted(rows, 'row')} x {counted(columns, 'column')}"]
    if source.classes > 2:
        facts.append(f"{source.classes:,} classes, all to be separated at once")
    facts += [f"radius {source.radius:.6g}", *source.notes]
    return f"{source.name}: {'; '.join(facts)}"


def size_phrase(summary: Sequence[Row]) -> str:
    """How many grid points and trials a sweep has."""
    return f"{counted(len(summary), 'grid point')}, {counted(summary[0]['trials'], 'trial')} each"


def answer(summary: Sequence[Row], widths: Sequence[Row]) -> list[str | PrintedTable]:
    """The lines and tables that the command prints, from the rows of the two CSV files."""
    varying = varying_parameters(summary)
    measures = [name for name in _PRINTED_MEASURES if name in summary[0]]
    parts = [size_phrase(summary), *_printed_table(summary, varying + measures)]
    if widths:
        parts.append(
            "The width for each target, with its 95% interval (a dash is beyond the grid):"
        )
        names = [name for name in varying if name != "width"]
        names += [name for name in _PRINTED_WIDTHS if name in widths[0]]
        parts += _printed_table(widths, names)
    return parts


def _printed_table(rows: Sequence[Row], names: list[str]) -> list[str | PrintedTable]:
    if len(rows) <= _MAX_PRINTED_ROWS:
        return [PrintedTable(names, [[_cell_text(row[name]) for name in names] for row in rows])]
    last = len(rows) - 1
    sample = [rows[round(k * last / (_SAMPLED_ROWS - 1))] for k in range(_SAMPLED_ROWS)]
    return [*_printed_table(sample, names), f"  ({len(sample)} of {len(rows):,} rows)"]


def _cell_text(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def files_line(folder: Path, has_widths: bool) -> str:
    """The sentence that lists what was written. It leaves out a figure that could not be drawn."""
    names = [SUMMARY, TRIALS, WIDTHS] if has_widths else [SUMMARY, TRIALS]
    endings = [end for end in (".png", ".pdf", ".svg") if (folder / f"{FIGURE}{end}").is_file()]
    if endings:
        first, *others = endings
        also = f" (also {', '.join(others)})" if others else ""
        names.append(f"{FIGURE}{first}{also}")
    return f"Wrote {listing([*names, PAGE])} in {folder}"


def undecided_warning(count: int) -> str:
    """The warning that some networks have no verdict."""
    remedies = [f"raise {option_name('time_limit')} in a new folder", "replay a row for its reason"]
    return with_remedies(f"{counted(count, 'network')} stayed undecided", remedies)


def no_prediction_warning(reason: str) -> str:
    """The warning that the prediction's model does not cover a curve."""
    return f"a curve has no prediction: {reason}"


def page(title: str, summary: Sequence[Row], widths: Sequence[Row], spec_text: str) -> Page:
    """The page of a sweep: its figure, its tables and its spec."""
    networks = sum(row["trials"] for row in summary)
    undecided = sum(row["undecided"] for row in summary)
    introduction = (
        f"{networks:,} networks, of which {undecided:,} are undecided. Every "
        "other verdict is proved on the network's true features. The band of a probability is "
        "an exact 95% binomial interval; an accuracy is a lower bound on the best."
    )
    if "predicted" in summary[0]:
        introduction += " A prediction comes from a model of the networks, and is not a bound."
    varying = varying_parameters(summary)
    parts: list[Part] = [introduction, Picture(FIGURE)]
    if widths:
        curve_names = [name for name in varying if name != "width"]
        parts += [Heading("Widths"), _page_table(widths, curve_names)]
    parts += [Heading("Summary"), _page_table(summary, varying)]
    return Page(title, [*parts, Heading("Spec"), Listing(spec_text)])


def _page_table(rows: Sequence[Row], varying: list[str]) -> Grid:
    """The table without the parameters that are equal in all rows, which the spec shows."""
    parameters = {*PARAMETERS, "seed"} - {"width"}
    measured = [name for name in rows[0] if name not in parameters and name not in varying]
    return Grid(varying + measured, rows)


def replay_headline(verdict: str, trial: int, data_name: str, widths: Sequence[int]) -> str:
    """The verdict of a replayed row, and the network that it is about."""
    return f"{verdict}: trial {trial} on {data_name}, widths {' -> '.join(map(str, widths))}"


def check_line(certificate: Path, data: Path) -> str:
    """The command that checks a replayed row's certificate."""
    return f"Check it with: separability check {shlex.join([str(certificate), str(data)])}"


def contradiction(verdict: str, recorded: str | None) -> str | None:
    """The complaint that `trials.csv` has the opposite of a replayed verdict; otherwise None."""
    if recorded in (verdict, "undecided", None):
        return None
    return f"but {TRIALS} says {recorded}; repeat the sweep to restore that file"
