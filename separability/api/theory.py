"""GS22's bounds and constructions on a user's data."""

import os
import warnings
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from separability.api.certificates import certify
from separability.api.inputs import as_table
from separability.errors import InputError
from separability.evidence.geometry import Hyperplane
from separability.evidence.two_class import TwoClassClaim
from separability.studies.bounds.compare import Settings, compare
from separability.studies.bounds.construction import Construction
from separability.studies.bounds.margins import as_network
from separability.studies.bounds.result import Comparison
from separability.studies.bounds.subject import Subject, as_input_errors
from separability.studies.synthetic import is_built_in
from separability.tables import TwoClasses
from theory import build_layer, build_readout
from theory.rationals import Number

# The coefficients' digits grow with the width, so the certificate grows with its square.
_MOST_LEAN_NEURONS = 3000
_MOST_PRINTED_NEURONS = 1000


def compare_bounds(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    eta: float = 0.05,
    max_bias: Number | None = None,
    constant: Number = 1,
    trials: int = 200,
    max_width: int = 4096,
    effort: float = 1.0,
    seed: int = 0,
    jobs: int | None = None,
) -> Comparison:
    """How wide must one random ReLU layer be to separate the data with probability 1 - `eta`?

    Sets GS22's bounds beside tighter ones and the width measured in `trials` networks of at most
    `max_width` neurons. `X` and `y` are as in `verify`, or `X` names a built-in data set.

    - `max_bias`: biases are uniform on [-λ, λ]; by default λ is the largest norm R.
    - `constant`: GS22's unspecified C. What depends on it is marked as illustrative.
    - `effort`: multiplies the work that each sampled bound may spend.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> found = compare_bounds(square, [0, 1, 1, 0], trials=0, effort=0.1)
    >>> found.widths["union"].neurons, found.widths["q"].applies
    (199, False)
    """
    if isinstance(X, str) and is_built_in(X):
        if not (y is None and positive is None and negative is None):
            raise InputError(f"{X} is built in and has its own two classes; leave out the labels")
        subject = Subject.built_in(X)
    else:
        name = Path(X).name if isinstance(X, str | os.PathLike) else "the data"
        subject = Subject.of(name, _two_classes(X, y, positive, negative))
    return compare(
        subject, Settings(eta, max_bias, constant, trials, max_width, effort, seed, jobs)
    )


def construct(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    gamma: Number | None = None,
    cover: bool = False,
    lean: bool = True,
) -> Construction:
    """Build GS22's deterministic layer (Algorithm 1) and its readout (Algorithm 2), exactly.

    `X` and `y` are as in `verify`.

    - `gamma`: each hyperplane's clearance, above 0 and at most δ²/(4R), which is the default.
    - `cover`: give a neuron to each centre of a cover of the data, and not to each point.
    - `lean`: use the smallest coefficients that serve; false gives the printed recursion.

    >>> construct([[2, 0], [-2, 0], [1, 0]], ["b", "b", "a"]).hyperplane.normal
    (Fraction(12, 1), Fraction(2, 3), Fraction(-8, 1))
    """
    return construct_for(_two_classes(X, y, positive, negative), gamma, cover, lean)


def construct_for(
    question: TwoClasses,
    gamma: Number | None,
    cover: bool,
    lean: bool,
    note: Callable[[str], None] = lambda text: None,
) -> Construction:
    """The same for two classes of a table. `note` is told each stage."""
    data = Subject.of("", question).data
    note("Algorithm 1")
    with as_input_errors():
        most = _MOST_LEAN_NEURONS if lean else _MOST_PRINTED_NEURONS
        layer = build_layer(data, gamma, cover=cover, most=most)
    note("Algorithm 2")
    readout = build_readout(data, layer, lean=lean)
    network, hyperplane = as_network(layer), Hyperplane(readout.coefficients, Fraction(0))
    certificate = certify(TwoClassClaim(hyperplane), question, [network])
    return Construction(question, data, layer, readout, lean, network, hyperplane, certificate)


def _two_classes(X: Any, y: Any, positive: Any, negative: Any) -> TwoClasses:
    table = as_table(X, y)
    for message in table.warnings:
        warnings.warn(message, stacklevel=3)
    return table.two_classes(positive, negative)
