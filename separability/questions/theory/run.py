"""The public functions `compare_bounds` and `construct`."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack

from separability.errors import InputError
from separability.evidence.classes import TwoClassClaim
from separability.evidence.geometry import Hyperplane
from separability.questions.inputs import ReadKeywords, as_table, certify, with_read_options
from separability.questions.synthetic import is_built_in
from separability.questions.theory.compare import ComparisonSettings, compare
from separability.questions.theory.guarantees import as_network
from separability.questions.theory.result import (
    COMPARISON_OUTPUTS,
    CONSTRUCTION_OUTPUTS,
    BoundComparison,
    Construction,
)
from separability.questions.theory.subject import Subject, as_input_errors
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget, enforced
from separability.support.files import PathLike
from separability.tables.table import TwoClasses
from theory import build_layer, build_readout
from theory.rationals import Number

# The coefficients' digits grow with the width, so the certificate grows with its square.
_MAX_LEAN_NEURONS = 3000
_MAX_PRINTED_NEURONS = 1000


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

    The result sets the measured width beside a predicted one, our proved bounds on both sides, and
    the bounds of GS22 (arXiv 2205.11716). `X`, `y`, `positive`, `negative` and the keywords for
    reading are as in `verify`. `X` may also name a built-in data set, such as "rings".

    - `max_bias`: λ, for biases uniform on [-λ, λ]. By default it is the data's largest norm R.
    - `constant`: GS22's unspecified C. What depends on it is marked as illustrative.
    - `trials`: how many random networks to measure; 0 measures none.
    - `max_width`: the width at which a trial gives up.
    - `effort`: multiplies the work that the prediction and each sampled bound may spend.
    - `seed`: fixes everything that is sampled.
    - `jobs`: the number of processes, by default one for each core. It changes no result.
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
        settings.question_for(subject)  # refuses bad settings before the folder is made
        if out is not None:
            COMPARISON_OUTPUTS.reserve(out, [X, reading.get("labels")])
        found = BoundComparison(**vars(compare(subject, settings, budget)))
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

    The layer makes any two classes without a common point separable, and the readout is a
    hyperplane that separates them. `X`, `y`, `positive`, `negative` and the keywords for reading
    are as in `verify`.

    - `gamma`: by how much each neuron's hyperplane must clear the points that it cuts apart. The
      default is the largest possible, δ²/(4R), where δ is the distance between the classes and R
      the largest norm.
    - `cover`: cover the data by small balls, and give a neuron to each ball instead of each point.
    - `lean`: use the smallest coefficients that suffice. If false, use the formula that GS22
      prints.
    - `out`: a folder for the network, the readout and the certificate, as `save` writes them.
    - `time_limit`: raises `LimitReached` after this many seconds.

    >>> construct([[2, 0], [-2, 0], [1, 0]], ["b", "b", "a"]).hyperplane.normal
    (Fraction(12, 1), Fraction(2, 3), Fraction(-8, 1))
    """
    with enforced(budget := as_budget(time_limit)):
        warn_caller((table := as_table(X, y, **reading)).warnings)
        built = _build(table.two_classes(positive, negative), gamma, cover, lean, budget)
    if out is not None:
        CONSTRUCTION_OUTPUTS.reserve(out, [X, reading.get("labels")])
        built.save(out)
    return built


def _build(
    question: TwoClasses, gamma: Number | None, cover: bool, lean: bool, budget: Budget
) -> Construction:
    data = Subject.of("", question).data
    budget.check("Algorithm 1")
    with as_input_errors():
        max_neurons = _MAX_LEAN_NEURONS if lean else _MAX_PRINTED_NEURONS
        layer = build_layer(data, gamma, cover=cover, most=max_neurons)
    budget.check("Algorithm 2")
    readout = build_readout(data, layer, lean=lean)
    network, hyperplane = as_network(layer), Hyperplane(readout.coefficients, Fraction(0))
    certificate = certify(TwoClassClaim(hyperplane), question, [network])
    return Construction(question, data, layer, readout, lean, network, hyperplane, certificate)
