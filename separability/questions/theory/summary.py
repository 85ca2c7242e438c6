"""Several data sets side by side: their names and folders, and the summary's words and figures."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from separability.errors import SeparabilityError
from separability.questions.folder import Row
from separability.questions.page import Facts, Grid, Heading, Lead, Link, Page, Part, Picture
from separability.questions.theory import report, tables
from separability.questions.theory.compare import Findings
from separability.questions.theory.page import question_text
from separability.questions.theory.plot import WidthAxis, plain_log_axis
from separability.support.exponents import with_exponents
from separability.support.figures import COLOURS, MARKERS
from separability.support.text import counted, power_text, success_text
from theory import Dataset, Width
from theory.rationals import log10, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Outcomes: TypeAlias = Mapping[str, Findings | SeparabilityError]
"""For each data set, by its name, what was found or why nothing was."""

SUMMARY_CAPTION = "The measured and predicted width of each data set, and the bounds on it."
GROWTH_CAPTION = (
    "The width against each of N, d and R/δ in which the data sets differ. A panel shows the "
    "effect of its own quantity only if the sets are alike in the others."
)
_MAX_FOLDER_CHARACTERS = 60
_QUANTITIES: dict[str, Callable[[Dataset], float]] = {
    "rows N": lambda data: data.count,
    "columns d": lambda data: data.dimension,
    "R/δ": lambda data: 10 ** min(log10(data.radius / data.gap), 300),
}
_SERIES_LABELS = {
    "measured": "measured",
    "predicted": "predicted (not a bound)",
    "unsplit overlap": "necessary",
    "tightest": "sufficient",
    "p": "GS22 by p",
    "q": "GS22 by q (illustrative)",
}
"""The widths that the figures show, by name, with their labels in the legend."""
_COLUMN_MEANINGS = {
    "data": "The data set. Its name leads to its own report.",
    "N": "The number of rows.",
    "d": "The number of columns.",
    "R": "The largest norm of a row.",
    "δ": "The least distance between the classes.",
    **{name: tables.SUMMARY_COLUMNS[name] for name in ("measured", "predicted", "necessary")},
    "sufficient": "Our least upper bound on that width.",
    "by p": "GS22's bound log(N/η)/p, which is about a network with weights on the unit sphere.",
    "p's network": "The measured width of that network.",
    "by q": "GS22's bound log(N/η)/q, which is about a network with far larger biases. It depends "
    "on an unknown constant C, and is only illustrative.",
    "q's network": "The measured width of that network.",
    "margin": tables.SUMMARY_COLUMNS["margin_limit"],
}


def data_names(files: Sequence[Any]) -> list[str]:
    """A distinct name for each file: its own name, or its path where two have the same name.

    >>> data_names(["a/x.csv", "b/x.csv", "c/y.csv", "rings", "rings"])
    ['a/x.csv', 'b/x.csv', 'y.csv', 'rings', 'rings-2']
    """
    uses = Counter(Path(file).name for file in files)
    return _made_distinct(Path(f).name if uses[Path(f).name] == 1 else os.fspath(f) for f in files)


def folder_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """A distinct subfolder for each data set: its stem, in characters that any system accepts.

    >>> folder_names(["a/x.csv", "b/X.npy", "rings:9,points=40", "run.json.gz"], ["run.json"])
    ['x', 'X-2', 'rings-9,points=40', 'run.json-2']
    """
    stems = (re.sub(r"[^\w.,= -]", "-", Path(name).stem)[:_MAX_FOLDER_CHARACTERS] for name in names)
    return _made_distinct((stem.strip(". ") or "data" for stem in stems), taken)


def _made_distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with a number after any that repeats an earlier one in any letter case."""
    used, found = {name.casefold() for name in taken}, []
    for name in names:
        candidate, number = name, 1
        while candidate.casefold() in used:
            number += 1
            candidate = f"{name}-{number}"
        used.add(candidate.casefold())
        found.append(candidate)
    return found


