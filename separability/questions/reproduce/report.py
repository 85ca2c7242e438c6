"""Write the derived tables, and the page that holds everything."""

from collections import Counter
from pathlib import Path

from separability.questions.folder import PAGE, Row, versions
from separability.questions.page import Folded, Grid, Heading, Image, Page, Part, Picture, page_html
from separability.questions.reproduce.claims import claim_rows
from separability.questions.reproduce.experiments import FIGURES
from separability.questions.reproduce.plot import TITLES
from separability.questions.reproduce.result import Results
from separability.questions.reproduce.tables import SETTINGS, cost_rows, training_rows, width_rows
from separability.support.files import write_csv, write_text

TABLES = ("claims", "widths", "training", "cost")
_TITLE = "The separation capacity of random networks, measured exactly"
_INTRODUCTION = (
    "The study of Cutuli, Miao and Zhu asked how often a random network makes two classes linearly "
    "separable, and counted the networks on which an SVM made no error. Here each verdict is "
    "proved on the network's true features. An accuracy is that of a good linear classifier, so it "
    "is a lower bound on the best."
)
_METHOD = (
    "Each verdict follows from the 95% interval beside it. Comparisons are paired by trial, and "
    "those made at many settings are corrected for their number; the statistic shown is then the "
    "one that decides."
)


def write_report(folder: Path, figures: list[str], results: Results) -> dict[str, list[Row]]:
    """Write those of `TABLES` that have rows, and the page. Return the tables."""
    makers = (claim_rows, width_rows, training_rows, cost_rows)
    tables = {name: list(make(results)) for name, make in zip(TABLES, makers, strict=True)}
    for name, rows in tables.items():
        if rows:
            write_csv(folder / f"{name}.csv", list(rows[0]), rows)
    parts: list[Part] = [(_INTRODUCTION)]
    claims = tables["claims"]
    if claims:
        parts.append(f"Of {len(claims)} claims tested, {tally(claims)}.")
    for name in figures:
        parts += [Heading(TITLES[name]), Picture(name)]
        if name == "training":
            parts.append(_training(tables["training"]))
        elif widths := [row for row in tables["widths"] if row["experiment"] in FIGURES[name]]:
            parts.append(Folded("Widths that separate in 50% and 95%", _widths(widths)))
    if claims:
        shown = ["section", "claim", "verdict", "statistic", "estimate", "ci_low", "ci_high"]
        parts += [Heading("The study's claims"), (_METHOD)]
        parts.append(Grid([*shown, "holds_if"], claims))
        argued = {row["argument"]: row for row in reversed(claims) if row["argument"]}
        if argued:
            parts.append(Heading("Exact arguments"))
            parts.append(Grid(["claim", "argument"], list(argued.values())[::-1]))
    if cost := tables["cost"]:
        parts += [Heading("Cost"), Grid(list(cost[0]), cost)]
    parts.append(", ".join(f"{k} {v}" for k, v in versions().items()))
    images = {n: Image(TITLES[n], (folder / f"{n}.png").read_bytes()) for n in figures}
    write_text(folder / PAGE, page_html(Page(_TITLE, parts), images))
    return tables


def tally(claims: list[Row]) -> str:
    """How many claims got each verdict, as a clause."""
    counts = Counter(row["verdict"] for row in claims)
    return f"{counts['holds']} hold, {counts['fails']} fail and {counts['unclear']} stay unclear"


def _training(rows: list[Row]) -> Grid:
    """Where no network separated, only the lower end of an interval is known."""
    costs = [f"{way}_{cost}" for way in ("random", "trained") for cost in ("attempts", "seconds")]
    shown = [
        row | {key: f"{row[key]:g}" if row[key] else f"> {row[f'{key}_low']:g}" for key in costs}
        for row in rows
    ]
    return Grid(["data", "width", *costs, "faster"], shown)


def _widths(rows: list[Row]) -> Grid:
    telling = [key for key in (*SETTINGS, "test") if len({row[key] for row in rows}) > 1]
    numbers = [key for key in rows[0] if key.startswith("width") and any(r[key] for r in rows)]
    return Grid([*(key for key in telling if key != "max_bias"), "trials", *numbers], rows)
