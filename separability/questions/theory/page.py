"""What the page of a `theory` folder says, for a reader who has nothing else at hand."""

from collections.abc import Iterator
from itertools import groupby

from separability.features.networks.standardize import scale_warning
from separability.points import ArrayPoints
from separability.questions.page import (
    Facts,
    Folded,
    Formula,
    Grid,
    Heading,
    Lead,
    Page,
    Part,
    Picture,
)
from separability.questions.theory import report, tables
from separability.questions.theory.compare import Findings
from separability.questions.theory.report import margin_text
from separability.support.exponents import with_exponents
from separability.support.text import counted, listing, size_text, success_text
from theory.rationals import show

_WIDTH_MEANINGS = {
    "q": "GS22's main bound, which does not depend on the dimension d",
    "p/10": "GS22's bound in terms of d, for Gaussian weights",
    "p": "GS22's bound in terms of d, for weights on the unit sphere",
    "p*": "a sharper bound on the same worst case as GS22's",
    "union": "GS22's argument, with each point's own probability in place of the worst case",
    "branching": "the same argument, but one neuron may cut off several points",
    "peeling": "neurons that are active on one class only remove points, until a class is gone",
    "rank": "the features reach rank N, which separates any labels",
    "patterns": "rank N again, judged from which neurons are active on which points",
    "unsplit overlap": "wherever the hulls of the classes meet, a neuron must split those points",
    "random labels": "what random labels would need (Cover 1965)",
}


def comparison_page(found: Findings) -> Page:
    """The page of one data set."""
    parts = [
        *_question_and_answer(found),
        *_data_and_network(found),
        *_worked_bound(found),
        *_own_networks(found),
        *_width(found),
        *_margin(found),
    ]
    return Page(f"How wide must a random layer be to separate {found.name}?", parts)


def question_text(eta: float) -> str:
    """The question that `theory` asks, with no term left unexplained."""
    return (
        "A layer of n random ReLU neurons maps each row of data to n features. Its width n is "
        "enough if a hyperplane then separates the two classes. This report finds the width that "
        f"is enough with probability 1 - η = {success_text(eta)}, and compares it with the theory "
        "of Ghosal, Mahankali and Sun (arXiv 2205.11716), which is called GS22 here."
    )


def _sentence(text: str) -> str:
    """A clause with a capital letter and a full stop. It is not for the user's own text."""
    return with_exponents(f"{text[0].upper()}{text[1:]}.")


def _question_and_answer(found: Findings) -> Iterator[Part]:
    yield question_text(found.question.eta)
    for answer in _width_answer, _gs22_answer, _margin_answer:
        if text := " ".join(map(_sentence, answer(found))):
            yield Lead(text)
    if caution := report.rare_kinks_note(found):
        yield _sentence(caution)
    elif scale_warning(ArrayPoints(found.question.data.unit)):
        yield (
            "The columns differ widely in scale, or lie far from 0. A random layer can then need "
            "many times more neurons than on standardized columns, and the predictions are less "
            "reliable."
        )


def _width_answer(found: Findings) -> Iterator[str]:
    measured, predicted = found.widths["measured"], found.widths["predicted"]
    if measured.applies:
        trials = f"{report.share_text(found)} of {counted(found.trials, 'random network')}"
        yield f"a width of {report.width_text(measured)} separated the classes in {trials}"
    else:
        yield f"the width was not measured: {measured.note}"
    if predicted.applies:
        yield f"a model that runs no trial predicts {report.width_text(predicted)}"
    yield f"our own bounds say: {report.proved_range(found)}"


def _gs22_answer(found: Findings) -> Iterator[str]:
    for name, which in ("q", "GS22's main bound"), ("p", "its bound in terms of the dimension"):
        bound = found.widths[name]
        text = f"{which}, {tables.formula(bound)},"
        if (own := found.own_networks.get(name)) is None:
            yield f"{text} has no value here: {bound.note}"
            continue
        constant = f" if its unknown constant C is {show(found.constant)}" if name == "q" else ""
        yield f"{text} asks for {report.width_text(bound)} neurons{constant}"
        if own.guarantee.unmet:
            other = "weights of length 1" if own.guarantee.unit_weights else "larger biases"
            needed = (
                f", which needed {report.width_text(own.measured)}" if own.measured.applies else ""
            )
            yield f"that is for a network with {other}{needed}"


def _margin_answer(found: Findings) -> Iterator[str]:
    if (curve := found.random_margins) is None:
        return
    if (point := curve.typical) is not None and point.measured is not None:
        text = f"at {point.width:,} neurons the median margin was {margin_text(point.measured)}"
        if point.guaranteed is not None:
            share = report.share_text(found)
            text += f", and {share} of networks reach {margin_text(point.guaranteed)}"
        yield text
    if curve.limit is not None:
        limit = margin_text(curve.limit)
        yield f"as the layer grows, the margin tends to {limit} (computed, not proved)"
    yield f"GS22 promises a margin of {size_text(found.log10_gs22_margin)} for its own network"