def summary_rows(outcomes: Outcomes, folders: Mapping[str, str]) -> list[Row]:
    """The rows of `summary.csv`. A data set without results has only its name and the reason."""
    return [
        tables.summary_row(found) | {"folder": folders[name]}
        if isinstance(found, Findings)
        else dict.fromkeys(tables.SUMMARY_COLUMNS) | {"data": name, "error": str(found)}
        for name, found in outcomes.items()
    ]


def _finished(outcomes: Outcomes) -> list[Findings]:
    return [found for found in outcomes.values() if isinstance(found, Findings)]


def headline(outcomes: Outcomes) -> str:
    """The question that the summary answers."""
    sets = counted(len(outcomes), "data set")
    if not (finished := _finished(outcomes)):
        return f"{sets}, of which none could be used"
    level = success_text(finished[0].question.eta)
    return f"{sets}: random ReLU neurons that separate each with probability {level}"


def overview(outcomes: Outcomes) -> report.PrintedTable:
    """A line for each finished data set, and notes on the columns and on the other sets."""
    finished = _finished(outcomes)
    notes = {name: str(why) for name, why in outcomes.items() if not isinstance(why, Findings)}
    header = list(_COLUMN_MEANINGS)
    if not any(found.random_margins for found in finished):
        header.remove("margin")
    return report.PrintedTable(
        "", header, [_cells(found)[: len(header)] for found in finished], notes
    )


def legend(outcomes: Outcomes) -> dict[str, str]:
    """What the command says below the overview about its columns."""
    if not (finished := _finished(outcomes)):
        return {}
    margin = "its limit at infinite width, which has no certificate"
    return {
        "GS22": "n ≥ log(N/η)/p and n ≥ log(N/η)/q, each beside the width measured on its own "
        f"network; q is illustrative, C = {show(finished[0].constant)}",
        "margin": margin if finished[0].random_margins else "",
    }


def _cells(found: Findings) -> list[str]:
    def cell(width: Width) -> str:
        return report.width_text(width) if width.applies else "none"

    data, widths = found.question.data, found.widths
    cells = [found.name, f"{data.count:,}", f"{data.dimension:,}", show(data.radius, 4)]
    cells += [show(data.gap, 4), cell(widths["measured"]), cell(widths["predicted"])]
    cells += [cell(widths["unsplit overlap"]), cell(found.tightest)]
    for name in ("p", "q"):
        own = found.own_networks.get(name)
        cells += [report.width_text(widths[name]), cell(own.measured) if own else "none"]
    limit = found.random_margins.limit if found.random_margins else None
    return [*cells, "none" if limit is None else report.margin_text(limit)]


def summary_page(outcomes: Outcomes, folders: Mapping[str, str]) -> Page:
    """The page at the top of a folder with several data sets."""
    finished, table = _finished(outcomes), overview(outcomes)
    parts: list[Part] = []
    if finished:
        rows = [
            dict(zip(table.header[1:], map(with_exponents, cells), strict=True))
            | {"data": Link(name, f"{folders[name]}/index.html")}
            for name, *cells in table.rows
        ]
        parts += [question_text(finished[0].question.eta), Lead(_answer(outcomes))]
        parts += [_network(finished), Picture("summary")]
        parts += [Grid(table.header, rows, _COLUMN_MEANINGS)]
    if varying_quantities(outcomes):
        parts += [Heading("How the width grows"), Picture("growth")]
    if table.notes:
        parts += [Heading("Data sets without results"), Facts(table.notes)]
    return Page("How wide must a random layer be to separate each data set?", parts)


def _network(finished: Sequence[Findings]) -> str:
    first = finished[0]
    by_radius = all(each.question.max_bias == each.question.data.radius for each in finished)
    max_bias = "each data set's own R" if by_radius else show(first.question.max_bias)
    return with_exponents(
        "The network is one layer of neurons ReLU(v·x + t), with Gaussian weights v and biases t "
        f"uniform on [-λ, λ], where λ is {max_bias}. Each data set had "
        f"{counted(first.trials, 'trial')}, with proved verdicts. GS22's unknown constant C is "
        f"taken as {show(first.constant)}. Where a cell says none, the set's own report says why."
    )


