"""The sentences and the printed table of `probe`."""

import math
from dataclasses import asdict
from fractions import Fraction
from statistics import NormalDist
from typing import Any

from separability.questions.chance import chance_text
from separability.questions.intervals import ALPHA
from separability.questions.probe.measure import Findings, LayerRow
from separability.support.text import counted, quoted, quoted_list

HEADER = (
    "layer",
    "columns",
    "verdict",
    "margin",
    "relative",
    "hinge",
    "shuffled",
    "Cover",
    "dimension",
    "predicted",
    "held out",
)
NEARLY_ALL = 0.8
_NOT_MEASURED = "-"


class IdenticalRowsWarning(UserWarning):
    """A layer has identical rows with different labels, which makes it inseparable."""


def identical_rows_sentence(found: Findings) -> str | None:
    """Name the first identical rows with different labels, or return None if there are none."""
    affected = [row for row in found.rows if row.layer in found.identical_rows]
    if not affected:
        return None
    first = affected[0]
    text = f"In {quoted(first.layer)}, {first.note}"
    if others := len(found.identical_rows[first.layer]) - 1:
        text += f", and the same holds for {counted(others, 'more group')} of rows"
    names = [row.layer for row in affected]
    layers = "every layer" if len(affected) == len(found.rows) else quoted_list(names)
    return f"{text}. Identical rows make {layers} inseparable; remove or relabel them."


def headline(found: Findings) -> str:
    """How many layers are separable, and for which classes."""
    separable = sum(row.verdict == "separable" for row in found.rows)
    if len(found.classes) > 2 and found.positive is not None:
        compared = f"{quoted(found.positive)} against the rest"
    else:
        compared = f"the classes {quoted_list(found.classes)}"
    return (
        f"Proved separable: {separable} of {counted(len(found.rows), 'layer')}, on "
        f"{counted(found.rows[0].rows, 'row')}, for {compared}."
    )


def advice(found: Findings) -> str:
    """Where the verdicts say little about the labels, what to read instead; else nothing."""
    if all(row.verdict == "inseparable" for row in found.rows):
        cause = "mostly reflects the number of rows: among enough of them, a few always overlap"
        if all(row.layer in found.identical_rows for row in found.rows):
            cause = "says little: among any number of rows, one identical pair is enough"
        return (
            f"No layer is separable, but that {cause}. Compare the layers by held-out accuracy and "
            "hinge loss."
        )
    names = [
        row.layer
        for row in found.rows
        if row.verdict == "separable" and 0 < NEARLY_ALL * row.controls <= row.controls_separable
    ]
    if not names:
        return ""
    layers = "every layer" if len(names) == len(found.rows) else quoted_list(names)
    return (
        f"Nearly all shuffles of the labels are separable too in {layers}, so the verdict mostly "
        "reflects the number of rows, which is small for so many columns. Compare the layers by "
        "held-out accuracy."
    )


def accuracy_sentence(found: Findings) -> str:
    """The best held-out accuracy beside guessing and beside the other layers, if there is one."""
    pairs = zip(found.rows, found.baselines, strict=False)
    measured = [(row, baseline) for row, baseline in pairs if row.held_out_rows]
    if not measured:
        return ""
    best, baseline = max(measured, key=lambda pair: pair[0].held_out_accuracy or 0)
    accuracy, low = best.held_out_accuracy or 0, best.held_out_low or 0
    text = f"The best held-out accuracy is {accuracy:.1%}, in {quoted(best.layer)}"
    guessing = f"guessing the largest class gets {baseline:.1%}"
    # The best of many layers can beat guessing by luck, so Bonferroni's rule widens its interval.
    widening = NormalDist().inv_cdf(ALPHA / 2 / len(measured)) / NormalDist().inv_cdf(ALPHA / 2)
    if accuracy - widening * (accuracy - low) <= baseline:
        return f"{text}, which is not clearly better than chance: {guessing}."
    if close := sum((row.held_out_accuracy or 0) >= low for row, _ in measured) - 1:
        text += f", which is not clearly ahead of {counted(close, 'other layer')}"
    return f"{text}; {guessing}."


def opening(found: Findings) -> list[str]:
    """The sentences above the table."""
    sentences = identical_rows_sentence(found), headline(found), advice(found)
    return list(filter(None, [*sentences, accuracy_sentence(found)]))


def warning_sentences(found: Findings) -> list[str]:
    """The warnings, for a page or a notebook, which is read long after they were raised."""
    return [f"Warning: {text}." for text in found.warnings]


def cells(found: Findings) -> list[list[str]]:
    """The printed table's rows, in the order of `HEADER`."""
    return [_cells(row, chance) for row, chance in zip(found.rows, found.chances, strict=True)]


def _cells(row: LayerRow, chance: Fraction | None) -> list[str]:
    # There is a relative margin only if no time limit left the margin's bracket wide.
    margin = None if row.relative_margin is None else row.margin_lower
    interval = f"{row.critical_dimension_low}-{row.critical_dimension_high}"
    return [
        row.layer,
        str(row.columns),
        row.verdict,
        _number(margin, ".4g"),
        _number(row.relative_margin, ".3g"),
        _number(row.hinge_loss or None, ".3g"),
        f"{row.controls_separable}/{row.controls}" if row.controls else _NOT_MEASURED,
        _NOT_MEASURED if chance is None else chance_text(chance),
        f"{row.critical_dimension} ({interval})" if row.projections else _NOT_MEASURED,
        _number(row.critical_dimension_predicted, "d"),
        _number(row.held_out_accuracy, ".1%"),
    ]


def _number(value: float | None, format_spec: str) -> str:
    return _NOT_MEASURED if value is None else format(value, format_spec)


def facts(found: Findings) -> dict[str, str]:
    """The lines below the table, by their labels. Those that do not apply are empty."""
    several_classes = len(found.classes) > 2 and found.positive is None
    about_classes = (
        "the margin is that of the closest pair of classes, the hinge loss the largest of one "
        "class against the rest, and Cover's chance that of the two largest classes"
    )
    noted = [row for row in found.rows if row.note and row.verdict == "separable"]
    counts = sorted({row.groups for row in found.rows if row.groups})
    grouped = ""
    if counts and counts[0] < found.rows[0].rows:
        span = f"{counts[0]:,} to " if len(counts) > 1 else ""
        grouped = (
            f"the rows form {span}{counted(counts[-1], 'group')}; equal rows are in one group, and "
            "a group is shuffled and held out as one"
        )
    return {
        "Proved": "each verdict, margin and hinge loss, and every verdict that is counted",
        "Sampled": "shuffled (how many shuffles of the labels are separable), dimension (the "
        "median critical dimension, with its 95% interval) and held out (accuracy over all folds)",
        "Groups": grouped,
        "Classes": about_classes if several_classes else "",
        "Read as": "; ".join(found.notes),
        "Note": "; ".join(f"{quoted(row.layer)} is {row.note}" for row in noted),
        "Stopped": next((row.limit for row in found.rows if row.limit), ""),
    }


def probe_json(found: Findings) -> dict[str, Any]:
    """What `--json` prints. JSON has no infinity, so a margin that overflows is null."""
    layers = [
        {name: None if value == math.inf else value for name, value in asdict(row).items()}
        for row in found.rows
    ]
    return {
        "identical": identical_rows_sentence(found),
        "identical_rows": found.identical_rows,
        "classes": found.classes,
        "positive": found.positive,
        "seed": found.seed,
        "layers": layers,
        "advice": advice(found) or None,
        "warnings": list(found.warnings),
        "notes": list(found.notes),
    }
