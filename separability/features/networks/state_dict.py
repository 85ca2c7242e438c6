"""A network from the state dict of a PyTorch module, saved as safetensors.

Such a file holds named tensors, and says neither in which order the layers are used nor what lies
between them. The order must follow from the names and the shapes, and a warning names whatever else
had to be assumed.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network
from separability.support.files import PathLike
from separability.support.text import quoted, quoted_list
from separability.tables.formats import safetensors
from separability.tables.formats.arrays import Shapes

_MAX_NAME_PATTERNS, _MAX_LAYERS = 6, 200
"""The search for the order of the layers is not tried beyond these."""


def read_state_dict(
    path: PathLike, activation: str | Sequence[str] | None, leak: Any
) -> tuple[Network, list[str]]:
    """The file's linear layers, each followed by its activation, and the warnings about them."""
    file = os.fspath(path)
    if isinstance(activation, str) and "," in activation:
        activation = [name.strip() for name in activation.split(",")]
    try:
        if shared := safetensors.left_out(file):
            raise InputError(
                f"it lacks {quoted_list(shared)}, which the module shares between layers; clone "
                "each tensor of the state dict, and save them with save_file"
            )
        shapes, layers = safetensors.shapes(file), []
        for name in (names := _weights_in_order(shapes)):
            weights, bias = safetensors.locate(file, name).values(), _bias_name(name)
            biases = safetensors.locate(file, bias).values() if bias in shapes else None
            layers.append((weights, np.zeros(len(weights)) if biases is None else biases))
        network = Network(layers, "relu" if activation is None else activation, leak=leak)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return network, [f"{file} {text}" for text in _assumptions(names, network.widths, activation)]


def _assumptions(
    names: list[str], widths: Sequence[int], activation: str | Sequence[str] | None
) -> Iterator[str]:
    """The ways in which the network may well differ from the module that was saved."""
    if activation is None:
        yield (
            f"does not say what follows its layers ({quoted_list(names)}), so a ReLU was put after "
            f"each, the last included; pass {Option('activation')} with one name, or with one for "
            "each layer"
        )
    elif isinstance(activation, str) and len(names) > 1 and widths[-1] < widths[-2]:
        yield (
            f"ends in a narrower layer, {quoted(names[-1])}, and {activation} was put after that "
            "too; if it is a readout, save the module without it, and otherwise pass "
            f"{Option('activation')} with a name for each layer"
        )
    if len(names) > 1 and not all(re.fullmatch(r"([0-9]+\.)+weight", name) for name in names):
        yield (
            f"does not say how its layers are connected, so each was taken to feed the next "
            f"({quoted_list(names)}); if the module does more, such as a residual connection, save "
            "its outputs instead, and give that file as the data"
        )


def _bias_name(weights: str) -> str:
    return f"{weights.removesuffix('weight')}bias"


def _weights_in_order(shapes: Shapes) -> list[str]:
    """The names of the weight matrices, from the input to the output.

    The numbers in the names and the shapes must together leave exactly one order.
    """
    names = [name for name in shapes if name.split(".")[-1] == "weight" and len(shapes[name]) == 2]
    known = {*names, *map(_bias_name, names)}
    if other := next((name for name in shapes if name not in known), None):
        raise InputError(
            f"its tensor {quoted(other)}, of shape {shapes[other]}, belongs to no linear layer; "
            "save the module's outputs instead, and give that file as the data"
        )
    earlier = {name: {other for other in names if _precedes(other, name)} for name in names}

    @cache
    def orders_of(rest: frozenset[str], inputs: int | None) -> list[list[str]]:
        """Up to two orders of these layers, of which the first takes this many inputs."""
        if not rest:
            return [[]]
        return [
            [name, *later]
            for name in rest
            if inputs in (None, shapes[name][1]) and not earlier[name] & rest
            for later in orders_of(rest - {name}, shapes[name][0])
        ][:2]

    patterns = {re.sub("[0-9]+", "0", name) for name in names}
    is_small = len(patterns) <= _MAX_NAME_PATTERNS and len(names) <= _MAX_LAYERS
    orders = orders_of(frozenset(names), None) if is_small else []
    if len(orders) != 1:
        raise InputError(
            f"the names and shapes of its layers ({quoted_list(names)}) do not give one order in "
            "which each feeds the next; save the state dict of a Sequential"
        )
    return orders[0]


def _precedes(first: str, second: str) -> bool:
    """Whether the first difference between the names is a number, and `first` has the smaller.

    >>> _precedes("fc2", "fc10"), _precedes("2.0.weight", "4.weight"), _precedes("fc1", "out2")
    (True, True, False)
    """
    parts = zip(re.split("([0-9]+)", first), re.split("([0-9]+)", second), strict=False)
    one, other = next(((a, b) for a, b in parts if a != b), ("", ""))
    return one.isdecimal() and other.isdecimal() and (len(one), one) < (len(other), other)