def _answer(outcomes: Outcomes) -> str:
    finished, sentences = _finished(outcomes), []
    subjects = {
        "measured": "The measured width",
        "predicted": "The predicted width",
        "p": "GS22's bound n ≥ log(N/η)/p",
        "q": "GS22's bound n ≥ log(N/η)/q",
    }
    for name, subject in subjects.items():
        sizes = [x for found in finished if (x := _log10_width(found.widths[name])) is not None]
        if sizes:
            low, high = power_text(min(sizes)), power_text(max(sizes))
            extent = f"is {low}" if low == high else f"runs from {low} to {high}"
            sentences.append(f"{subject} {extent}.")
    if failed := len(outcomes) - len(finished):
        sentences.append(f"There are no results for {counted(failed, 'data set')}; see below.")
    return with_exponents(" ".join(sentences))


def _log10_width(width: Width) -> float | None:
    """The width to show. GS22's bounds are shown although they are about another network."""
    return width.log10_width if width.applies or width.kind == "gs22" else None


def _series(finished: Sequence[Findings]) -> dict[str, list[float | None]]:
    """log₁₀ of each data set's width, for each name in `_SERIES_LABELS`."""

    def width(found: Findings, name: str) -> Width:
        return found.tightest if name == "tightest" else found.widths[name]

    return {
        name: [_log10_width(width(found, name)) for found in finished] for name in _SERIES_LABELS
    }


def _style(name: str) -> dict[str, Any]:
    """The measured width is filled, and the others are hollow so that none hides it."""
    index = list(_SERIES_LABELS).index(name)
    marker = ("o", "s", ">", "<", *MARKERS[3:])[index]
    look = {"zorder": 3} if name == "measured" else {"markersize": 9, "markerfacecolor": "none"}
    label = _SERIES_LABELS[name]
    return {"linestyle": "", "marker": marker, "color": COLOURS[index], "label": label, **look}


def draw_summary(axes: "Axes", outcomes: Outcomes) -> None:
    """Draw a line for each finished data set, with its widths on one axis."""
    finished = _finished(outcomes)
    series = _series(finished)
    axis = WidthAxis(max((x or 0 for sizes in series.values() for x in sizes), default=0))
    for name, sizes in series.items():
        places = {line: axis.place(x) for line, x in enumerate(sizes) if x is not None}
        axes.plot([*places.values()], [*places], **_style(name))
    axis.apply_to(axes, room=0.6)
    axes.set_yticks(range(len(finished)), [_shortened(found.name) for found in finished])
    axes.set_ylim(len(finished) - 0.4, -0.6)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _shortened(name: str) -> str:
    return name if len(name) <= 36 else f"{name[:16]}…{name[-19:]}"


def varying_quantities(outcomes: Outcomes) -> dict[str, list[float]]:
    """Those of N, d and R/δ in which the finished data sets differ, with each set's value."""
    sets = [found.question.data for found in _finished(outcomes)]
    values = {name: [of(data) for data in sets] for name, of in _QUANTITIES.items()}
    return {name: each for name, each in values.items() if len(set(each)) > 1}


def draw_growth(figure: "Figure", outcomes: Outcomes) -> None:
    """Draw the widths against each varying quantity: GS22's above, and the others below.

    The sufficient width is left out.
    """
    quantities, series = varying_quantities(outcomes), _series(_finished(outcomes))
    panels = figure.subplots(2, len(quantities), sharex="col", sharey="row", squeeze=False)
    for (above, below), (quantity, values) in zip(panels.T, quantities.items(), strict=True):
        for name, sizes in series.items():
            known = [(x, size) for x, size in zip(values, sizes, strict=True) if size is not None]
            across = [x for x, _ in known]
            if name in ("p", "q"):
                above.loglog(across, [size for _, size in known], **_style(name))
            elif name != "tightest":
                below.loglog(across, [10**size for _, size in known], **_style(name))
        below.set_xlabel(quantity)
        plain_log_axis(below.xaxis)
    plain_log_axis(panels[1, 0].yaxis)
    panels[0, 0].set_ylabel("digits of GS22's bound (its log₁₀)")
    panels[1, 0].set_ylabel("width (neurons)")
    figure.legend(
        handles=[*panels[1, 0].lines, *panels[0, 0].lines], loc="outside lower center", ncols=3
    )
