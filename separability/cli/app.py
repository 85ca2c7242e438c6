"""The `separability` command. Its modules import nothing heavy until a command runs."""

import copy
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from separability.cli.check import check, export
from separability.cli.construct import construct
from separability.cli.demo import demo
from separability.cli.diagnose import diagnose
from separability.cli.imports import uncollected
from separability.cli.options import with_option_groups
from separability.cli.output import say
from separability.cli.probe import probe
from separability.cli.replay import replay
from separability.cli.reproduce import reproduce
from separability.cli.status import Command, guarded
from separability.cli.sweep import sweep
from separability.cli.theory import theory
from separability.cli.verify import verify
from separability.errors import in_shell
from separability.version import __version__

COMMANDS: list[Command] = [
    verify,
    check,
    export,
    diagnose,
    probe,
    sweep,
    replay,
    theory,
    construct,
    reproduce,
    demo,
]
_MARKUP = re.compile(r"[\\`*_:<>&~\[\]]")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _command in COMMANDS:
    app.command(_command.__name__)(guarded(with_option_groups(_command)))


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"separability {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Decide exactly whether labelled data is linearly separable, with a proof.

    Start with `separability verify FILE`, or take the tour: `separability demo`.
    """


def _show_help_as_written(command: Any) -> None:
    """Escape the help texts. As Markdown, `10:100:5` would hold an emoji and `*` would vanish."""
    for part in (command, *command.params):
        if getattr(part, "help", None):
            part.help = _MARKUP.sub(r"\\\g<0>", part.help)
    for subcommand in getattr(command, "commands", {}).values():
        _show_help_as_written(subcommand)


def run(arguments: Sequence[str] | None) -> None:
    """Parse the arguments and run their command. Always ends in `SystemExit`."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # the terminal's encoding may lack a label's characters
            stream.reconfigure(errors="backslashreplace")
    # Building a command's flags takes time, so if the arguments name one, no other is built.
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    chosen = copy.copy(app)
    named = [each for each in app.registered_commands if each.name in first]
    if named and "demo" not in first:  # The demo runs the other commands.
        chosen.registered_commands = named
    with uncollected():
        command = typer.main.get_command(chosen)
    _show_help_as_written(command)
    with in_shell():
        command(arguments, prog_name="separability")