def _data_and_network(found: Findings) -> Iterator[Part]:
    question, data = found.question, found.question.data
    yield Heading("The data and the network")
    network = f"one layer of neurons ReLU(v·x + t): {tables.network_text(question.max_bias)}"
    yield Facts(
        {
            "Data": found.name,
            "Classes": found.classes,
            "Reading": "; ".join(found.notes),
            "Rows N": data.count,
            "Columns d": data.dimension,
            "Radius R": with_exponents(f"{show(data.radius)}, the largest norm of a row"),
            "Gap δ": with_exponents(f"{show(data.gap)}, the least distance between the classes"),
            "Network": with_exponents(network),
            "Trials": f"{found.trials:,}, with the seed {question.seed} and the effort "
            f"{question.effort:g}. A trial draws neurons until they separate the classes, and "
            "proves the verdicts on both sides of that width.",
        }
    )


def _worked_bound(found: Findings) -> Iterator[Part]:
    yield Heading("GS22's bound, worked out")
    yield (
        "GS22's Theorem 1.4 says that the layer separates the classes with probability at least "
        "1 - η, and with a margin of at least M(γ, N), if"
    )
    yield Formula("n ≥ log(N/η)/q,  where  q = R/(4λ√k) · (2δ²/(81R²))ᵏ.")
    yield (
        "Here q bounds from below the chance that one random neuron cuts a given point off from "
        "the other class, and the logarithm is natural. The theorem leaves the constant C in k "
        "unspecified, and log n is nearly proportional to it. So the values from k on are only "
        "illustrative."
    )
    yield _grid(report.worked_bound(found))


def _grid(table: report.PrintedTable, without: str = "") -> Grid:
    """A table that the command prints, as a table of the page. It may leave one column out."""
    rows = [dict(zip(table.header, map(with_exponents, row), strict=True)) for row in table.rows]
    return Grid([name for name in table.header if name != without], rows)


def _own_networks(found: Findings) -> Iterator[Part]:
    if not found.own_networks:
        return
    yield Heading("Each of GS22's bounds on its own network")
    yield (
        "GS22 has three bounds. Each assumes its own weights, and biases that are uniform on "
        "[-λ, λ] for its own λ. So each is set beside the width that was measured on exactly that "
        "network. Where λ is many times R, nearly every neuron is 0 or affine on all rows and adds "
        "nothing. Such neurons are counted in the width, and the verdicts are proved on the others."
    )
    yield "The other two bounds depend on the dimension d, and have p or p/10 in place of q, where"
    yield Formula("p = R/(8(d - 1)λ) · (δ²/(8R²))ᵈ.")
    table = report.own_networks(found)
    yield _grid(table, without="median")  # which would not fit, and is in bounds.csv
    for note, bounds in groupby(table.notes, table.notes.get):
        yield _sentence(f"for {listing(list(bounds))}, {note}")
    yield report.cover_note(found)


def _width(found: Findings) -> Iterator[Part]:
    yield Heading("The width: measured, predicted and bounded")
    facts = report.facts(found)
    yield Facts(
        {name.title(): with_exponents(facts[name]) for name in ("measured", "predicted", "proved")}
    )
    yield Picture("curve")
    yield Picture("bounds")
    yield (
        "A sufficient width is an upper bound on the true width, and a necessary one is a lower "
        "bound. The bounds are theorems, but they are evaluated in floating point. So they carry "
        "no certificate, which is an exact proof that a program can check."
    )
    rows = [
        {
            "name": width.name,
            "width": with_exponents(report.width_text(width)),
            "what it is": _WIDTH_MEANINGS.get(width.name),
            "note": with_exponents(width.note),
        }
        for width in found.widths.values()
    ]
    yield Folded("What each of these widths is", Grid(list(rows[0]), rows))


def _margin(found: Findings) -> Iterator[Part]:
    if (curve := found.random_margins) is None:
        return
    yield Heading("The margin")
    yield (
        "The margin is the distance from the best hyperplane to the nearest row's features. The n "
        "features are multiplied by √(2/n), so that the margin has a limit as the layer grows. "
        "Each measured margin is proved to four digits. The prediction and the limit are computed "
        "in floating point, and carry no certificate."
    )
    if curve.points:
        yield Picture("margin_curve")
        columns = list(tables.MARGIN_CURVE_COLUMNS)[:-1]
        yield Grid(columns, tables.margin_curve_rows(found), tables.MARGIN_CURVE_COLUMNS)
    yield from map(_sentence, curve.gaps)
    gamma = "its theorem's γ" if "q" in found.own_networks else "γ = δ²/(4R)"
    largest = size_text(found.margins["M(γ, N)"].log10_margin)
    yield with_exponents(
        f"GS22's margin M(γ, N) is {size_text(found.log10_gs22_margin)} at {gamma}, and "
        f"{largest} at the largest possible γ. It needs a caveat. GS22 states it for the unscaled "
        "layer, at the λ and the width of its own bound, and not at the widths above. And our "
        "proof of it needs weight vectors of norm at most 1. That holds for the layer that GS22 "
        "constructs from the data, whose margins are in margins.csv, but not for Gaussian weights."
    )
