"""The page of a sweep, for a reader who knows neither the command nor its manual."""

from collections.abc import Iterator, Sequence
from typing import Any

from separability.features.networks.options import BIASES
from separability.questions import geometry
from separability.questions.folder import Row
from separability.questions.page import (
    Facts,
    Folded,
    Grid,
    Heading,
    Lead,
    Listing,
    Page,
    Part,
    Picture,
)
from separability.questions.sweep import report
from separability.questions.sweep.columns import MEANINGS
from separability.questions.sweep.grid import PARAMETERS, point_label, varying_parameters
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.tables import ON_GRID, SUMMARY, WIDTHS, SweepTables
from separability.support.exponents import number_text
from separability.support.text import counted, listing

_MAX_OPEN_ROWS = 40
"""A longer summary is folded."""
_MAX_STATED_TARGETS = 3
_SECTIONS = {
    "margin": "The margins",
    "svm": "The SVM's test",
    "hinge": "How far from separable",
    "held": "Accuracy on rows that were held out",
}
"""The columns that get a table of their own, by their first word."""
_QUESTION = (
    "How likely is a neural network with random, untrained weights to make this data linearly "
    "separable, so that a linear classifier on its outputs gets every row right?"
)
_FUNCTION_QUESTION = (
    "How often do the networks that a given function makes leave this data linearly separable, so "
    "that a linear classifier on their outputs gets every row right?"
)
_WEIGHTS = {"gaussian": "independent standard normal", "sphere": "uniform on the unit sphere"}
_BIAS_RULES = {"layer": "follows the radius of the layer's input", "same": "as in the first"}


def page(plan: SweepPlan, tables: SweepTables) -> Page:
    """The question and its answer, the figure, the data, the networks, the tables and the spec."""
    summary, widths = tables.summary, tables.widths
    varying = varying_parameters(summary)
    parts: list[Part] = [_QUESTION if plan.function is None else _FUNCTION_QUESTION]
    parts += [Lead(" ".join(_answer(plan, tables))), Picture(report.FIGURE)]
    parts += [f"Note: {caution}." for caution in report.cautions(plan, tables)]
    parts += [Heading("The data"), *_data(plan), Heading("The networks")]
    parts += _networks(summary) if plan.function is None else [_function(plan.function.name, plan)]
    if widths:
        parts.append(Heading("The width that each probability needs"))
        if snapped := report.snapped_sentence(widths):
            parts.append(snapped)
        curve_names = [name for name in varying if name != "width"]
        keys = [*curve_names, "target"]
        parts.append(_table(WIDTHS, widths, keys, ["width", *_measured(widths, keys)]))
    parts += _results(summary, varying)
    how = "These settings are in spec.toml, from which separability sweep repeats the run."
    if plan.function is not None:
        how = "These settings are in spec.toml. To repeat the run, the function is needed too."
    return Page(plan.title, [*parts, Heading("Settings"), how, Listing(plan.spec.to_toml())])


def caption(summary: Sequence[Row]) -> str:
    """What the figure shows, and how far each part of it can be trusted."""
    sentences = ["The share of the networks that separate the data, with its exact 95% interval."]
    about = {
        "accuracy": "The accuracy is that of a good linear classifier: a lower bound on the best.",
        "hinge_loss": "The least hinge loss says how far from separable the features are, from 0 "
        "if they are separable to 1 if the two classes have the same mean.",
        "held_out_accuracy": "The held-out accuracy is that of a linear classifier on rows that it "
        "was not fitted on, with an approximate interval.",
        "margin_median": "The margin is the largest distance that a separating hyperplane can keep "
        "from all rows. Its median and quartiles are taken over the separable networks.",
        "predicted": "A dotted line comes from a model of the networks, and is not a bound.",
        "margin_limit": report.NO_CERTIFICATE,
    }
    sentences += [text for name, text in about.items() if _having(summary, name)]
    return " ".join(sentences)


