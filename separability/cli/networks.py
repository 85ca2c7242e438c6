"""The options that put a network in front of the data."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from separability.cli.options import panel_option
from separability.errors import InputError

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

    def keywords(self) -> dict[str, Any]:
        """The flags that were given, as keywords of the Python functions."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given if self.layers is None else given | {"layers": _widths(self.layers)}


def _widths(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--layers is {text!r:.40}; give widths such as 10,20") from None
