"""Decide exactly whether labelled data is linearly separable, with a proof.

Names load on first use, so that the checker runs on the standard library alone.
"""

from separability.version import __version__ as __version__

TYPE_CHECKING = False  # importing typing would delay the moment from which Ctrl-C is handled
if TYPE_CHECKING:
    from typing import Any

    from separability.api.check import CheckResult as CheckResult
    from separability.api.check import check as check
    from separability.api.check import export as export
    from separability.api.diagnose import Diagnosis as Diagnosis
    from separability.api.diagnose import diagnose as diagnose
    from separability.api.networks import random_network as random_network
    from separability.api.probe import probe as probe
    from separability.api.replay import Replay as Replay
    from separability.api.replay import replay as replay
    from separability.api.reproduce import reproduce as reproduce
    from separability.api.results.multiclass import MulticlassResult as MulticlassResult
    from separability.api.results.two_class import Margin as Margin
    from separability.api.results.two_class import Result as Result
    from separability.api.sweep import Sweep as Sweep
    from separability.api.sweep import sweep as sweep
    from separability.api.theory import compare_bounds as compare_bounds
    from separability.api.theory import construct as construct
    from separability.api.verify import max_margin as max_margin
    from separability.api.verify import verify as verify
    from separability.errors import InputError as InputError
    from separability.errors import InvalidCertificate as InvalidCertificate
    from separability.errors import LimitReached as LimitReached
    from separability.errors import SeparabilityError as SeparabilityError
    from separability.evidence.certificate import Certificate as Certificate
    from separability.evidence.certificate import load_certificate as load_certificate
    from separability.evidence.geometry import Hyperplane as Hyperplane
    from separability.evidence.network import Network as Network
    from separability.features.networks.stored import load_network as load_network
    from separability.studies.bounds.construction import Construction as Construction
    from separability.studies.bounds.result import BoundComparison as BoundComparison
    from separability.studies.probe.result import Probe as Probe
    from separability.support.budget import Budget as Budget

_HOMES = {
    "verify": "api.verify",
    "max_margin": "api.verify",
    "check": "api.check",
    "CheckResult": "api.check",
    "export": "api.check",
    "diagnose": "api.diagnose",
    "Diagnosis": "api.diagnose",
    "Result": "api.results.two_class",
    "MulticlassResult": "api.results.multiclass",
    "Margin": "api.results.two_class",
    "Certificate": "evidence.certificate",
    "load_certificate": "evidence.certificate",
    "Hyperplane": "evidence.geometry",
    "Budget": "support.budget",
    "sweep": "api.sweep",
    "Sweep": "api.sweep",
    "probe": "api.probe",
    "Probe": "studies.probe.result",
    "replay": "api.replay",
    "Replay": "api.replay",
    "reproduce": "api.reproduce",
    "Network": "evidence.network",
    "load_network": "features.networks.stored",
    "random_network": "api.networks",
    "compare_bounds": "api.theory",
    "construct": "api.theory",
    "BoundComparison": "studies.bounds.result",
    "Construction": "studies.bounds.construction",
    "SeparabilityError": "errors",
    "InputError": "errors",
    "LimitReached": "errors",
    "InvalidCertificate": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
