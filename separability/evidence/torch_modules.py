"""The layers of a PyTorch module, read without importing PyTorch and without running the module.

A module is known by its `forward` method and not by its class, since a subclass may compute
anything. Whatever could make it compute something else than its layers say is refused.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from separability.errors import InputError

_ACTIVATIONS = {
    "ReLU": "relu",
    "LeakyReLU": "leaky",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "GELU": "gelu",
}
_DROPOUTS = (
    *("Dropout", "Dropout1d", "Dropout2d", "Dropout3d"),
    *("AlphaDropout", "FeatureAlphaDropout"),
)
_KINDS = ("Sequential", "Linear", "Flatten", "Identity", *_ACTIVATIONS, *_DROPOUTS)
_CALLING_METHODS = ("__call__", "_wrapped_call_impl", "_call_impl")
READOUT_WARNING = (
    "the module ends in a linear readout, so the features are that readout's outputs; for the last "
    "hidden layer leave the readout out, as in module[:-1], or module[:-2] if a sigmoid follows it"
)
_PASS_OUTPUTS = (
    "pass the module's outputs as the features, as in verify(module(X), y); in a sweep, let the "
    "function return module(X)"
)


class TorchLayers(NamedTuple):
    """The arguments of the `Network` that computes what a module does."""

    layers: list[tuple[Any, Any]]
    activations: list[str]
    leak: float | None
    ends_in_readout: bool
    """Whether hidden layers are followed by a narrower one with no activation, or one neuron."""


def is_torch_module(value: object) -> bool:
    """Whether this is a `torch.nn.Module`. If PyTorch was never imported, nothing is."""
    return isinstance(value, getattr(sys.modules.get("torch.nn"), "Module", ()))


def torch_layers(module: Any) -> TorchLayers:
    """A layer for each linear module, with the activation that follows it, or else `linear`."""
    if not is_torch_module(module):
        raise InputError(
            f"this {type(module).__name__} is no PyTorch module; pass a torch.nn.Module"
        )
    steps = list(_steps(module, ""))
    linears = [part for kind, part in steps if kind == "Linear"]
    if not linears:
        raise InputError("the module has no linear layer", remedies=[_PASS_OUTPUTS])
    leaks = {part.negative_slope for kind, part in steps if kind == "LeakyReLU"}
    if len(leaks) > 1:
        problem = "the module's leaky ReLUs differ in their slope, and a network has only one"
        raise InputError(problem, remedies=[_PASS_OUTPUTS])
    layers: list[tuple[Any, Any]] = []
    activations: list[str] = []
    width = linears[0].weight.shape[1]
    for kind, part in steps:
        if kind == "Linear":
            width = len(part.weight)
            layers.append((part.weight, [0.0] * width if part.bias is None else part.bias))
            activations.append("linear")
        elif activations[-1:] == ["linear"]:
            activations[-1] = _ACTIVATIONS[kind]
        else:  # an activation at the start, or after another, needs a layer of its own
            identity = [[float(i == j) for j in range(width)] for i in range(width)]
            layers.append((identity, [0.0] * width))
            activations.append(_ACTIVATIONS[kind])
    narrows = (activations[-1] == "linear" or width == 1) and width < linears[-1].weight.shape[1]
    return TorchLayers(layers, activations, next(iter(leaks), None), narrows and len(layers) > 1)


def _steps(module: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The linear layers and activations in the order of their use, each after its kind."""
    nn, name = sys.modules["torch.nn"], type(module).__name__
    if module is None:
        raise InputError(f"module{path} is None", remedies=["remove it", _PASS_OUTPUTS])
    forward = getattr(module.forward, "__func__", None)
    kind = next((each for each in _KINDS if forward is getattr(nn, each).forward), None)
    if fault := _fault(module, kind):
        problem, *remedies = fault
        if kind is None and name in _KINDS and type(module) is not getattr(nn, name):
            name = f"{type(module).__module__}.{name}"  # a namesake, such as a quantized Linear
        subject = f"the {name} at module{path}" if path else f"the module {name}"
        raise InputError(f"{subject} {problem}", remedies=[*remedies, _PASS_OUTPUTS])
    if kind == "Sequential":
        # Unlike `children`, iterating yields a module each time that it is used.
        for index, part in enumerate(module):
            yield from _steps(part, f"{path}[{index}]")
    elif kind == "Linear" or kind in _ACTIVATIONS:
        yield kind, module


def _fault(module: Any, kind: str | None) -> tuple[str, ...]:
    """Why this module cannot be read, followed by any remedies. It is empty if the module can."""
    nn = sys.modules["torch.nn"]
    is_called_as_usual = "_call_impl" not in vars(module) and all(
        getattr(type(module), name, None) is getattr(nn.Module, name, None)
        for name in _CALLING_METHODS
    )
    if kind is None or module.forward.__self__ is not module or not is_called_as_usual:
        if type(module).__module__.startswith("torch.") and "forward" not in vars(module):
            return (
                f"is none of Sequential, Linear, {', '.join(_ACTIVATIONS)}, Dropout or Flatten",
            )
        return "has a forward pass of its own, which cannot be read", "build it as a Sequential"
    if any(map(nn.parameter.is_lazy, module.parameters(recurse=False))):
        return "has no weights yet", "call it once"
    shared = nn.modules.module
    hooks = module._forward_hooks, module._forward_pre_hooks
    if any((*hooks, shared._global_forward_hooks, shared._global_forward_pre_hooks)):
        return "has a forward hook, which may change its output", "remove the hook"
    if kind in _DROPOUTS and module.training and module.p:
        return "is in training mode, where its output is random", "call module.eval() first"
    if kind == "GELU" and getattr(module, "approximate", "none") != "none":
        return "is the tanh approximation, which is another function", "use GELU()"
    if kind == "Flatten" and (module.start_dim, module.end_dim) != (1, -1):
        return "does not flatten each row by itself", "use Flatten()"
    if kind == "Linear":
        return _fault_in_weights(module)
    return ()


def _fault_in_weights(linear: Any) -> tuple[str, ...]:
    """Why the weights of a linear module cannot be read, in the form of `_fault`."""
    torch = sys.modules["torch"]
    if hasattr(linear, "parametrizations") and any(part.training for part in linear.modules()):
        return "has weights that may change in training mode", "call module.eval() first"
    if getattr(linear, "weight", None) is None or not hasattr(linear, "bias"):
        return ("lacks its weight or its bias",)
    for name in ("weight",) if linear.bias is None else ("weight", "bias"):
        tensor, again = getattr(linear, name), getattr(linear, name)
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and not tensor.is_quantized
        if not (is_plain and tensor.layout == torch.strided):
            return ("has weights that are quantized, sparse or otherwise no plain tensor",)
        if tensor.is_meta:
            return "is on the meta device, so it has no weights", "load them"
        if again is not tensor and not torch.equal(again, tensor):
            return ("has weights that change from call to call",)
    if linear.weight.ndim != 2:
        return ("has weights that are not a matrix",)
    return ()
