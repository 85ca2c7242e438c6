"""The options of a random network. Each is a flag, a keyword and a key of a sweep's spec."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, Generic, TypedDict, TypeVar, get_type_hints

from separability.evidence.network import ACTIVATIONS, DEFAULT_LEAK
from separability.support.options import Function, OptionSpec, declared_options, with_keywords

BIASES = {
    "symmetric": (-1, 1),
    "positive": (0, 2),
    "negative": (-2, 0),
    "zero": (0, 0),
    "fixed-positive": (1, 1),
    "fixed-negative": (-1, -1),
}
"""For each distribution of the biases, the ends of its support, in units of λ."""

More = TypeVar("More")
"""What an option takes besides one value: None for one network, and a list or range in a sweep."""


def _choice(text: str, choices: Collection[str]) -> OptionSpec:
    """An option that takes one of some names, of which the first is the default."""
    first, *others = choices
    return OptionSpec(str, "NAME", f"{text}: {first} (the default), {', '.join(others)}.", choices)


_LEAK = f"The slope of leaky below 0; {DEFAULT_LEAK} by default."
_GAIN = "Multiplies the first layer; 1 by default, or about 1/radius for a smooth activation."
STANDARDIZE_HELP = "Draw the network for columns of mean 0 and deviation 1."


class NetworkAxes(TypedDict, Generic[More], total=False):
    """The shape and the distribution of a random network, in the order of a sweep's columns."""

    depth: Annotated[int | More, OptionSpec(int, "N", "Layers, all of one width; 1 by default.")]
    width: Annotated[int | Sequence[int] | More, OptionSpec(int, "N", "Neurons in each layer.")]
    layers: Annotated[Sequence[int] | More, OptionSpec(list, "N,M", "Or a width for each layer.")]
    max_bias: Annotated[
        float | More,
        OptionSpec(float, "λ", "The size of the biases; the data's radius by default."),
    ]
    bias: Annotated[str | More, _choice("Where the biases lie", BIASES)]
    bias_rule: Annotated[str | More, _choice("λ in later layers", ("layer", "same"))]
    weights: Annotated[str | More, _choice("The weights", ("gaussian", "sphere"))]
    scaled: Annotated[
        bool | More,
        OptionSpec(
            bool, None, "Scale each layer by sqrt(2/n), as by default.", off_flag="--unscaled"
        ),
    ]
    tied: Annotated[
        bool | More,
        OptionSpec(
            bool,
            None,
            "Share weights between layers of one shape.",
            off_flag="--untied",
        ),
    ]
    activation: Annotated[str | More, _choice("The activation", ACTIVATIONS)]
    leak: Annotated[float | More, OptionSpec(float, "RATE", _LEAK, least=-math.inf)]
    gain: Annotated[float | More, OptionSpec(float, "G", _GAIN)]


class NetworkKeywords(NetworkAxes[None], total=False):
    """The keywords that draw a random network for the data, as `random_network` does."""

    seed: Annotated[int | None, OptionSpec(int, "N", "Fixes the draw; 0 by default.")]
    trial: Annotated[int | None, OptionSpec(int, "N", "Draw this trial of a sweep; 0 by default.")]
    standardize: Annotated[bool | None, OptionSpec(bool, None, STANDARDIZE_HELP)]


OPTIONS = declared_options(NetworkKeywords)
AXES = tuple(NetworkAxes.__annotations__)


def keyword_types(more: Any = None) -> dict[str, Any]:
    """The type of each of the `NetworkKeywords`.

    For a sweep, `more` is the type of a list of values, and only the `AXES` are returned.
    """
    hints = get_type_hints(NetworkKeywords if more is None else NetworkAxes)
    return {name: hint[more] if name in AXES else hint for name, hint in hints.items()}


def with_network_options(more: Any = None) -> Callable[[Function], Function]:
    """Make a decorator that lists `keyword_types(more)` in a function's signature."""
    return with_keywords(keyword_types(more))
