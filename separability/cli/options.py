"""The flags that several commands share: those for reading data, for networks, and a few more."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_type_hints

import typer

from separability.cli.status import Command, Status
from separability.errors import InputError
from separability.features.networks.options import AXES, OPTIONS, STANDARDIZE_HELP
from separability.support.options import OptionSpec
from separability.tables.options import FILE_OPTIONS, FLAGS, SELECTION_OPTIONS, ReadOptions

_SELECTION_PANEL = "What to compare"
_FILE_PANEL = "How to read the file (found from the file, unless given)"
_NETWORK_PANEL = "Decide on a network's true features"
_GRID_PANEL = "The grid (lists are crossed)"

Class = TypeVar("Class", bound=type)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
StandardizeFlag = Annotated[bool, typer.Option("--standardize", help=STANDARDIZE_HELP)]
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


@dataclass(frozen=True)
@with_flags(FILE_OPTIONS, _FILE_PANEL)
@with_flags(SELECTION_OPTIONS, _SELECTION_PANEL)
class DataOptions:
    """The flags that choose the classes, and those of `ReadOptions`."""

    positive: Annotated[
        str | None,
        panel_option(
            _SELECTION_PANEL, "VALUE", "This class against all the rest, or against --negative."
        ),
    ] = None
    negative: Annotated[
        str | None, panel_option(_SELECTION_PANEL, "VALUE", "The class to compare it with.")
    ] = None
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def keywords(self) -> dict[str, Any]:
        """The classes and the reading flags that were given, as the Python functions' keywords."""
        return {"positive": self.positive, "negative": self.negative} | self._reading()

    def validate(self) -> None:
        """Raise, before any file is read, if a flag has a value that it cannot have."""
        ReadOptions(**self._reading())

    def _reading(self) -> dict[str, Any]:
        given = {name: value for name in FLAGS if (value := getattr(self, name)) is not None}
        for name, value in given.items():
            if FLAGS[name].kind is list:
                given[name] = [part for text in value for part in _split(text)]
        return given


def _split(text: str) -> list[str]:
    """Split a flag's list as a line of CSV, so that a name can hold a comma.

    >>> _split('id, "mass, kg",3')
    ['id', 'mass, kg', '3']
    """
    import csv

    return [part.strip() for row in csv.reader([text], skipinitialspace=True) for part in row]


def _as_text(spec: OptionSpec) -> OptionSpec:
    """Make an option that takes a list take it as one piece of text, such as "10,20"."""
    return replace(spec, kind=str) if spec.kind is list else spec


def _as_axis(name: str) -> OptionSpec:
    """Make an option take a list of values, as an axis of a sweep's grid does."""
    spec = OPTIONS[name]
    if spec.kind in (bool, list):
        return _as_text(spec)
    example = " Such as 10,20,40 or 1:100 or 10:100:5." if name == "width" else ""
    return replace(spec, kind=str, metavar="LIST", text=spec.text + example)


@dataclass(frozen=True)
@with_flags({name: _as_axis(name) for name in AXES}, _GRID_PANEL)
class GridOptions:
    """The keys of a spec's grid. None leaves the spec's value, or the default."""


@dataclass(frozen=True)
@with_flags({name: _as_text(spec) for name, spec in OPTIONS.items()}, _NETWORK_PANEL)
class NetworkOptions:
    """A saved network, or the arguments of `random_network`. None leaves its default."""

    network: Annotated[
        str | None,
        panel_option(
            _NETWORK_PANEL,
            "SAVED",
            "A saved network: JSON, .npz, or .safetensors with --activation.",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The flags that were given, as keywords of the Python functions."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if "layers" in given:
            given["layers"] = _widths(given["layers"])
        return given


def _widths(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--layers is {text!r:.40}; give widths such as 10,20") from None
