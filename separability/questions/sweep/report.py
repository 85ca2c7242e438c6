"""The words of `sweep` and `replay`: their printed answers and their warnings."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from separability.errors import Option, option_name, with_remedies
from separability.features.networks.standardize import scale_warning
from separability.questions.folder import PAGE, Row
from separability.questions.splits import NEVER_HELD_OUT, Split
from separability.questions.sweep.grid import matching, varying_parameters
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.sources import SweepData
from separability.questions.sweep.tables import ON_GRID, SUMMARY, TRIALS, WIDTHS, SweepTables
from separability.support.text import counted, listing

FIGURE = "figure"
_LINE_CHARACTERS = 100
_MAX_PRINTED_ROWS = 40
_SAMPLED_ROWS = 25
"""A table with more than `_MAX_PRINTED_ROWS` rows is shown by this many, evenly spaced."""
_PRINTED_MEASURES = (
    *("separable", "undecided", "probability", "ci_low", "ci_high"),
    *("predicted", "accuracy", "margin_median", "margin_predicted", "margin_limit"),
    *("svm_probability", "hinge_loss", "held_out_accuracy"),
)
_PRINTED_WIDTHS = ("target", "width", "width_low", "width_high", "predicted_width", "method")
NO_CERTIFICATE = "The predicted margin and the limit at infinite width carry no certificate."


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
    if source.split is not None:
        facts.append(folds_phrase(source.split))
    facts += [f"radius {source.radius:.6g}", *source.notes]
    return f"{source.name}: {'; '.join(facts)}"


def folds_phrase(split: Split) -> str:
    """How many rows are held out, in how many folds and groups."""
    folds = split.folds[split.folds != NEVER_HELD_OUT].tolist()
    if not folds:
        return "no row held out"
    text = f"{counted(len(folds), 'row')} held out in {counted(len(set(folds)), 'fold')}"
    if split.group_count == len(split.groups):
        return text
    return f"{text}, with each of {counted(split.group_count, 'group')} kept together"


def size_phrase(summary: Sequence[Row]) -> str:
    """How many grid points and trials a sweep has."""
    return f"{counted(len(summary), 'grid point')}, {counted(summary[0]['trials'], 'trial')} each"


def answer(summary: Sequence[Row], widths: Sequence[Row]) -> list[str | PrintedTable]:
    """The lines and tables that the command prints, from the rows of the two CSV files."""
    varying = varying_parameters(summary)
    measures = [name for name in _PRINTED_MEASURES if name in summary[0]]
    parts = [size_phrase(summary), *_printed_table(summary, varying + measures)]
    if "margin_limit" in measures:
        parts.append(NO_CERTIFICATE)
    if widths:
        undecided = " or undecided" if any(row["undecided"] for row in summary) else ""
        dash = f"a dash is beyond the grid{undecided}"
        parts.append(f"The width for each target, with its 95% interval ({dash}):")
        names = [name for name in varying if name != "width"]
        names += [name for name in _PRINTED_WIDTHS if name in widths[0]]
        parts += _printed_table(widths, names)
        if snapped := snapped_sentence(widths):
            parts += textwrap.wrap(snapped, _LINE_CHARACTERS)
    return parts


def snapped_sentence(widths: Sequence[Row]) -> str | None:
    """The caution about the rows of `widths.csv` that only name a width of the grid, if any do."""
    if not any(row["method"] == ON_GRID and row["width"] for row in widths):
        return None
    return (
        f'A width with the method "{ON_GRID}" was only snapped to the grid: it is the first width '
        "there that reaches the target, and a smaller one may do. Compare such widths by their "
        "intervals, or use a finer grid."
    )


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


def cautions(plan: SweepPlan, tables: SweepTables) -> Iterator[str]:
    """The reasons why the finished trials may not mean what they seem to."""
    yield from (_no_prediction_warning(*each) for each in tables.unpredicted)
    if tables.rounded:
        row, example = tables.rounded[0]
        count, separable = len(tables.rounded), sum(each["separable"] for each in tables.summary)
        yield (
            f"{count:,} of the {counted(separable, 'separation')} may rest on rounding in the "
            f"function's features. In row {row} of {TRIALS}, {example}"
        )
    yield from tables.warnings
    if plan.function is not None:
        yield from _function_cautions(plan, plan.function.name, tables)
        return
    for source in () if plan.spec.standardize else plan.sources.values():
        rows = matching(tables.summary, data=source.name)
        some_fail = any(row["separable"] + row["undecided"] < row["trials"] for row in rows)
        if some_fail and (warning := scale_warning(source.points)):
            yield f"{source.name}: {warning}"


def _function_cautions(plan: SweepPlan, name: str, tables: SweepTables) -> Iterator[str]:
    """The cautions about what a user's function may have done with the labels and its seed."""
    if tables.shows_training and _holds_out_every_row(plan):
        yield (
            f"{name} gives trained networks, but rows are held out from the linear classifier "
            "only. If it trains on their labels, held-out accuracy is too high; then give its "
            f"training rows the fold -1 with {Option('folds')}"
        )
    widths, trials = len(plan.jobs[0].curve.widths), plan.spec.trials
    drawn = {tuple(tables.digests[k * widths : (k + 1) * widths]) for k in range(trials)}
    if len(drawn) < trials:
        yield (
            f"{name} gave only {counted(len(drawn), 'distinct result')} in {trials:,} trials. The "
            "intervals assume independent trials, so it should draw from its seed"
        )


def _holds_out_every_row(plan: SweepPlan) -> bool:
    """Whether the true labels are tested with no row set aside for a function to train on."""
    splits = [source.split for source in plan.sources.values() if source.split is not None]
    return not plan.spec.random_labels and any(NEVER_HELD_OUT not in each.folds for each in splits)


def assumptions(plan: SweepPlan, tables: SweepTables) -> list[str]:
    """What is taken on trust about a user's function, since its results cannot show it."""
    if plan.function is None or not _holds_out_every_row(plan):
        return list(tables.untested)
    untrained = (
        f"Held-out accuracy assumes that {plan.function.name} does not train on these labels. If "
        f"it does, give its training rows the fold -1 with {Option('folds')}."
    )
    return [untrained, *tables.untested]


def function_needed(row: int, width: str, seed: int) -> str:
    """Why `replay` cannot draw a network of a user's function, and how to decide it again."""
    return (
        "this sweep's networks came from a function in Python, which its folder does not hold, so "
        f"replay it there. Row {row} is made = function({width}, {seed}). For a network, use "
        "verify(X, y, network=made).certificate(), and for features verify(made, y).certificate()"
    )


def _no_prediction_warning(missing: str, reason: str) -> str:
    """The warning that a model does not cover a curve. `missing` is such as "prediction"."""
    return f"a curve has no {missing}: {reason}"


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
