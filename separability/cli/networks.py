"""The options that put a network in front of the data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from separability.cli.options import panel_option
from separability.errors import InputError
from separability.features.networks.options import AXES, OPTIONS

Class = TypeVar("Class", bound=type)
_ONE = "Decide on a network's true features"
_GRID = "The grid (lists are crossed)"


def _with_flags(names: Iterable[str], panel: str) -> Callable[[Class], Class]:
    """Give a class one field for each of these `OPTIONS`, which is None unless it is given."""

    def add(flags: Class) -> Class:
        for name in names:
            kind: Any
            kind, metavar, text, *_ = OPTIONS[name]
            switch = [f"--{name}/--un{name}"] * (kind is bool)
            if kind is list:
                kind = str
            elif panel == _GRID and not switch:
                kind, metavar = str, "LIST"
                text += " Such as 10,20,40 or 1:100 or 10:100:5." * (name == "width")
            option = panel_option(panel, metavar, text, *switch)
            flags.__annotations__[name] = Annotated[kind | None, option]
            setattr(flags, name, None)
        return flags

    return add


@dataclass(frozen=True)
@_with_flags(AXES, _GRID)
class GridOptions:
    """The keys of a spec's grid. None leaves the spec's value, or the default."""


@dataclass(frozen=True)
@_with_flags(OPTIONS, _ONE)
class NetworkOptions:
    """A saved network, or the arguments of `random_network`. None leaves its default."""

    network: Annotated[
        str | None, panel_option(_ONE, "SAVED", "A saved network: JSON or .npz.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The flags that were given, as keywords of the Python functions."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {"layers": _widths(given["layers"])} if "layers" in given else given


def _widths(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--layers is {text!r:.40}; give widths such as 10,20") from None
