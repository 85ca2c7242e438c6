"""A network from the state dict of a PyTorch module, saved as safetensors.

Such a file holds named tensors, and says neither in which order the layers are used nor what lies
between them. So every reading is an assumption, which is always spelt out: in a warning if the
names and shapes leave real doubt, and otherwise in a note.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network
from separability.support.answer import Remarks
from separability.support.files import PathLike
from separability.support.text import counted, quoted, quoted_list
from separability.tables.formats import safetensors
from separability.tables.formats.arrays import Shapes

_MAX_PARTIAL_ORDERS = 100
"""If the first layers can be stacked in more ways than this, the search for one order gives up."""
_SAVE_OUTPUTS = "save the module's outputs instead, and give that file as the data"


def read_state_dict(
    path: PathLike, activation: str | Sequence[str] | None, leak: Any
) -> tuple[Network, Remarks]:
    """The file's linear layers, each followed by its activation, and what was assumed."""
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
    stack = " -> ".join(
        f"{quoted(name)} ({counted(width, 'neuron')}, {after})"
        for name, width, after in zip(names, network.widths, network.activations, strict=True)
    )
    assumed = f"{file} holds only weights, and was read as this stack of linear layers: {stack}"
    warnings = [f"{file} {text}" for text in _activation_doubts(names, network, activation)]
    if not _may_be_no_stack(names, [layers[0][0].shape[1], *network.widths]):
        return network, Remarks(warnings, [assumed])
    doubt = (
        f"{assumed}. Its shapes would also allow a residual connection or another order. If the "
        f"module has one, the answer is about a different network; then {_SAVE_OUTPUTS}"
    )
    return network, Remarks([doubt, *warnings], [])


def _place_in_sequential(name: str) -> int | None:
    """The number of a layer that lies directly in a `Sequential`, or None for any other layer."""
    match = re.fullmatch(r"([0-9]{1,9})\.weight", name)
    return int(match[1]) if match else None


def _may_be_no_stack(names: list[str], widths: list[int]) -> bool:
    """Whether the module has a `forward` of its own, in which layers could be skipped or swapped.

    For that a width must recur among `widths`, which begin with the number of inputs.
    """
    is_plain = names == ["weight"] or None not in map(_place_in_sequential, names)
    return not is_plain and len(set(widths)) < len(widths)


def _activation_doubts(
    names: list[str], network: Network, activation: str | Sequence[str] | None
) -> Iterator[str]:
    """The ways in which the activations may differ from those of the module that was saved."""
    widths, places = network.widths, map(_place_in_sequential, names)
    for k, (place, following) in enumerate(pairwise(places)):
        if place is not None and following == place + 1 and network.activations[k] != "linear":
            yield (
                f"has no step between {quoted(names[k])} and {quoted(names[k + 1])}, but "
                f"{network.activations[k]} was put there; if the module is a Sequential, give that "
                f"layer the activation linear with {Option('activation')}"
            )
            break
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
