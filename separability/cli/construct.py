"""`separability construct`."""

from pathlib import Path
from typing import Annotated

import typer

from separability.cli.options import JsonFlag
from separability.cli.output import say, say_facts, say_json
from separability.cli.progress import Progress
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
    as_json: JsonFlag = False,
) -> None:
    """Build GS22's deterministic network and its readout, with a certificate.

    Any two classes without a common point become separable in its one ReLU layer.
    """
    from separability.api.theory import construct_for
    from separability.studies.bounds.construction import OUTPUTS, claim_folder
    from separability.support.files import check_output
    from separability.support.magnitudes import size_text
    from theory.rationals import show

    question = data.read(file).two_classes(data.positive, data.negative)
    with Progress(Path(file).name) as progress:
        built = construct_for(question, gamma, cover, lean, progress.note)
        written = []
        if out is not None:
            progress.note("saving")
            claim_folder(out)
            for name in OUTPUTS:
                check_output(out / name, filter(None, [file, data.labels]))
            written = built.save(out)
    summary = built.to_json()
    if as_json:
        say_json(summary)
        return
    theorem = "2.5" if cover else "2.3"
    say(f"{Path(file).name}: separable by {counted(summary['neurons'], 'ReLU neuron')}")
    say_facts(
        {
            "read": "; ".join(question.table.notes),
            "data": f"N = {built.data.count:,}, d = {built.data.dimension:,}, "
            f"R = {show(built.data.radius)}, δ = {show(built.data.gap)}",
            "layer": f"Algorithm 1 on {'a cover' if cover else 'the points'}, with "
            f"γ = {show(built.layer.gamma)}",
            "readout": f"Algorithm 2 in its {summary['readout']} form, which uses "
            f"{counted(summary['neurons_used'], 'neuron')}",
            "margin": f"{size_text(built.readout.log10_margin)}, where Theorem {theorem} "
            f"guarantees {size_text(built.layer.log10_guaranteed_margin)}",
            "wrote": ", ".join(map(str, written)) or "nothing; --out DIR saves it all",
        }
    )
