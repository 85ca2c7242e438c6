"""`separability demo`."""

import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import chdir, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from separability.cli.output import say
from separability.cli.status import Status
from separability.errors import InputError
from separability.support.files import write_text

_FRUIT = [
    ("mass", "width", "fruit"),
    (118, 5.9, "lemon"),
    (132, 6.0, "lemon"),
    (194, 7.2, "lemon"),
    (174, 6.8, "lemon"),
    (140, 7.1, "orange"),
    (154, 7.3, "orange"),
    (180, 7.6, "orange"),
    (204, 8.1, "orange"),
]
_LINE = [("x", "y", "label"), (0.1, 0.7, "a"), (0.2, 0.5, "b"), (0.3, 0.3, "a")]


def demo(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the tour's files in this new folder.")
    ] = None,
) -> None:
    """Take a short tour on built-in data."""
    if out is not None:
        try:
            out.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"{out} cannot be made: {error.strerror}; name a new folder") from None
    with TemporaryDirectory() if out is None else nullcontext(out) as folder, chdir(folder):
        _tour(context)
    say("Now try your own data: separability verify FILE")


def _tour(context: typer.Context) -> None:
    from separability.questions.synthetic import rings

    step = partial(_step, context)
    _write("fruit.csv", _FRUIT)
    step(
        "1. Can a straight line tell these made-up lemons from oranges?",
        "verify fruit.csv --certificate fruit.json",
    )
    step(
        "2. You need not trust the solver. A small, separate checker confirms the proof.",
        "check fruit.json fruit.csv",
    )
    forged = json.loads(Path("fruit.json").read_text(encoding="utf-8"))
    forged["hyperplane"]["offset"] = "0"
    write_text("forged.json", json.dumps(forged))
    step("3. With one number changed, the proof fails.", "check forged.json fruit.csv")
    _write("line.csv", _LINE)
    step(
        "4. Numbers mean what is written. (0.2, 0.5) is midway between (0.1, 0.7) and (0.3, 0.3),\n"
        "   though rounding them to doubles would open a gap.",
        "verify line.csv",
    )
    ring_rows = [(f"{x:.2f}", f"{y:.2f}", sign) for (x, y), sign in zip(*rings(), strict=True)]
    _write("rings.csv", [("x", "y", "label"), *ring_rows])
    step("5. No line separates a ring from the two around it.", "verify rings.csv")
    step(
        "6. But a layer of random ReLU neurons can, and this is proved for its unrounded output.",
        "verify rings.csv --width 60 --seed 7",
    )


def _write(name: str, rows: Iterable[Sequence[object]]) -> None:
    write_text(name, "".join(",".join(map(str, row)) + "\n" for row in rows))


def _step(context: typer.Context, caption: str, command: str) -> None:
    """Show one command of the tour, and run it."""
    say(f"{caption}\n\n$ separability {command}")
    try:
        context.find_root().command(shlex.split(command), prog_name="separability")
    except SystemExit as ending:
        if ending.code not in (Status.ANSWERED, Status.REFUTED):
            raise
    say("\n")
