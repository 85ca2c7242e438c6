"""`separability theory`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from separability.cli.options import JsonFlag
from separability.cli.output import say, say_facts, say_json, say_table
from separability.cli.progress import Progress
from separability.cli.reading import DataOptions
from separability.errors import InputError

if TYPE_CHECKING:
    from separability.studies.bounds.result import Comparison
    from separability.studies.bounds.subject import Subject


def theory(
    file: Annotated[
        str, typer.Argument(help="A data file, or a built-in data set such as rings or rings:100.")
    ],
    data: DataOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and the figure here.")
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
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", help="Processes for the trials; all cores by default."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Set GS22's width bounds beside tighter ones and experiment.

    The question: how many random ReLU neurons separate the data with probability 1 - η?
    """
    from separability.studies.bounds.compare import Settings, compare
    from separability.studies.bounds.result import OUTPUTS, claim_folder
    from separability.support.files import check_output

    settings = Settings(eta, max_bias, constant, trials, max_width, effort, seed, jobs)
    subject, notes = _load(file, data)
    settings.pose(subject)
    if out is not None:
        claim_folder(out)
        for name in OUTPUTS:
            check_output(out / name, filter(None, [file, data.labels]))
    with Progress(subject.name) as progress:
        found = compare(subject, settings, progress.note, progress.update)
    if out is not None:
        found.save(out)
    if as_json:
        say_json(found.to_json())
        return
    _describe(found, notes)
    _list_widths(found)
    _list_the_rest(found)
    if out is not None:
        say(f"\nWrote {', '.join(OUTPUTS)} in {out}")


def _load(file: str, options: DataOptions) -> tuple["Subject", tuple[str, ...]]:
    from separability.studies.bounds.subject import Subject
    from separability.studies.synthetic import is_built_in

    if not is_built_in(file):
        question = options.read(file).two_classes(options.positive, options.negative)
        return Subject.of(Path(file).name, question), question.table.notes
    if options != DataOptions():
        raise InputError(
            f"{file} is built in and takes no options for reading; for a file, write ./{file}"
        )
    return Subject.built_in(file), ()


def _describe(found: "Comparison", notes: tuple[str, ...]) -> None:
    from separability.support.magnitudes import power_text, success_text
    from theory import largest_gamma
    from theory.rationals import show

    question, data, w = found.question, found.question.data, found.gaussian_width
    measured, best = found.widths["measured"], found.tightest
    sampled = f" ({question.confidence})" if data.dimension > 2 else ""
    say(f"{found.name}: neurons that separate it with probability {success_text(question.eta)}")
    say_facts(
        {
            "read": "; ".join(notes),
            "data": f"N = {data.count:,}, d = {data.dimension:,}, R = {show(data.radius)}, "
            f"δ = {show(data.gap)}, γ = δ²/(4R) = {show(largest_gamma(data))}",
            "GS22": f"Gaussian width w = {show(w.value)} ± {show(w.error, 2)}{sampled}; "
            f"k = {show(found.k)} (illustrative, C = {show(found.constant)})",
            "network": "one ReLU layer, Gaussian weights, biases uniform on [-λ, λ], "
            f"λ = {show(question.max_bias)}",
            "measured": power_text(measured.log10_width) if measured.applies else measured.note,
            "suffices": f"{power_text(best.log10_width)}, by the {best.name} bound, the tightest "
            "that runs no trial",
        }
    )


def _list_widths(found: "Comparison") -> None:
    from separability.support.magnitudes import power_text, size_text

    width = found.widths["measured"]
    measured = width.log10_width if width.applies else None

    def ratio(log10_width: float | None) -> str:
        return "" if log10_width is None or measured is None else size_text(log10_width - measured)

    say()
    say_table(
        ["bound", "kind", "width", "/ measured", "applies"],
        [
            [
                w.name,
                w.kind,
                power_text(w.log10_width),
                ratio(w.log10_width),
                "yes" if w.applies else "no",
            ]
            for w in found.widths.values()
        ],
    )
    say()
    say_facts({width.name: width.note for width in found.widths.values()})


def _list_the_rest(found: "Comparison") -> None:
    from separability.support.magnitudes import size_text
    from theory.rationals import show

    def estimate(log10: float | None) -> str:
        return "too rare to see" if log10 is None else size_text(log10)

    say("\nThe chance P(B_i) that one neuron cuts off point i, at each bound's own λ and weights")
    say_table(
        ["bound", "λ", "guaranteed", "measured least", "measured median"],
        [
            [
                row.name,
                show(row.max_bias),
                size_text(row.log10_probability),
                estimate(row.log10_measured_least),
                estimate(row.log10_measured_median),
            ]
            for row in found.probabilities.values()
        ],
    )
    say("\nMargins on the features of Algorithm 1")
    say_table(
        ["margin", "size", "note"],
        [[row.name, size_text(row.log10_margin), row.note] for row in found.margins.values()],
    )
