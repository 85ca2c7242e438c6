"""What `verify` is asked: which rows, on which features, by which kind of hyperplane."""

import math
import os
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from separability.errors import InputError
from separability.evidence.maps import FeatureMap, Polynomial
from separability.evidence.network import Network
from separability.features.maps import apply_maps
from separability.points import ArrayPoints, Points
from separability.support.files import PathLike
from separability.support.validation import require_memory
from separability.tables.table import Table

SMALL_ENTRIES = 100_000
"""Up to this size, a second look at the data costs too little to notice."""
_BYTES_A_MONOMIAL = 24


@dataclass(frozen=True, eq=False)
class Question:
    """`points` are the features of the table's rows, after `maps`."""

    table: Table
    points: Points
    intercept: bool
    maps: tuple[FeatureMap, ...] = ()
    degree: int | None = None
    least: bool = False
    """Whether the least degree is sought; `degree` is then None if there is none."""

    @classmethod
    def of(cls, table: Table, intercept: bool) -> Self:
        """The question about the data as given. A small array is copied, to be looked at later."""
        points = table.points
        if isinstance(points, ArrayPoints) and math.prod(points.shape) <= SMALL_ENTRIES:
            points = ArrayPoints(points.values.copy())
        return cls(table, points, intercept)

    def after(self, feature_map: FeatureMap) -> Self:
        """The same question about this map's features."""
        points = apply_maps(self.points, [feature_map])
        return replace(self, points=points, maps=(*self.maps, feature_map))

    def at_degree(self, degree: int) -> Self:
        """The same question about the monomials. Raises `InputError` if they are too many."""
        polynomial, (rows, columns) = Polynomial(degree), self.points.shape
        if degree == 1:
            return replace(self, degree=1)
        width = polynomial.width(columns)
        require_memory(
            min(rows, 16 * width) * width * _BYTES_A_MONOMIAL,  # tall data is searched by samples
            f"a polynomial of degree {degree}",
            "use a lower degree or fewer columns",
        )
        return replace(self.after(polynomial), degree=degree)

    @property
    def is_small(self) -> bool:
        return math.prod(self.points.shape) <= SMALL_ENTRIES

    @property
    def network(self) -> Network | None:
        return next((each for each in self.maps if isinstance(each, Network)), None)

    def feature_names(self) -> list[str]:
        """A name for each column of `points`."""
        if self.network is not None:
            return [f"neuron {j + 1}" for j in range(self.points.shape[1])]
        from separability.features.polynomial import monomial_names

        return monomial_names(self.table.columns, self.degree or 1)


class FittedMLP(Protocol):
    """scikit-learn's `MLPClassifier`, once it is fitted."""

    coefs_: list[Any]


NetworkLike = Network | PathLike | FittedMLP | None


def _is_fitted(network: object) -> bool:
    # Not `isinstance`, which for a protocol costs a small problem a twentieth of its time.
    return hasattr(network, "coefs_")


def check_features(network: object, drawing: dict[str, Any], degree: object) -> None:
    """Refuse, before the data is read, features that contradict each other."""
    flags = [f"--{name.replace('_', '-')}" for name in drawing]
    if not (isinstance(network, Network | str | os.PathLike | None) or _is_fitted(network)):
        raise InputError(
            f"the network is a {type(network).__name__}; make one with Network, random_network "
            "or load_network"
        )
    if flags and network is not None:
        raise InputError(f"{flags[0]} is for a random network; leave it or --network out")
    if "width" in drawing and "layers" in drawing:
        raise InputError("--width and --layers both give the widths; leave one out")
    if flags and not drawing.keys() & {"width", "layers"}:
        raise InputError(f"{flags[0]} is for a random network; give its --width too")
    if degree is not None and (flags or network is not None):
        raise InputError("--degree and a network both give the features; leave one out")
    if isinstance(degree, int | np.integer) and not isinstance(degree, bool):
        Polynomial(int(degree))
    elif degree not in (None, "auto"):
        raise InputError(f"--degree is {degree!r:.40}; give a whole number, or 'auto'")


def network_for(points: Points, network: NetworkLike, drawing: dict[str, Any]) -> Network | None:
    """The network that is given, saved or fitted, or a random one for these points, if any."""
    if _is_fitted(network):
        return Network.from_sklearn(network)
    if isinstance(network, str | os.PathLike):
        from separability.features.networks.stored import load_network

        return load_network(network)
    if not drawing:
        return network if isinstance(network, Network) else None
    from separability.features.networks.distribution import data_radius
    from separability.questions.networks import random_network

    settings = {"width" if name == "layers" else name: value for name, value in drawing.items()}
    return random_network(points.shape[1], radius=data_radius(points), **settings)
