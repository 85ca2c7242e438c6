"""The flags and the printing of `separability probe`."""

import warnings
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
    say_table,
)
from separability.cli.status import Status
from separability.support.text import listing


def probe(
    files: Annotated[
        list[str],
        typer.Argument(
            help="A file or built-in data set for each layer, or one archive of arrays."
        ),
    ],
    data: DataOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write layers.csv, a figure and index.html here."),
    ] = None,
    network: Annotated[
        Path | None,
        typer.Option(
            metavar="SAVED", help="Probe each layer of this network, applied to the file."
        ),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN_OR_FILE",
            help="Each row's group, such as its prompt. A group is shuffled and held out as one.",
        ),
    ] = None,
    folds: Annotated[
        str,
        typer.Option(
            metavar="N_OR_FILE",
            help="The number of folds, or the fold of each row, where -1 is never held out.",
        ),
    ] = "5",
    controls: Annotated[
        int, typer.Option(metavar="N", help="How many shuffles of the labels to decide.")
    ] = 20,
    projections: Annotated[
        int,
        typer.Option(
            metavar="N", help="Random projections for the critical dimension; 0 leaves it out."
        ),
    ] = 11,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes everything that is sampled.")] = 0,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Compare the layers of a model with each other and with chance.

    Each layer gets its verdict, its margin or hinge loss, the verdicts on shuffled labels, a
    held-out accuracy, and its critical dimension: the least dimension of a random projection that
    keeps it separable.
    """
    from separability.questions.probe import report
    from separability.questions.probe.result import OUTPUTS, findings_of

    with answer_then_figures():
        # The answer itself opens with the sentence of this warning.
        warnings.simplefilter("ignore", report.IdenticalRowsWarning)
        with Progress("probing") as progress:
            result = sep.probe(
                files,
                network=network,
                groups=groups,
                folds=folds,
                controls=controls,
                projections=projections,
                seed=seed,
                out=out,
                time_limit=sep.Budget(time_limit, progress.note),
                **data.keywords(),
            )
        found = findings_of(result)
        if as_json:
            say_json(result.to_json())
        else:
            for sentence in report.opening(found):
                say(sentence)
            say()
            say_table(report.HEADER, report.cells(found))
            say()
            say_facts(report.facts(found))
            if out is not None:
                say_facts({"Wrote": f"{listing(OUTPUTS.names)} in {out}"})
    return Status.UNDECIDED if any(row.limit for row in found.rows) else Status.ANSWERED
