"""Saved networks: this package's JSON, or trained weights in NumPy's `.npz`."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from separability.errors import InputError
from separability.evidence import network
from separability.evidence.network import Network
from separability.support.files import PathLike


def load_network(path: PathLike) -> Network:
    """Read a file that `Network.save` wrote, or an `.npz` file.

    An `.npz` file holds arrays `W1`, `b1`, `W2`, `b2`, ..., each `W` of shape (outputs, inputs),
    and may hold `activation` (one name, or one for each layer), `leak` and `scales`.
    """
    if Path(path).suffix.lower() != ".npz":
        return network.load_network(path)
    try:
        with open(path, "rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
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
