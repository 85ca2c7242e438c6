"""GS22's bounds and constructions on a user's data."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack

from separability.errors import InputError
from separability.evidence.classes import TwoClassClaim
from separability.evidence.geometry import Hyperplane
from separability.questions.inputs import ReadKeywords, as_table, certify, with_read_options
from separability.questions.synthetic import is_built_in
from separability.questions.theory import construction, result
from separability.questions.theory.compare import ComparisonSettings, compare
from separability.questions.theory.construction import Construction
from separability.questions.theory.guarantees import as_network
from separability.questions.theory.result import BoundComparison
from separability.questions.theory.subject import Subject, as_input_errors
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget, enforced
from separability.support.files import PathLike
from separability.tables.table import TwoClasses
from theory import build_layer, build_readout
from theory.rationals import Number

# The coefficients' digits grow with the width, so the certificate grows with its square.
_MOST_LEAN_NEURONS = 3000
_MOST_PRINTED_NEURONS = 1000


@with_read_options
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
    out: PathLike | None = None,
    time_limit: TimeLimit = None,
    **reading: Unpack[ReadKeywords],
) -> BoundComparison:
    """How wide must one random ReLU layer be to separate the data with probability 1 - `eta`?

    Sets the width measured in `trials` networks of at most `max_width` neurons beside the predicted
    one, proved bounds on both sides, and GS22's. `X`, `y` and the keywords for reading are as in
    `verify`, or `X` names a built-in data set.

    - `max_bias`: biases are uniform on [-λ, λ]; by default λ is the largest norm R.
    - `constant`: GS22's unspecified C. What depends on it is marked as illustrative.
    - `effort`: multiplies the work that each sampled bound may spend.
    - `out`: a folder for the tables and figures, as `save` writes them.
    - `time_limit`: raises `LimitReached` after this many seconds.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> found = compare_bounds(square, [0, 1, 1, 0], trials=0, effort=0.1, jobs=1)
    >>> found.widths["union"].neurons, found.widths["q"].applies
    (199, False)
    """
    settings = ComparisonSettings(eta, max_bias, constant, trials, max_width, effort, seed, jobs)
    with enforced(budget := as_budget(time_limit)):
        if isinstance(X, str) and is_built_in(X):
            if reading or not (y is None and positive is None and negative is None):
                raise InputError(
                    f"{X} is built in and has its own two classes, so it takes no labels and no "
                    f"options for reading; for a file, write ./{X}"
                )
            subject = Subject.built_in(X)
        else:
            warn_caller((table := as_table(X, y, **reading)).warnings)
            name = Path(X).name if isinstance(X, str | os.PathLike) else "the data"
            subject = Subject.of(name, table.two_classes(positive, negative))
        settings.pose(subject)
        if out is not None:
            result.OUTPUTS.reserve(out, [X, reading.get("labels")])
        found = compare(subject, settings, budget)
    if out is not None:
        found.save(out)
    return found


@with_read_options
def construct(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    gamma: Number | None = None,
    cover: bool = False,
    lean: bool = True,
    out: PathLike | None = None,
    time_limit: TimeLimit = None,
    **reading: Unpack[ReadKeywords],
) -> Construction:
    """Build GS22's deterministic layer (Algorithm 1) and its readout (Algorithm 2), exactly.

    `X`, `y` and the keywords for reading are as in `verify`.

    - `gamma`: each hyperplane's clearance, above 0 and at most δ²/(4R), which is the default.
    - `cover`: give a neuron to each centre of a cover of the data, and not to each point.
    - `lean`: use the smallest coefficients that serve; false gives the printed recursion.
    - `out`: a folder for the network, the readout and the certificate, as `save` writes them.
    - `time_limit`: raises `LimitReached` after this many seconds.

    >>> construct([[2, 0], [-2, 0], [1, 0]], ["b", "b", "a"]).hyperplane.normal
    (Fraction(12, 1), Fraction(2, 3), Fraction(-8, 1))
    """
    with enforced(budget := as_budget(time_limit)):
        warn_caller((table := as_table(X, y, **reading)).warnings)
        built = _build(table.two_classes(positive, negative), gamma, cover, lean, budget)
    if out is not None:
        construction.OUTPUTS.reserve(out, [X, reading.get("labels")])
        built.save(out)
    return built


def _build(
    question: TwoClasses, gamma: Number | None, cover: bool, lean: bool, budget: Budget
) -> Construction:
    data = Subject.of("", question).data
    budget.check("Algorithm 1")
    with as_input_errors():
        most = _MOST_LEAN_NEURONS if lean else _MOST_PRINTED_NEURONS
        layer = build_layer(data, gamma, cover=cover, most=most)
    budget.check("Algorithm 2")
    readout = build_readout(data, layer, lean=lean)
    network, hyperplane = as_network(layer), Hyperplane(readout.coefficients, Fraction(0))
    certificate = certify(TwoClassClaim(hyperplane), question, [network])
    return Construction(question, data, layer, readout, lean, network, hyperplane, certificate)
