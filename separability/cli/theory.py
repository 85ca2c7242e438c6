"""`separability theory`."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import JobsOption, JsonFlag, TimeLimitOption
from separability.cli.output import Progress, printed_warnings, say, say_facts, say_json, say_table
from separability.cli.reading import DataOptions
from separability.support.text import power_text, size_text


def theory(
    file: Annotated[
        str, typer.Argument(help="A data file, or a built-in data set such as rings or rings:100.")
    ],
    data: DataOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and figures here.")
    ] = None,
    eta: Annotated[float, typer.Option(metavar="η", help="The failure probability.")] = 0.05,
    max_bias: Annotated[
        float | None,
        typer.Option(metavar="λ", help="The size of the biases; the data's radius by default."),
    ] = None,
    constant: Annotated[float, typer.Option(metavar="C", help="GS22's unknown constant.")] = 1.0,
    trials: Annotated[
        int, typer.Option(metavar="N", help="Networks to measure; 0 for none.")
    ] = 200,
    max_width: Annotated[int, typer.Option(metavar="N", help="Where a trial gives up.")] = 4096,
    effort: Annotated[
        float, typer.Option(metavar="FACTOR", help="Multiplies the work of each sampled bound.")
    ] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes all that is sampled.")] = 0,
    jobs: JobsOption = None,
    time_limit: TimeLimitOption = None,
    details: Annotated[
        bool, typer.Option("--details", help="Print every bound, probability and margin too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set the measured width beside the predicted one, proved bounds and GS22's.

    The question: how many random ReLU neurons separate the data with probability 1 - η?
    """
    with printed_warnings(), Progress(Path(file).name) as progress:
        budget = sep.Budget(time_limit, progress.note)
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
            time_limit=budget,
            **data.keywords(),
        )
    if as_json:
        say_json(found.to_json())
        return
    say(found.headline())
    hint = "" if details else "--details prints every bound; --out DIR writes them, with the curves"
    say_facts(
        found.facts()
        | ({"more": hint} if out is None else {"wrote": f"{out}; see curve.png first"})
    )
    if details:
        _list_widths(found)
        _list_the_rest(found)


def _list_widths(found: "sep.BoundComparison") -> None:
    width = found.widths["measured"]
    measured = width.log10_width if width.applies else None

    def ratio(log10_width: float | None) -> str:
        return "" if log10_width is None or measured is None else size_text(log10_width - measured)

    say()
    say_table(
        ["bound", "kind", "width", "/ measured", "applies", "status"],
        [
            [
                w.name,
                w.kind,
                power_text(w.log10_width),
                ratio(w.log10_width),
                "yes" if w.applies else "no",
                w.status,
            ]
            for w in found.widths.values()
        ],
    )
    say()
    say_facts({width.name: width.note for width in found.widths.values()})


def _list_the_rest(found: "sep.BoundComparison") -> None:
    def estimate(log10: float | None) -> str:
        return "too rare to see" if log10 is None else size_text(log10)

    def length(stored: str) -> str:
        return f"{Decimal(stored):.6g}"

    record = found.to_json()
    w, error, k = (length(record[key]) for key in ("gaussian_width", "gaussian_width_error", "k"))
    say(f"\nGS22's Gaussian width is w = {w} ± {error}, and its illustrative dimension k = {k}")
    say("\nThe chance P(B_i) that one neuron cuts off point i, at each bound's own λ and weights")
    say_table(
        ["bound", "λ", "guaranteed", "measured least", "measured median"],
        [
            [
                row.name,
                length(stored["max_bias"]),
                size_text(row.log10_probability),
                estimate(row.log10_measured_least),
                estimate(row.log10_measured_median),
            ]
            for row, stored in zip(
                found.probabilities.values(), record["probabilities"], strict=True
            )
        ],
    )
    say("\nMargins on the features of Algorithm 1")
    say_table(
        ["margin", "size", "note"],
        [[row.name, size_text(row.log10_margin), row.note] for row in found.margins.values()],
    )
