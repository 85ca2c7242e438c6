"""The flags and the printing of `separability construct`."""

from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import DataOptions, JsonFlag, TimeLimitOption
from separability.cli.output import (
    Progress,
    answer_then_figures,
    say,
    say_facts,
    say_json,
)


def construct(
    file: Annotated[str, typer.Argument(help="A data file, or a built-in data set such as rings.")],
    data: DataOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the network, readout and certificate here."),
    ] = None,
    gamma: Annotated[
        float | None,
        typer.Option(
            metavar="γ", help="Each hyperplane's clearance; by default the largest, δ²/(4R)."
        ),
    ] = None,
    cover: Annotated[
        bool,
        typer.Option("--cover", help="Cover the data by balls, and use one neuron for each ball."),
    ] = False,
    lean: Annotated[
        bool,
        typer.Option(
            "--lean/--printed", help="Use the smallest coefficients, or those GS22 prints."
        ),
    ] = True,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Build GS22's deterministic network and its readout, with a certificate.

    Any two classes without a common point become separable in its one ReLU layer.
    """
    from separability.questions.theory.report import construction_headline

    name = Path(file).name
    with answer_then_figures():
        with Progress(name) as progress:
            built = sep.construct(
                file,
                gamma=gamma,
                cover=cover,
                lean=lean,
                out=out,
                time_limit=sep.Budget(time_limit, progress.note),
                **data.keywords(),
            )
        if as_json:
            say_json(built.to_json())
            return
        say(construction_headline(name, built.layer))
        wrote = "nothing; --out DIR saves the network and its proof" if out is None else str(out)
        say_facts(built.facts() | {"wrote": wrote})
