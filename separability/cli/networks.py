"""The options that put a network in front of the data."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from separability.cli.options import panel_option, with_flags
from separability.errors import InputError
from separability.features.networks.options import AXES, OPTIONS
from separability.support.options import OptionSpec

_NETWORK_PANEL = "Decide on a network's true features"
_GRID_PANEL = "The grid (lists are crossed)"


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
        str | None, panel_option(_NETWORK_PANEL, "SAVED", "A saved network: JSON or .npz.")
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
