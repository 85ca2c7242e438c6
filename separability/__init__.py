"""Decide exactly whether labelled data is linearly separable, with a proof.

Names load on first use, so that the checker runs on the standard library alone.
"""

import sys
from functools import cache

from separability.old_pickles import OldModules
from separability.version import __version__ as __version__

TYPE_CHECKING = False  # importing typing would delay the moment from which Ctrl-C is handled
if TYPE_CHECKING:
    from typing import Any

    from separability.errors import InputError as InputError
    from separability.errors import InvalidCertificate as InvalidCertificate
    from separability.errors import LimitReached as LimitReached
    from separability.errors import SeparabilityError as SeparabilityError
    from separability.evidence.certificate import Certificate as Certificate
    from separability.evidence.certificate import load_certificate as load_certificate
    from separability.evidence.geometry import Hyperplane as Hyperplane
    from separability.evidence.network import Network as Network
    from separability.features.networks.neurons import random_network as random_network
    from separability.features.networks.stored import load_network as load_network
    from separability.questions.check.result import CheckResult as CheckResult
    from separability.questions.check.run import check as check
    from separability.questions.check.run import export as export
    from separability.questions.diagnose.run import Diagnosis as Diagnosis
    from separability.questions.diagnose.run import diagnose as diagnose
    from separability.questions.probe.result import Probe as Probe
    from separability.questions.probe.run import probe as probe
    from separability.questions.reproduce.run import reproduce as reproduce
    from separability.questions.sweep.replay import replay as replay
    from separability.questions.sweep.result import Replay as Replay
    from separability.questions.sweep.result import Sweep as Sweep
    from separability.questions.sweep.run import sweep as sweep
    from separability.questions.theory.result import BoundComparison as BoundComparison
    from separability.questions.theory.result import BoundSummary as BoundSummary
    from separability.questions.theory.result import Construction as Construction
    from separability.questions.theory.run import compare_bounds as compare_bounds
    from separability.questions.theory.run import construct as construct
    from separability.questions.verify.result import HingeLoss as HingeLoss
    from separability.questions.verify.result import Margin as Margin
    from separability.questions.verify.result import MulticlassResult as MulticlassResult
    from separability.questions.verify.result import Result as Result
    from separability.questions.verify.run import max_margin as max_margin
    from separability.questions.verify.run import verify as verify
    from separability.support.budget import Budget as Budget

_HOMES = {
    "verify": "questions.verify.run",
    "max_margin": "questions.verify.run",
    "check": "questions.check.run",
    "CheckResult": "questions.check.result",
    "export": "questions.check.run",
    "diagnose": "questions.diagnose.run",
    "Diagnosis": "questions.diagnose.run",
    "Result": "questions.verify.result",
    "MulticlassResult": "questions.verify.result",
    "Margin": "questions.verify.result",
    "HingeLoss": "questions.verify.result",
    "Certificate": "evidence.certificate",
    "load_certificate": "evidence.certificate",
    "Hyperplane": "evidence.geometry",
    "Budget": "support.budget",
    "sweep": "questions.sweep.run",
    "Sweep": "questions.sweep.result",
    "probe": "questions.probe.run",
    "Probe": "questions.probe.result",
    "replay": "questions.sweep.replay",
    "Replay": "questions.sweep.result",
    "reproduce": "questions.reproduce.run",
    "Network": "evidence.network",
    "load_network": "features.networks.stored",
    "random_network": "features.networks.neurons",
    "compare_bounds": "questions.theory.run",
    "construct": "questions.theory.run",
    "BoundComparison": "questions.theory.result",
    "BoundSummary": "questions.theory.result",
    "Construction": "questions.theory.result",
    "SeparabilityError": "errors",
    "InputError": "errors",
    "LimitReached": "errors",
    "InvalidCertificate": "errors",
}
__all__ = sorted(_HOMES)
sys.meta_path.append(OldModules())


@cache
def _home(name: str) -> "Any":
    from importlib import import_module

    return import_module(f"{__name__}.{_HOMES[name]}")


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_home(name), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
