"""The flags and the printing of `separability theory`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import separability as sep
from separability.cli.options import DataOptions, JobsOption, JsonFlag, TimeLimitOption
from separability.cli.output import (
    Progress,
    answer_then_figures,
    say,
    say_facts,
    say_json,
    say_table,
)

if TYPE_CHECKING:
    from separability.questions.theory.report import Listing

_MORE_FLAGS = "--details prints every bound; --out DIR writes them, with the curves"


def theory(
    file: Annotated[
        str, typer.Argument(help="A data file, or a built-in data set such as rings or rings:100.")
    ],
    data: DataOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and figures here.")
    ] = None,
    eta: Annotated[
        float, typer.Option(metavar="η", help="The allowed probability of not separating.")
    ] = 0.05,
    max_bias: Annotated[
        float | None,
        typer.Option(
            metavar="λ", help="Biases are uniform on [-λ, λ]; by default λ is the largest norm."
        ),
    ] = None,
    constant: Annotated[
        float, typer.Option(metavar="C", help="The constant that GS22 leaves unspecified.")
    ] = 1.0,
    trials: Annotated[
        int, typer.Option(metavar="N", help="How many random networks to measure; 0 for none.")
    ] = 200,
    max_width: Annotated[
        int, typer.Option(metavar="N", help="The width at which a trial gives up.")
    ] = 4096,
    effort: Annotated[
        float, typer.Option(metavar="FACTOR", help="Multiplies the work of each sampled bound.")
    ] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes everything that is sampled.")] = 0,
    jobs: JobsOption = None,
    time_limit: TimeLimitOption = None,
    details: Annotated[
        bool, typer.Option("--details", help="Print every bound, probability and margin too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find how wide a random ReLU layer must be, by experiment and by theory.

    The width is the number of neurons that separates the data with probability 1 - η. It is
    measured, predicted, and bounded both by our own proofs and by GS22 (arXiv 2205.11716).
    """
    from separability.questions.theory import report

    with answer_then_figures():
        with Progress(Path(file).name) as progress:
            found = sep.compare_bounds(
                file,
                eta=eta,
                max_bias=max_bias,
                constant=constant,
                trials=trials,
                max_width=max_width,
                effort=effort,
                seed=seed,
                jobs=jobs,
                out=out,
                time_limit=sep.Budget(time_limit, progress.note),
                **data.keywords(),
            )
        if as_json:
            say_json(found.to_json())
            return
        say(found.headline())
        say_facts(found.facts())
        if out is not None:
            say_facts({"wrote": f"{out}; see curve.png first"})
        elif not details:
            say_facts({"more": _MORE_FLAGS})
        if details:
            for listing in report.details(found):
                _say_listing(listing)


def _say_listing(listing: "Listing") -> None:
    say()
    if listing.heading:
        say(listing.heading)
    say_table(listing.header, listing.rows)
    if listing.notes:
        say()
        say_facts(listing.notes)