def _having(rows: Sequence[Row], column: str) -> list[Row]:
    return [row for row in rows if row.get(column) is not None]


def _answer(plan: SweepPlan, tables: SweepTables) -> Iterator[str]:
    summary, varying = tables.summary, varying_parameters(tables.summary)

    def at(row: Row, value: str) -> str:
        return f"{value} ({point_label(row, varying)})"

    def count(row: Row) -> str:
        return f"{row['separable']:,} of {row['trials']:,}"

    worst = min(summary, key=lambda row: (row["separable"], -row["width"]))
    best = max(summary, key=lambda row: (row["separable"], -row["width"]))
    if worst["separable"] == best["separable"]:
        where = " at every grid point" if len(summary) > 1 else ""
        yield f"{count(best)} networks were proved to separate the data{where}."
    else:
        yield (
            "The number of networks that separate the data runs from "
            f"{at(worst, count(worst))} to {at(best, count(best))}."
        )
    for target in _distinct(tables.widths, "target")[:_MAX_STATED_TARGETS]:
        rows = [row for row in tables.widths if row["target"] == target]
        yield _width_sentence(rows, [name for name in varying if name != "width"])
    if with_margin := _having(summary, "margin_median"):
        row = max(with_margin, key=lambda row: row["margin_median"])
        text = f"The largest median margin is {at(row, number_text(row['margin_median']))}"
        if (limit := row.get("margin_limit")) is not None:
            text += f"; its limit at infinite width is {number_text(limit)}, without a certificate"
        yield f"{text}."
    if tested := _having(summary, "held_out_accuracy"):
        row = max(tested, key=lambda row: row["held_out_accuracy"])
        share = f"{row['held_out_accuracy']:.1%}"
        caution = "" if plan.function is None else ", provided that no network was trained on them"
        yield f"The highest accuracy on rows that were held out is {at(row, share)}{caution}."
    networks, undecided = (sum(row[name] for row in summary) for name in ("trials", "undecided"))
    if undecided:
        yield (
            f"Of {counted(networks, 'network')}, {undecided:,} stayed undecided, and count as not "
            "separating. Any other verdict is proved."
        )
    elif plan.function is not None:
        yield "Every verdict is proved."
    else:
        yield "Every verdict is proved, on the network's exact outputs."


def _width_sentence(rows: Sequence[Row], names: Sequence[str]) -> str:
    """The least and the greatest width that the curves need for one target."""

    def width(row: Row) -> str:
        details = [point_label(row, names)]
        if row["method"] == ON_GRID:
            details.append("snapped to the grid")
        elif len(rows) == 1 and row["width_high"]:
            details.append(f"95% interval {row['width_low']:,} to {row['width_high']:,}")
        said = "; ".join(filter(None, details))
        return f"{row['width']:,} ({said})" if said else f"{row['width']:,}"

    goal = f"probability of {100 * rows[0]['target']:.10g}%"
    found = sorted(_having(rows, "width"), key=lambda row: row["width"])
    if not found:
        return f"No width of the grid was shown to reach a {goal}."
    text = f"A {goal} needs a width of {width(found[0])}"
    if len(found) > 1:
        text = f"A {goal} needs a width between {width(found[0])} and {width(found[-1])}"
    if missing := len(rows) - len(found):
        text += f"; {missing:,} of the {len(rows):,} curves were not shown to reach it"
    return f"{text}."


def _data(plan: SweepPlan) -> Iterator[Part]:
    rows = []
    for source in plan.sources.values():
        count, columns = source.points.shape
        gap = None if plan.spec.random_labels else geometry.class_gap(source.points, source.labels)
        row = {"data": source.name, "classes": source.classes, "N": count, "d": columns}
        rows.append(row | {"R": source.radius, "δ": geometry.gap_value(gap)})
    yield Grid(list(rows[0]), rows)
    yield Facts(geometry.MEANINGS)
    if plan.spec.random_labels:
        yield "The labels were drawn at random, afresh in each trial, so δ has no single value."
    for source in plan.sources.values():
        if source.split is not None:
            yield f"{source.name} has {report.folds_phrase(source.split)}, alike in every trial."
        if source.notes:
            yield f"How {source.name} was read: {'; '.join(source.notes)}."


