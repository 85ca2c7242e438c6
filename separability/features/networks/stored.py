"""Networks that a user brings: saved in a file, or trained in scikit-learn or PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from separability.errors import InputError, Option
from separability.evidence import network
from separability.evidence.network import Network
from separability.evidence.torch_modules import READOUT_WARNING, is_torch_module, torch_layers
from separability.support.answer import Remarks, warn_caller
from separability.support.files import PathLike

_PICKLE_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".pkl", ".pickle", ".joblib")


def is_model(value: object) -> bool:
    """Whether this is a `Network`, a PyTorch module or a fitted MLP of scikit-learn."""
    return isinstance(value, Network) or hasattr(value, "coefs_") or is_torch_module(value)


def as_network(model: Any) -> tuple[Network, list[str]]:
    """The network of anything that `is_model` accepts, and the warning if it has a readout."""
    if not is_torch_module(model):
        return model if isinstance(model, Network) else Network.from_sklearn(model), []
    found = torch_layers(model)
    network = Network(found.layers, found.activations, leak=found.leak)
    return network, [READOUT_WARNING] if found.ends_in_readout else []


def lacks_activation(path: object) -> bool:
    """Whether this names a safetensors file, which holds a network's weights and nothing else."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".safetensors"


def load_network(
    path: PathLike, *, activation: str | Sequence[str] | None = None, leak: float | None = None
) -> Network:
    """Read a file that `Network.save` wrote, an `.npz` file, or a `.safetensors` file.

    An `.npz` file holds arrays `W1`, `b1`, `W2`, `b2`, ..., each `W` of shape (outputs, inputs),
    and may hold `activation` (one name, or one for each layer), `leak` and `scales`.

    A `.safetensors` file holds the state dict of PyTorch's linear layers, which are assumed to form
    a plain stack. `activation` and `leak` say what follows each of them; without them it is a ReLU,
    with a warning. Nothing is unpickled.
    """
    found, remarks = read_network(path, activation, leak)
    warn_caller(remarks.warnings)
    return found


def read_network(
    path: PathLike, activation: str | Sequence[str] | None = None, leak: float | None = None
) -> tuple[Network, Remarks]:
    """The network that `load_network` gives, and what had to be assumed."""
    suffix = Path(path).suffix.lower()
    if not lacks_activation(path) and (activation is not None or leak is not None):
        raise InputError(f"{path} has its own activation; leave {Option('activation')} out")
    if suffix not in (".npz", ".safetensors"):
        return _read_json(path), Remarks([], [])
    try:
        if suffix == ".npz":
            return _read_npz(path), Remarks([], [])
        from separability.features.networks.state_dict import read_state_dict

        return read_state_dict(path, activation, leak)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None


def _read_json(path: PathLike) -> Network:
    try:
        return network.load_network(path)
    except InputError:
        if Path(path).suffix.lower() not in _PICKLE_SUFFIXES or not Path(path).is_file():
            raise
    raise InputError(
        f"{path} seems to be a pickle, and those are never read, since that can run code; save the "
        "weights with safetensors.torch.save_file(module.state_dict(), 'net.safetensors')"
    )


def _read_npz(path: PathLike) -> Network:
    try:
        with open(path, "rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (ValueError, BadZipFile, EOFError):
        raise InputError(f"{path} is not an archive of numeric arrays; use numpy.savez") from None
    options = {name: arrays.pop(name) for name in ("leak", "scales") if name in arrays}
    activation = arrays.pop("activation").tolist() if "activation" in arrays else "relu"
    pairs = [(f"W{k}", f"b{k}") for k in range(1, len(arrays) // 2 + 1)]
    if set(arrays) != {name for pair in pairs for name in pair}:
        raise InputError(
            f"{path} holds {', '.join(sorted(arrays)):.100}; name the arrays W1, b1, W2, b2, ..."
        )
    try:
        return Network([(arrays[w], arrays[b]) for w, b in pairs], activation, **options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
