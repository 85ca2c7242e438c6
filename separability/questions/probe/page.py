"""The page of a probe, and what each column of `layers.csv` means."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from separability.questions import geometry
from separability.questions.chance import chance_text
from separability.questions.folder import Row
from separability.questions.page import Facts, Grid, Heading, Lead, Page, Part, Picture
from separability.questions.probe import report
from separability.questions.probe.measure import Findings
from separability.support.exponents import number_text, with_exponents
from separability.support.text import quoted, quoted_list

FIGURE = "layers"
MEANINGS = {
    "layer": "The name of the layer.",
    "rows": "The number of examples.",
    "columns": "The number of values that the layer has for each example.",
    "verdict": "Whether a linear classifier gets every row right: separable or inseparable, both "
    "with a proof, or else undecided.",
    "margin_lower": "A proved lower bound on the maximum margin: the largest distance that a "
    "separating hyperplane can keep from all rows. With several classes, that of the closest pair.",
    "margin_upper": "A proved upper bound on that margin.",
    "relative_margin": "The margin divided by the rows' root-mean-square distance from their mean, "
    "so that layers of different scales can be compared.",
    "controls": "The number of random shuffles of the labels that were decided.",
    "controls_separable": "How many of these shuffles are separable too. If many are, the layer "
    "has enough columns to separate almost any labels.",
    "cover_chance": "The share of all labellings that are separable if the rows are in general "
    "position, by Cover's formula (1965), and at most that otherwise. With several classes, for "
    "the two largest.",
    "critical_dimension": "The least dimension to which the layer can be projected at random and "
    "stay separable: the median over the projections. The lower it is, the more of the layer's "
    "variation is about the labels.",
    "critical_dimension_low": "The lower end of its 95% interval.",
    "critical_dimension_high": "The upper end of that interval.",
    "critical_dimension_predicted": "The same median by a model. It is not a bound.",
    "projections": "The number of random projections.",
    "held_out_accuracy": "The accuracy of a linear classifier on rows that it was not fitted on: "
    "each fold is held out in turn.",
    "held_out_low": "The lower end of its approximate 95% interval, in which a group counts once.",
    "held_out_high": "The upper end of that interval.",
    "held_out_right": "The held-out rows that the classifier gets right.",
    "held_out_rows": "The number of held-out rows.",
    "note": "Identical rows with different labels, a separation that rests on rounding errors, or "
    "a hinge loss for which only a bound was proved.",
    "limit": "Why a value is missing, or why a margin's bounds are far apart.",
    "hinge_loss": "The least hinge loss, which measures how far the classes overlap: 0 if they "
    "are separable, and 1 if their means are equal. With several classes, the largest for one "
    "class against the rest. It is an upper bound that is proved to six digits, but only to 0.1% "
    "where rows times columns squared exceed 50 million.",
    "groups": "The number of groups of rows. Equal rows are in one group. A group is shuffled and "
    "held out as one, and counts as one row in Cover's formula.",
}
"""Every column of `layers.csv`. A column without an entry here fails the tests."""

_QUESTION = (
    "Which layers of a model make the classes linearly separable, and how easily? With enough "
    "columns any labels are separable, so each layer is compared with the others and with chance."
)
_SECTIONS = {
    "Verdicts, margins and hinge losses (proved)": (
        *("verdict", "margin_lower", "margin_upper", "relative_margin", "hinge_loss"),
        *("note", "limit"),
    ),
    "Chance (sampled)": ("groups", "controls", "controls_separable", "cover_chance"),
    "Critical dimension (sampled)": (
        *("critical_dimension", "critical_dimension_low", "critical_dimension_high"),
        *("critical_dimension_predicted", "projections"),
    ),
    "Held-out accuracy (sampled)": (
        *("held_out_accuracy", "held_out_low", "held_out_high", "held_out_right", "held_out_rows"),
    ),
}
"""The page's tables. A table in which nothing was measured is left out."""


def page(found: Findings) -> Page:
    """The question and its answer, the figure, the layers, and a table for each quantity."""
    parts: list[Part] = [_QUESTION, Lead(" ".join(_answer(found)))]
    parts += [*map(Lead, report.warning_sentences(found)), Picture(FIGURE)]
    parts += [Heading("The data and the layers"), *_layers(found)]
    rows = [asdict(row) for row in found.rows]
    for row, chance in zip(rows, found.chances, strict=True):
        if chance and not row["cover_chance"]:  # too small for a double
            row["cover_chance"] = with_exponents(chance_text(chance))
    for title, columns in _SECTIONS.items():
        if any(row[name] for row in rows for name in columns):
            parts += [Heading(title), Grid(["layer", *_filled(rows, columns)], rows, MEANINGS)]
    return Page("Linear separability, layer by layer", parts)


def _filled(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    return [name for name in columns if any(row[name] is not None for row in rows)]


def _answer(found: Findings) -> Iterator[str]:
    yield report.headline(found)
    if sentence := report.identical_rows_sentence(found):
        yield sentence
    separable = [row for row in found.rows if row.verdict == "separable"]
    if 0 < len(separable) < len(found.rows):
        yield f"Separable: {quoted_list([row.layer for row in separable])}."
    yield from (f"{quoted(row.layer)} is {row.note}." for row in separable if row.note)
    robust = [row for row in separable if not row.note]
    if margins := {row.layer: row.relative_margin for row in robust if row.relative_margin}:
        layer = max(margins, key=margins.__getitem__)
        largest = number_text(margins[layer], 3)
        yield f"The largest relative margin is {largest}, in {quoted(layer)}."
    if advice := report.advice(found):
        yield advice
    elif by_chance := [row.layer for row in separable if row.controls_separable]:
        yield (
            f"Some shuffles of the labels were separable too in {quoted_list(by_chance)}, so there "
            "the verdict may be due to chance."
        )
    elif separable and all(row.controls for row in separable):
        yield "No shuffle of the labels was separable in a separable layer."
    if sentence := report.accuracy_sentence(found):
        yield sentence
    if limit := next((row.limit for row in found.rows if row.limit), None):
        yield f"Not everything was measured: {limit}."


def _layers(found: Findings) -> Iterator[Part]:
    given = "not given; each layer's values were read as they are"
    yield Facts({"Network": found.network or given, "Seed of all samples": str(found.seed)})
    yield from (f"Note: {text}." for text in found.notes)
    rows: list[Row] = [{"layer": row.layer, "N": row.rows, "d": row.columns} for row in found.rows]
    for row, (radius, gap) in zip(rows, found.geometry, strict=False):
        row |= {"R": radius, "δ": geometry.gap_value(gap)}
    meanings = MEANINGS | geometry.MEANINGS
    meanings["δ"] += " That sample is smaller if Python's probe was called without out."
    yield Grid(list(rows[0]), rows, meanings)