def _distinct(rows: Sequence[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in _having(rows, column)))


def _networks(summary: Sequence[Row]) -> Iterator[Part]:
    def numbers(name: str, rows: Sequence[Row] = summary) -> str:
        found = sorted(_distinct(rows, name))
        texts = [f"{x:,}" if isinstance(x, int) else number_text(x) for x in found]
        if len(texts) > 8:
            return f"{len(texts):,} values from {texts[0]} to {texts[-1]}"
        return listing(texts)

    def choices(name: str, words: dict[Any, str], rows: Sequence[Row] = summary) -> str:
        return "; or ".join(words[value] for value in _distinct(rows, name))

    yield (
        "A layer of n neurons maps its input x to f(Wx + b), with an activation f, random weights "
        "W and random biases b. Nothing is trained. A grid point is one choice of the settings "
        "below, and a curve is a set of grid points that differ only in their width."
    )
    deep = [row for row in summary if row["depth"] > 1]
    biases = {name: _bias_text(name, *ends) for name, ends in BIASES.items()}
    yield Facts(
        {
            "Layers": numbers("depth"),
            "Width n": numbers("width", [row for row in summary if not row["layers"]]),
            "Widths, layer by layer": listing(_distinct(summary, "layers")),
            "Activation f": listing(_distinct(summary, "activation")),
            "Leak": numbers("leak", [row for row in summary if row["activation"] == "leaky"]),
            "Weights W": choices("weights", _WEIGHTS),
            "Biases b": choices("bias", biases),
            "λ in the first layer": numbers("max_bias"),
            "λ in later layers": choices("bias_rule", _BIAS_RULES, deep),
            "Factor on the first Wx + b": numbers("gain"),
            "Factor on each output": choices("scaled", {True: "√(2/n)", False: "none (unscaled)"}),
            "Layers of one shape": choices(
                "tied", {True: "share their weights (tied)", False: "are independent"}, deep
            ),
            "Networks at each grid point": summary[0]["trials"],
            "Seed": str(summary[0]["seed"]),
        }
    )


def _function(name: str, plan: SweepPlan) -> str:
    return (
        f"The networks came from the Python function {name}(width, seed), which this folder does "
        f"not hold. It was called at each width with {counted(plan.spec.trials, 'seed')}. If it "
        "gave a network, the verdict is about that network's exact outputs. If it gave features, "
        "the verdict is about those numbers as they were rounded."
    )


def _bias_text(name: str, low: int, high: int) -> str:
    first, last = ({0: "0", 1: "λ", -1: "-λ"}.get(end, f"{end}λ") for end in (low, high))
    return f"equal to {first} ({name})" if low == high else f"uniform on [{first}, {last}] ({name})"


def _results(summary: Sequence[Row], keys: list[str]) -> Iterator[Part]:
    """A table for each group of the summary's columns."""
    groups: dict[str, list[str]] = {}
    for name in _measured(summary, keys):
        title = _SECTIONS.get(name.partition("_")[0], "The results at each grid point")
        groups.setdefault(title, []).append(name)
    for title, columns in groups.items():
        table, is_long = _table(SUMMARY, summary, keys, columns), len(summary) > _MAX_OPEN_ROWS
        yield Heading(title)
        yield Folded(f"Show the {len(summary):,} rows", table) if is_long else table


def _measured(rows: Sequence[Row], keys: list[str]) -> list[str]:
    return [name for name in rows[0] if name not in (*PARAMETERS, "seed", "trials", *keys)]


def _table(file: str, rows: Sequence[Row], keys: list[str], columns: list[str]) -> Grid:
    """These columns of a file, after the `keys` that tell its rows apart."""
    return Grid(keys + columns, rows, MEANINGS[file], len(keys))
