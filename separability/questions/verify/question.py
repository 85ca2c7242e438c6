"""What `verify` is asked: which rows, on which features, by which kind of hyperplane."""

import math
import os
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from separability.errors import InputError, Option, option_name
from separability.evidence.maps import FeatureMap, Polynomial
from separability.evidence.network import Network
from separability.features.maps import apply_maps
from separability.features.networks.stored import (
    as_network,
    is_model,
    lacks_activation,
    read_network,
)
from separability.points import ArrayPoints, Points
from separability.support.answer import Remarks
from separability.support.files import PathLike
from separability.support.validation import require_memory
from separability.tables.table import Table

MAX_SMALL_ENTRIES = 100_000
"""Data with up to this many numbers is small: another pass over it costs too little to notice."""
_BYTES_PER_MONOMIAL = 24

Degree = int | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class Question:
    """A table, the features that are made of its rows, and the hyperplanes that are allowed."""

    table: Table
    points: Points
    """The features of the table's rows, after `maps`."""
    intercept: bool
    maps: tuple[FeatureMap, ...] = ()
    degree: int | None = None
    seeks_least_degree: bool = False
    """Whether the least degree was sought. `degree` is then None if no degree separates."""
    scale_warning: str | None = None
    """The advice to standardize the columns, to be given if a random network fails to separate."""

    @classmethod
    def of(cls, table: Table, intercept: bool) -> Self:
        """The question about the data as given.

        A small array is copied, because a result reads it again later for its short hyperplane,
        and the caller may have changed it by then.
        """
        points = table.points
        if isinstance(points, ArrayPoints) and math.prod(points.shape) <= MAX_SMALL_ENTRIES:
            points = ArrayPoints(points.values.copy())
        return cls(table, points, intercept)

    def after(self, feature_map: FeatureMap) -> Self:
        """This question, asked about the features that the map makes of `points`."""
        points = apply_maps(self.points, [feature_map])
        return replace(self, points=points, maps=(*self.maps, feature_map))

    def at_degree(self, degree: int) -> Self:
        """This question, asked about the monomials. Raises `InputError` if they are too many."""
        polynomial, (rows, columns) = Polynomial(degree), self.points.shape
        if degree == 1:
            return replace(self, degree=1)
        monomials = polynomial.width(columns)
        rows_in_memory = min(rows, 16 * monomials)  # of tall data, the solver holds only a sample
        require_memory(
            rows_in_memory * monomials * _BYTES_PER_MONOMIAL,
            f"a polynomial of degree {degree}",
            "use a lower degree or fewer columns",
        )
        return replace(self.after(polynomial), degree=degree)

    @property
    def is_small(self) -> bool:
        return math.prod(self.points.shape) <= MAX_SMALL_ENTRIES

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


class TorchModule(Protocol):
    """A `torch.nn.Module`."""

    training: bool


NetworkLike = Network | PathLike | FittedMLP | TorchModule | None


def check_features(network: object, drawing: dict[str, Any], degree: object) -> None:
    """Refuse, before the data is read, options for the features that contradict each other.

    `drawing` holds the options that were given for drawing a random network, such as its width.
    """
    if not (isinstance(network, str | os.PathLike | None) or is_model(network)):
        raise InputError(
            f"the network is a {type(network).__name__}; make one with Network, random_network "
            "or load_network"
        )
    if lacks_activation(network):
        drawing = {name: drawing[name] for name in drawing if name not in ("activation", "leak")}
    if drawing:
        misplaced = f"{option_name(next(iter(drawing)))} is for a random network"
        if network is not None:
            raise InputError(f"{misplaced}; leave it or {Option('network')} out")
        if "width" in drawing and "layers" in drawing:
            raise InputError(
                f"{Option('width')} and {Option('layers')} both give the widths; leave one out"
            )
        if "width" not in drawing and "layers" not in drawing:
            raise InputError(f"{misplaced}; give its {Option('width')} too")
    if degree is not None and (drawing or network is not None):
        raise InputError(f"{Option('degree')} and a network both give the features; leave one out")
    if isinstance(degree, int | np.integer) and not isinstance(degree, bool):
        Polynomial(int(degree))  # refuses a degree that is out of range
    elif degree not in (None, "auto"):
        raise InputError(
            f"{option_name('degree')} is {degree!r:.40}; give a whole number, or 'auto'"
        )


def network_for(
    points: Points, network: NetworkLike, drawing: dict[str, Any]
) -> tuple[Network | None, Remarks]:
    """The network that the options ask for, given or drawn, and the remarks on reading it."""
    if isinstance(network, str | os.PathLike):
        return read_network(network, **drawing)
    if not drawing:
        found, warnings = (None, []) if network is None else as_network(network)
        return found, Remarks(warnings, [])
    from separability.features.networks.distribution import data_radius
    from separability.features.networks.neurons import random_network
    from separability.features.networks.standardize import StandardizedPoints

    settings = {"width" if name == "layers" else name: value for name, value in drawing.items()}
    if not settings.pop("standardize", False):
        drawn = random_network(points.shape[1], radius=data_radius(points), **settings)
        return drawn, Remarks([], [])
    standardized = StandardizedPoints(points)
    drawn = random_network(points.shape[1], radius=data_radius(standardized), **settings)
    return standardized.folded(drawn), Remarks([], [])
