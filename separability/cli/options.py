"""Options that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, TypeVar, get_type_hints

import typer

from separability.cli.status import Command, Status
from separability.support.options import OptionSpec

Class = TypeVar("Class", bound=type)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
EngineOption = Annotated[
    str,
    typer.Option(
        metavar="auto|active-set|highs|cvxpy",
        help="The floating-point solver that proposes a proof. All give the same verdict.",
    ),
]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Processes to use; one for each core by default.")
]
TimeLimitOption = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Stop after this long, and claim nothing unproved."),
]


def panel_option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """An option that `--help` shows under this heading."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def with_flags(specs: Mapping[str, OptionSpec], panel: str) -> Callable[[Class], Class]:
    """Make a decorator that gives a class a field for each option, to be filled from its flag.

    A field is None unless its flag is given. `--help` shows the flags under the heading `panel`.
    """

    def add_fields(group: Class) -> Class:
        for name, spec in specs.items():
            flag = f"--{name.replace('_', '-')}"
            names = f"{flag}/{spec.off_flag}" if spec.off_flag else flag
            option = panel_option(panel, spec.metavar, spec.text, names)
            kind: Any = list[str] if spec.kind is list else spec.kind
            group.__annotations__[name] = Annotated[kind | None, option]
            setattr(group, name, None)
        return group

    return add_fields


def with_option_groups(command: Command) -> Command:
    """Let a command take a group of options as one parameter, whose type is a dataclass.

    Typer sees each field as a flag of its own, and the command receives the filled dataclass.
    """
    signature = inspect.signature(command, eval_str=True)
    groups: dict[str, Any] = {}
    parameters = []
    for parameter in signature.parameters.values():
        keyword = parameter.replace(kind=parameter.KEYWORD_ONLY)
        if not is_dataclass(group := parameter.annotation):
            parameters.append(keyword)
            continue
        groups[parameter.name] = group
        hints = get_type_hints(group, include_extras=True)
        parameters += [
            keyword.replace(name=field.name, annotation=hints[field.name], default=field.default)
            for field in fields(group)
        ]

    @wraps(command)
    def run(**arguments: Any) -> Status | None:
        for name, group in groups.items():
            arguments[name] = group(**{f.name: arguments.pop(f.name) for f in fields(group)})
        return command(**arguments)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
