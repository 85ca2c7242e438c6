"""A network from the state dict of a PyTorch module, saved as safetensors.

Such a file holds named tensors, and says neither in which order the layers are used nor what lies
between them. So every reading is an assumption, which a warning always spells out.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network
from separability.support.files import PathLike
from separability.support.text import counted, quoted, quoted_list
from separability.tables.formats import safetensors
from separability.tables.formats.arrays import Shapes

_MAX_PARTIAL_ORDERS = 100
"""If the first layers can be stacked in more ways than this, the search for one order gives up."""
_SAVE_OUTPUTS = "save the module's outputs instead, and give that file as the data"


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
    return network, [f"{file} {text}" for text in _assumptions(names, network, activation)]


def _assumptions(
    names: list[str], network: Network, activation: str | Sequence[str] | None
) -> Iterator[str]:
    """The ways in which the network may differ from the module that was saved."""
    widths = network.widths
    stack = " -> ".join(
        f"{quoted(name)} ({counted(width, 'neuron')}, {after})"
        for name, width, after in zip(names, widths, network.activations, strict=True)
    )
    yield (
        "holds only weights, so the module was assumed to be this stack of linear layers: "
        f"{stack}. If it has another order, a residual connection or any other step, the answer is "
        f"about a different network; then {_SAVE_OUTPUTS}"
    )
    if activation is None:
        yield (
            "does not say what follows its layers, so a ReLU was put after each, the last "
            f"included; pass {Option('activation')} with one name, or with one for each layer"
        )
    elif isinstance(activation, str) and len(names) > 1 and widths[-1] < widths[-2]:
        yield (
            f"ends in a narrower layer, {quoted(names[-1])}, and {activation} was put after that "
            "too; if it is a readout, save the module without it, and otherwise pass "
            f"{Option('activation')} with a name for each layer"
        )


def _bias_name(weights: str) -> str:
    return f"{weights.removesuffix('weight')}bias"


def _weights_in_order(shapes: Shapes) -> list[str]:
    """The names of the weight matrices, from the input to the output.

    The numbers in the names and the shapes must together leave exactly one order.
    """
    names = [name for name in shapes if name.split(".")[-1] == "weight" and len(shapes[name]) == 2]
    known = {*names, *map(_bias_name, names)}
    if others := [name for name in shapes if name not in known]:
        other = min(others, key=lambda name: name.endswith("bias"))  # a bias is rarely the cause
        raise InputError(
            f"its tensor {quoted(other)}, of shape {shapes[other]}, belongs to no plain linear "
            f"layer; {_SAVE_OUTPUTS}"
        )
    earlier = {name: {other for other in names if _precedes(other, name)} for name in names}

    def successors(order: list[str]) -> Iterator[str]:
        """The layers that can come next, after these."""
        used = set(order)
        for name in names:
            fits = not order or shapes[name][1] == shapes[order[-1]][0]
            if fits and name not in used and earlier[name] <= used:
                yield name

    orders: list[list[str]] = [[]]
    for _ in names:
        if len(orders) > _MAX_PARTIAL_ORDERS:
            break
        orders = [[*order, name] for order in orders for name in successors(order)]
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
