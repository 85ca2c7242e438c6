"""Options that several commands share."""

import inspect
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_type_hints

import typer

from separability.cli.status import Command, Status

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
EngineOption = Annotated[
    str,
    typer.Option(
        metavar="auto|active-set|highs|cvxpy",
        help="Which float solver proposes. All give the same verdict.",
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


def with_option_groups(command: Command) -> Command:
    """Turn each parameter that is a dataclass into the options that are its fields."""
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
