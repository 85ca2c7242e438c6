"""What a user may say about a random network: the flags, the keywords and the keys of a spec."""

import inspect
import math
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypedDict, TypeVar, get_type_hints

from separability.evidence.network import ACTIVATIONS, DEFAULT_LEAK
from separability.support.validation import require_bool, require_choice, require_float, require_int

BIASES = {
    "symmetric": (-1, 1),
    "positive": (0, 2),
    "negative": (-2, 0),
    "zero": (0, 0),
    "fixed-positive": (1, 1),
    "fixed-negative": (-1, -1),
}
"""The ends of each support, in units of λ."""

Function = TypeVar("Function", bound=Callable[..., Any])
More = TypeVar("More")
"""What a function takes besides one value: None, and in a sweep a list or a range."""


class Option(NamedTuple):
    """The type of one value, and its help. The first of the `choices` is the default."""

    kind: type
    metavar: str | None
    text: str
    choices: Collection[str] = ()
    least: float = 0

    def check(self, name: str, value: Any) -> Any:
        """The value, if this option can have it."""
        if self.kind is str:
            return require_choice(f"the {name.replace('_', ' ')}", value, self.choices)
        if self.kind is bool:
            return require_bool(name, value)
        if self.kind is float:
            return require_float(name, value, self.least)
        return require_int(name, value)


def _choice(text: str, choices: Collection[str]) -> Option:
    first, *others = choices
    return Option(str, "NAME", f"{text}: {first} (the default), {', '.join(others)}.", choices)


_LEAK = f"The slope of leaky below 0; {DEFAULT_LEAK} by default."
_GAIN = "Multiplies the first layer; 1 by default, or about 1/radius for a smooth activation."


class NetworkAxes(TypedDict, Generic[More], total=False):
    """The shape and the distribution of a random network, in the order of a sweep's columns."""

    depth: Annotated[int | More, Option(int, "N", "Layers, all of one width; 1 by default.")]
    width: Annotated[int | Sequence[int] | More, Option(int, "N", "Neurons in each layer.")]
    layers: Annotated[Sequence[int] | More, Option(list, "N,M", "Or a width for each layer.")]
    max_bias: Annotated[
        float | More, Option(float, "λ", "The size of the biases; the data's radius by default.")
    ]
    bias: Annotated[str | More, _choice("Where the biases lie", BIASES)]
    bias_rule: Annotated[str | More, _choice("λ in later layers", ("layer", "same"))]
    weights: Annotated[str | More, _choice("The weights", ("gaussian", "sphere"))]
    scaled: Annotated[
        bool | More, Option(bool, None, "Scale each layer by sqrt(2/n), as by default.")
    ]
    tied: Annotated[bool | More, Option(bool, None, "Share weights between layers of one shape.")]
    activation: Annotated[str | More, _choice("The activation", ACTIVATIONS)]
    leak: Annotated[float | More, Option(float, "RATE", _LEAK, least=-math.inf)]
    gain: Annotated[float | More, Option(float, "G", _GAIN)]


class NetworkKeywords(NetworkAxes[None], total=False):
    """What draws a random network for the data, as in `random_network`."""

    seed: Annotated[int | None, Option(int, "N", "Fixes the draw; 0 by default.")]
    trial: Annotated[int | None, Option(int, "N", "Draw this trial of a sweep; 0 by default.")]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in NetworkKeywords.__annotations__.items()
}
AXES = tuple(NetworkAxes.__annotations__)


def keyword_types(more: Any = None) -> dict[str, Any]:
    """The types of `NetworkKeywords`; or with `more`, those of the axes of a sweep."""
    hints = get_type_hints(NetworkKeywords if more is None else NetworkAxes)
    return {name: hint[more] if name in AXES else hint for name, hint in hints.items()}


def with_network_options(more: Any = None) -> Callable[[Function], Function]:
    """Add `keyword_types(more)` to a function's signature, as one typed keyword each."""

    def add(function: Function) -> Function:
        signature = inspect.signature(function)
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in keyword_types(more).items()
        ]
        parameters = [*signature.parameters.values(), *keywords]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return add
