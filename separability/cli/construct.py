"""`separability construct`."""

from pathlib import Path
from typing import Annotated

import typer

import separability as sep
from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import Progress, printed_warnings, say, say_facts, say_json
from separability.cli.reading import DataOptions
from separability.support.text import counted


def construct(
    file: Annotated[str, typer.Argument(help="The data file.")],
    data: DataOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the network, readout and certificate here."),
    ] = None,
    gamma: Annotated[
        float | None,
        typer.Option(
            metavar="γ", help="Each hyperplane's clearance; δ²/(4R), the most, by default."
        ),
    ] = None,
    cover: Annotated[
        bool, typer.Option("--cover", help="One neuron for each ball of a cover, not each point.")
    ] = False,
    lean: Annotated[
        bool,
        typer.Option("--lean/--printed", help="The smallest coefficients that serve, or GS22's."),
    ] = True,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Build GS22's deterministic network and its readout, with a certificate.

    Any two classes without a common point become separable in its one ReLU layer.
    """
    with printed_warnings(), Progress(Path(file).name) as progress:
        budget = sep.Budget(time_limit, progress.note)
        built = sep.construct(
            file,
            gamma=gamma,
            cover=cover,
            lean=lean,
            out=out,
            time_limit=budget,
            **data.keywords(),
        )
    if as_json:
        say_json(built.to_json())
        return
    say(f"{Path(file).name}: separable by {counted(len(built.layer.centres), 'ReLU neuron')}")
    wrote = "nothing; --out DIR saves it all" if out is None else str(out)
    say_facts(built.facts() | {"wrote": wrote})
