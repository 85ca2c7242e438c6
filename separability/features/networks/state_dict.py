"""A network from the state dict of a PyTorch module, saved as safetensors.

Such a file holds named tensors, and says neither in which order the layers are used nor what lies
between them. The order must follow from the names or the shapes, and a guess at the activation is
never made in silence.
"""

import os
import re
import warnings
from collections.abc import Sequence
from itertools import chain, pairwise, permutations
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network
from separability.support.files import PathLike
from separability.support.text import quoted, quoted_list
from separability.tables.formats import safetensors
from separability.tables.formats.arrays import Shapes

_MAX_NAME_PATTERNS = 6


def read_state_dict(path: PathLike, activation: str | Sequence[str] | None, leak: Any) -> Network:
    """The linear layers of a safetensors file, each followed by its activation."""
    file = os.fspath(path)
    if isinstance(activation, str) and "," in activation:
        activation = [name.strip() for name in activation.split(",")]
    try:
        shapes, layers = safetensors.shapes(file), []
        for name in (names := _weights_in_order(shapes)):
            weights, bias = safetensors.locate(file, name).values(), _bias_name(name)
            biases = safetensors.locate(file, bias).values() if bias in shapes else None
            layers.append((weights, np.zeros(len(weights)) if biases is None else biases))
        network = Network(layers, "relu" if activation is None else activation, leak=leak)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if activation is None:
        warnings.warn(
            f"{file} does not say what follows its layers ({quoted_list(names)}), so a ReLU was "
            f"put after each, the last included; pass {Option('activation')} with one name, or "
            "with one for each layer",
            stacklevel=3,
        )
    return network


def _bias_name(weights: str) -> str:
    return f"{weights.removesuffix('weight')}bias"


def _weights_in_order(shapes: Shapes) -> list[str]:
    """The names of the weight matrices, from the input to the output.

    Names that differ only in a number, as `fc1` and `fc2` do, follow that number. Between other
    names the shapes must decide.
    """
    names = [name for name in shapes if name.split(".")[-1] == "weight" and len(shapes[name]) == 2]
    known = {*names, *map(_bias_name, names)}
    if other := next((name for name in shapes if name not in known), None):
        raise InputError(
            f"its tensor {quoted(other)}, of shape {shapes[other]}, belongs to no linear layer; "
            "save the module's outputs instead, and give that file as the data"
        )
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(re.sub("[0-9]+", "0", name), []).append(name)
    arrangements = permutations(groups.values()) if len(groups) <= _MAX_NAME_PATTERNS else ()
    orders = [
        order
        for order in (list(chain(*each)) for each in arrangements)
        if all(shapes[first][0] == shapes[second][1] for first, second in pairwise(order))
    ]
    if len(orders) != 1:
        raise InputError(
            f"the names and shapes of its layers ({quoted_list(names)}) do not give one order in "
            "which each feeds the next; save the state dict of a Sequential"
        )
    return orders[0]
