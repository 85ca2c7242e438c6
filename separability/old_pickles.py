"""The module paths that the releases' pickles name, but that this package does not have.

A pickle names each class by its module. The package puts `OldModules` last in `sys.meta_path`,
so Python asks it only about an import that would otherwise fail. It then makes up the old module,
and fills it with today's classes.

New pickles need none of this: they name only `separability.Certificate`, `separability.Hyperplane`,
`separability.Network` and the estimators. `tests/release/test_pickles.py` loads the old ones.
"""

TYPE_CHECKING = False  # this module is loaded at start-up, so it imports nothing until it is used
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_OLD_MODULES = {
    # Release dc63197
    "certificate",
    "certificate.classes",
    "certificate.columns",
    "certificate.container",
    "certificate.data",
    "certificate.data.record",
    "certificate.diagnosis",
    "certificate.evidence",
    "certificate.fates",
    "certificate.network",
    "certificate.removal",
    "certificate.two_class",
    # Release c20221a
    "evidence.coefficients",
    "evidence.columns",
    "evidence.multiclass",
    "evidence.polynomial",
    "evidence.regression",
    "evidence.removal",
    "evidence.two_class",
}


class OldModules:
    """The finder and loader of the old modules, in the sense of `importlib`."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        package, _, module = name.partition(".")
        if package != "separability" or module not in _OLD_MODULES:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: "ModuleSpec") -> None:
        """None asks Python for an ordinary empty module."""

    def exec_module(self, module: "ModuleType") -> None:
        vars(module).update(_classes_by_old_name())


def _classes_by_old_name() -> dict[str, type]:
    """No two pickled classes had one name, so every old module can hold them all."""
    from separability.evidence import (
        certificate,
        classes,
        diagnosis,
        geometry,
        maps,
        network,
        reading,
    )

    return {
        "Bound": diagnosis.Bound,
        "Certificate": certificate.Certificate,
        "ClassesClaim": classes.ClassesClaim,
        "CoefficientEvidence": diagnosis.CoefficientEvidence,
        "ColumnsEvidence": diagnosis.ColumnsEvidence,
        "Conflict": classes.KeslerMultipliers,
        "DiagnosisClaim": diagnosis.DiagnosisClaim,
        "EstimatesEvidence": diagnosis.EstimatesEvidence,
        "FatesEvidence": _with_old_fields(diagnosis.CoefficientEvidence, fates="statuses"),
        "HullPoints": geometry.HullPoints,
        "Hyperplane": geometry.Hyperplane,
        "KeslerMultipliers": classes.KeslerMultipliers,
        "LeastDegreeClaim": classes.LeastDegreeClaim,
        "MarginClaim": classes.MarginClaim,
        "Network": network.Network,
        "Polynomial": maps.Polynomial,
        "RankEvidence": diagnosis.RankEvidence,
        "Record": _with_old_fields(reading.ReadSpec),
        "RegressionClaim": diagnosis.RegressionClaim,
        "RemovalEvidence": diagnosis.RemovalEvidence,
        "SpanEvidence": diagnosis.SpanEvidence,
        "TwoClassClaim": classes.TwoClassClaim,
    }


def _with_old_fields(current: type, **new_names: str) -> type:
    """A stand-in for a dataclass whose fields have been renamed or added to since it was pickled.

    When pickle restores an instance, it becomes one of `current`. The constructor runs, so that
    the added fields get their defaults.
    """

    def restore(instance: "Any", state: "dict[str, Any]") -> None:
        object.__setattr__(instance, "__class__", current)
        instance.__init__(**{new_names.get(name, name): value for name, value in state.items()})

    return type(current.__name__, (current,), {"__setstate__": restore})
