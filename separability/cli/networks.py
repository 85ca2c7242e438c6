"""The options that put a network in front of the data."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from separability.cli.options import panel_option
from separability.errors import InputError

if TYPE_CHECKING:
    from separability.evidence.network import Network
    from separability.points import Points


_option = partial(panel_option, "Decide on a network's true features")


@dataclass(frozen=True)
class NetworkOptions:
    """A saved network, or the arguments of `random_network`. None leaves its default."""

    network: Annotated[str | None, _option("SAVED", "A saved network: JSON or .npz.")] = None
    width: Annotated[int | None, _option("N", "Draw a random network this wide.")] = None
    depth: Annotated[int | None, _option("N", "Its layers; 1 by default.")] = None
    layers: Annotated[str | None, _option("N,M", "Or a width for each layer.")] = None
    seed: Annotated[int | None, _option("N", "0 by default.")] = None
    trial: Annotated[int | None, _option("N", "Draw this trial of a sweep; 0 by default.")] = None
    activation: Annotated[
        str | None,
        _option("NAME", "relu (the default), leaky, step, linear, tanh, sigmoid, gelu or cos."),
    ] = None
    leak: Annotated[float | None, _option("RATE", "Of leaky; 0.01 by default.")] = None
    gain: Annotated[
        float | None,
        _option("G", "Multiplies the first layer; 1, or about 1/radius for a smooth activation."),
    ] = None
    max_bias: Annotated[
        float | None, _option("λ", "The size of the biases; the data's radius by default.")
    ] = None
    bias: Annotated[
        str | None,
        _option(
            "NAME",
            "symmetric (the default), positive, negative, zero, fixed-positive or fixed-negative.",
        ),
    ] = None
    bias_rule: Annotated[
        str | None, _option("NAME", "λ in later layers: layer (the default) or same.")
    ] = None
    weights: Annotated[str | None, _option("NAME", "gaussian (the default) or sphere.")] = None
    scaled: Annotated[
        bool | None,
        _option(None, "Scale each layer by sqrt(2/n), as by default.", "--scaled/--unscaled"),
    ] = None
    tied: Annotated[
        bool | None, _option(None, "Share weights between layers of one shape.", "--tied/--untied")
    ] = None

    def __post_init__(self) -> None:
        flags = [f"--{name.replace('_', '-')}" for name in self._drawing()]
        if flags and self.network is not None:
            raise InputError(f"{flags[0]} is for a random network; leave it or --network out")
        if self.width is not None and self.layers is not None:
            raise InputError("--width and --layers both give the widths; leave one out")
        if flags and self.width is None and self.layers is None:
            raise InputError(f"{flags[0]} is for a random network; give its --width too")

    def build(self, points: "Points") -> "Network | None":
        """The network for these points, if one was asked for."""
        if self.network is not None:
            from separability.features.networks.stored import load_network

            return load_network(self.network)
        if not (arguments := self._drawing()):
            return None
        from separability.api.networks import random_network
        from separability.features.networks.distribution import data_radius

        if "layers" in arguments:
            arguments["width"] = _widths(arguments.pop("layers"))
        return random_network(points.shape[1], radius=data_radius(points), **arguments)

    def _drawing(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        given.pop("network", None)
        return given


def _widths(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--layers is {text!r:.40}; give widths such as 10,20") from None
