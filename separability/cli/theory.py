"""The flags and the printing of `separability theory`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import separability as sep
from separability.cli.batch import worst
from separability.cli.options import (
    DataOptions,
    JobsOption,
    JsonFlag,
    StandardizeFlag,
    TimeLimitOption,
)
from separability.cli.output import (
    Progress,
    answer_then_figures,
    say,
    say_facts,
    say_json,
    say_table,
)
from separability.cli.status import Status, explain

if TYPE_CHECKING:
    from separability.questions.theory.report import PrintedTable

_MORE_FLAGS = "--details works out every bound; --out DIR writes a report with figures"


def theory(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...", help="Data files, or built-in data sets such as rings or rings:100."
        ),
    ],
    data: DataOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the report, tables and figures here.")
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
    margin: Annotated[
        bool, typer.Option("--margin/--no-margin", help="Also compare the random layer's margin.")
    ] = True,
    standardize: StandardizeFlag = False,
    jobs: JobsOption = None,
    time_limit: TimeLimitOption = None,
    details: Annotated[
        bool, typer.Option("--details", help="Print every bound, probability and margin too.")
    ] = False,
    as_json: JsonFlag = False,
) -> Status:
    """Find how wide a random ReLU layer must be, by experiment and by theory.

    The width is the number of neurons that separates the data with probability 1 - η. It is
    measured, predicted, and bounded both by our own proofs and by GS22 (arXiv 2205.11716).
    Several data sets are set side by side. If one cannot be used, the others are finished, and the
    exit status is 2.
    """
    title = Path(files[0]).name if len(files) == 1 else f"{len(files):,} data sets"
    with answer_then_figures():
        with Progress(title) as progress:
            found = sep.compare_bounds(
                files[0] if len(files) == 1 else files,
                eta=eta,
                max_bias=max_bias,
                constant=constant,
                trials=trials,
                max_width=max_width,
                effort=effort,
                seed=seed,
                jobs=jobs,
                margin=margin,
                standardize=standardize,
                out=out,
                time_limit=sep.Budget(time_limit, progress.note),
                **data.keywords(),
            )
        last = {"more": "" if details else _MORE_FLAGS}
        if out is not None:
            last = {"wrote": f"{out}; open {out / 'index.html'} first"}
        if isinstance(found, sep.BoundSummary):
            _say_summary(found, last, details, as_json)
            return worst([Status.ANSWERED, *(explain(e).status for e in found.errors.values())])
        if as_json:
            say_json(found.to_json())
        else:
            _say_comparison(found, last, details)
        return Status.ANSWERED


def _say_comparison(found: "sep.BoundComparison", last: dict[str, str], details: bool) -> None:
    from separability.questions.theory import report

    say(found.headline())
    say_facts(found.facts() | last)
    for table in report.details(found) if details else ():
        _say_printed_table(table)


def _say_summary(
    found: "sep.BoundSummary", last: dict[str, str], details: bool, as_json: bool
) -> None:
    from separability.questions.theory import summary

    if as_json:
        for name, each in found.outcomes.items():
            say_json(
                {"data": name, "error": str(each)}
                if isinstance(each, Exception)
                else each.to_json()
            )
        return
    say(summary.headline(found.outcomes))
    if found.comparisons:
        _say_printed_table(summary.overview(found.outcomes))
    say()
    say_facts(summary.legend(found.outcomes) | last)
    for each in found.comparisons.values() if details else ():
        say()
        _say_comparison(each, {}, details)


def _say_printed_table(table: "PrintedTable") -> None:
    say()
    if table.heading:
        say(table.heading)
    say_table(table.header, table.rows)
    if table.notes:
        say()
        say_facts(table.notes)
