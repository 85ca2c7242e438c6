"""Decide exactly whether labelled data is linearly separable, with a proof.

Names load on first use, so that the checker runs on the standard library alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from separability.version import __version__ as __version__

if TYPE_CHECKING:
    from separability.api.networks import random_network as random_network
    from separability.certificate.network import Network as Network
    from separability.errors import InputError as InputError
    from separability.errors import InvalidCertificate as InvalidCertificate
    from separability.networks.stored import load_network as load_network

_HOMES = {
    "Network": "certificate.network",
    "load_network": "networks.stored",
    "random_network": "api.networks",
    "InputError": "errors",
    "InvalidCertificate": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
