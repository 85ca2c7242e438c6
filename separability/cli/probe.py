"""`separability probe`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import separability as sep
from separability.cli.options import JsonFlag, TimeLimitOption
from separability.cli.output import Progress, printed_warnings, say, say_facts, say_json, say_table
from separability.cli.reading import DataOptions
from separability.cli.status import Status
from separability.support.text import counted, quoted, quoted_list

_CELLS = {
    "layer": "{layer}",
    "columns": "{columns}",
    "verdict": "{verdict}",
    "margin": "{margin_lower:.4g}",
    "relative": "{relative_margin:.3g}",
    "shuffled": "{controls_separable}/{controls}",
    "Cover": "{cover_chance:.2g}",
    "dimension": "{critical_dimension} ({critical_dimension_low}-{critical_dimension_high})",
    "predicted": "{critical_dimension_predicted}",
    "held out": "{held_out_accuracy:.1%}",
}


def probe(
    files: Annotated[
        list[str],
        typer.Argument(help="A file for each layer, or one archive with an array for each."),
    ],
    data: DataOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write layers.csv and layers.png here.")
    ] = None,
    network: Annotated[
        Path | None,
        typer.Option(metavar="SAVED", help="Take each layer of this network, on the file's rows."),
    ] = None,
    controls: Annotated[int, typer.Option(metavar="N", help="Shuffled labellings to decide.")] = 20,
    projections: Annotated[
        int,
        typer.Option(
            metavar="N", help="Random projections for the critical dimension; 0 leaves it out."
        ),
    ] = 11,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes all that is sampled.")] = 0,
    time_limit: TimeLimitOption = None,
    as_json: JsonFlag = False,
) -> Status:
    """Compare the layers of a model with each other and with chance.

    For each: the verdict, the margin, shuffled labels, the critical dimension, held-out accuracy.
    """
    with printed_warnings(), Progress("probing") as progress:
        warnings.filterwarnings("ignore", ".*Identical rows make")  # the answer opens with it
        budget = sep.Budget(time_limit, progress.note)
        found = sep.probe(
            files,
            network=network,
            controls=controls,
            projections=projections,
            seed=seed,
            out=out,
            time_limit=budget,
            **data.keywords(),
        ).to_json()
    if as_json:
        say_json(found)
    else:
        _report(found, out)
    return Status.UNDECIDED if any(row["limit"] for row in found["layers"]) else Status.ANSWERED


def _report(found: dict[str, Any], out: Path | None) -> None:
    rows, classes = found["layers"], found["classes"]
    if found["identical"]:
        say(found["identical"])
    separable = sum(row["verdict"] == "separable" for row in rows)
    is_joint = len(classes) > 2 and found["positive"] is None
    compared = f"the classes {quoted_list(classes)}"
    if len(classes) > 2 and not is_joint:
        compared = f"{quoted(found['positive'])} against the rest"
    say(
        f"Proved separable: {separable} of {counted(len(rows), 'layer')}, on "
        f"{counted(rows[0]['rows'], 'row')}, for {compared}.\n"
    )
    say_table(list(_CELLS), [[_cell(form, row) for form in _CELLS.values()] for row in rows])
    say()
    say_facts(
        {
            "Proved": "each verdict and margin, also of every shuffle and projection",
            "Sampled": "shuffled (how many are separable), dimension (the median, with its 95% "
            "interval) and held out",
            "Classes": "the margin is the closest pair's, and Cover's chance the two largest's"
            * is_joint,
            "Note": "; ".join(
                f"{quoted(row['layer'])} is {row['note']}"
                for row in rows
                if row["note"] and row["verdict"] == "separable"
            ),
            "Stopped": next((row["limit"] for row in rows if row["limit"]), ""),
            "Wrote": f"{out / 'layers.csv'} and {out / 'layers.png'}" if out else "",
        }
    )


def _cell(form: str, row: dict[str, Any]) -> str:
    """A dash for what was not measured."""
    known = {name: value for name, value in row.items() if value is not None}
    if not row["controls"]:
        del known["controls"]
    if row["relative_margin"] is None:  # a limit may have left the bracket wide
        known.pop("margin_lower", None)
    try:
        return form.format(**known)
    except KeyError:
        return "-"
