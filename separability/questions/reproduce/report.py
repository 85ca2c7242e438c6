"""The words of `reproduce`: its printed answer, its warnings and the page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from separability.questions.folder import PAGE, Row
from separability.questions.page import Folded, Grid, Heading, Page, Part, Picture
from separability.questions.reproduce.experiments import FIGURES, SETTINGS
from separability.support.text import counted

WITHOUT_SKLEARN = (
    "without scikit-learn the SVM and the real data sets are left out, and PCA is used in place of "
    "t-SNE; install separability[sklearn]"
)
_TITLE = "The separation capacity of random networks, measured exactly"
_INTRODUCTION = (
    "The study of Cutuli, Miao and Zhu asked how often a random network makes two classes linearly "
    "separable, and counted the networks on which an SVM made no error. Here each verdict is "
    "proved on the network's true features. An accuracy is that of a good linear classifier, so it "
    "is a lower bound on the best."
)
_METHOD = (
    "Each verdict follows from the 95% interval beside it. Comparisons are paired by trial. Where "
    "one is made at many settings, the intervals are corrected for their number, and the statistic "
    "shown is the one that decides the verdict."
)
_SHOWN_OF_A_CLAIM = (
    *("section", "claim", "verdict", "statistic"),
    *("estimate", "ci_low", "ci_high", "holds_if"),
)


def tally(verdicts: Iterable[str]) -> str:
    """How many claims got each verdict, as a clause."""
    counts = Counter(verdicts)
    return f"{counts['holds']} hold, {counts['fails']} fail and {counts['unclear']} stay unclear"


def headline(verdicts: Sequence[str]) -> str:
    """The sentence that counts the tested claims, without its closing mark."""
    return f"Of {counted(len(verdicts), 'claim')} tested, {tally(verdicts)}"


def files_line(folder: Path) -> str:
    """The sentence that says where the results are."""
    return f"Wrote the figures and their tables; open {folder / PAGE}"


def undecided_warning(count: int) -> str:
    """The warning that some networks have no verdict."""
    return f"{counted(count, 'network')} stayed undecided"


def out_of_time(seconds: float) -> str:
    """The message for a run that reached its time limit."""
    return (
        f"the time limit of {seconds:g} s ran out; the finished trials are kept, so run again to "
        "go on"
    )


def page(titles: Mapping[str, str], tables: Mapping[str, list[Row]]) -> Page:
    """The study's page, from the title of each figure and the derived tables, both by name."""
    claims = tables["claims"]
    parts: list[Part] = [_INTRODUCTION]
    if claims:
        parts.append(f"{headline([row['verdict'] for row in claims])}.")
    for name, title in titles.items():
        parts += [Heading(title), Picture(name)]
        if name == "training":
            parts.append(_training_table(tables["training"]))
        elif widths := [row for row in tables["widths"] if row["experiment"] in FIGURES[name]]:
            parts.append(Folded("Widths that separate in 50% and 95%", _widths_table(widths)))
    if claims:
        parts += [Heading("The study's claims"), _METHOD, Grid(_SHOWN_OF_A_CLAIM, claims)]
    if argued := _first_claim_of_each_argument(claims):
        parts += [Heading("Exact arguments"), Grid(["claim", "argument"], argued)]
    if cost := tables["cost"]:
        parts += [Heading("Cost"), Grid(list(cost[0]), cost)]
    return Page(_TITLE, parts)


def _first_claim_of_each_argument(claims: list[Row]) -> list[Row]:
    first: dict[str, Row] = {}
    for row in claims:
        if row["argument"]:
            first.setdefault(row["argument"], row)
    return list(first.values())


def _training_table(rows: list[Row]) -> Grid:
    def cell(row: Row, cost: str) -> str:
        """Where no network separated the data, only a lower bound on the cost is known."""
        return f"{row[cost]:g}" if row[cost] else f"> {row[f'{cost}_low']:g}"

    costs = [f"{way}_{unit}" for way in ("random", "trained") for unit in ("attempts", "seconds")]
    shown = [row | {cost: cell(row, cost) for cost in costs} for row in rows]
    return Grid(["data", "width", *costs, "faster"], shown)


def _widths_table(rows: list[Row]) -> Grid:
    """The settings that differ between the rows, and the columns of widths that are not empty."""
    settings = [key for key in (*SETTINGS, "test") if key != "max_bias"]  # λ follows the data
    varying = [key for key in settings if len({row[key] for row in rows}) > 1]
    widths = [key for key in rows[0] if key.startswith("width") and any(row[key] for row in rows)]
    return Grid([*varying, "trials", *widths], rows)
