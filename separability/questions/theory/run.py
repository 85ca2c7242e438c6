"""The public functions `compare_bounds` and `construct`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack, overload

import numpy as np

from separability.errors import InputError, LimitReached, Option, SeparabilityError
from separability.evidence.classes import TwoClassClaim
from separability.evidence.geometry import Hyperplane
from separability.features.networks.standardize import scale_warning
from separability.questions.inputs import (
    ReadKeywords,
    as_table,
    certify,
    read_options,
    with_read_options,
)
from separability.questions.synthetic import is_built_in
from separability.questions.theory.compare import ComparisonSettings, compare
from separability.questions.theory.guarantees import as_network
from separability.questions.theory.result import (
    COMPARISON_OUTPUTS,
    CONSTRUCTION_OUTPUTS,
    BoundComparison,
    BoundSummary,
    Construction,
    subfolders,
)
from separability.questions.theory.subject import Subject, as_input_errors
from separability.questions.theory.summary import data_names
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget, enforced
from separability.support.files import PathLike
from separability.support.validation import require_bool
from separability.tables.options import DEFAULTS
from separability.tables.table import TwoClasses
from theory import build_layer, build_readout
from theory.rationals import Number

# The coefficients' digits grow with the width, so the certificate grows with its square.
_MAX_LEAN_NEURONS = 3000
_MAX_PRINTED_NEURONS = 1000


class _ComparisonKeywords(ReadKeywords, total=False):
    """The keywords of `compare_bounds`, for the two signatures that a type checker sees."""

    positive: Any
    negative: Any
    eta: float
    max_bias: Number | None
    constant: Number
    trials: int
    max_width: int
    effort: float
    seed: int
    jobs: int | None
    margin: bool
    standardize: bool
    out: PathLike | None
    time_limit: TimeLimit


@overload
def compare_bounds(
    X: list[str] | list[Path] | Mapping[str, PathLike | tuple[Any, Any]],
    y: str | int | None = None,
    **keywords: Unpack[_ComparisonKeywords],
) -> BoundSummary: ...
@overload
def compare_bounds(
    X: Any, y: Any = None, **keywords: Unpack[_ComparisonKeywords]
) -> BoundComparison: ...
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
    margin: bool = False,
    standardize: bool = False,
    out: PathLike | None = None,
    time_limit: TimeLimit = None,
    **reading: Unpack[ReadKeywords],
) -> BoundComparison | BoundSummary:
    """How wide must one random ReLU layer be to separate the data with probability 1 - `eta`?

    The result sets the measured width beside a predicted one, our proved bounds on both sides, and
    the bounds of GS22 (arXiv 2205.11716). `X`, `y`, `positive`, `negative` and the keywords for
    reading are as in `verify`. `X` may also name a built-in data set, such as "rings".

    For several data sets, `X` is a list of files and built-in names, or a dict from names to files
    or to pairs `(X, y)`. The result is then a `BoundSummary`. A set that cannot be used, or that
    the time limit cuts short, gives a warning and is listed in its `errors`.

    - `max_bias`: λ, for biases uniform on [-λ, λ]. By default it is the data's largest norm R.
    - `constant`: GS22's unspecified C. What depends on it is marked as illustrative.
    - `trials`: how many random networks to measure; 0 measures none.
    - `max_width`: the width at which a trial gives up.
    - `effort`: multiplies the work that the prediction and each sampled bound may spend.
    - `seed`: fixes everything that is sampled.
    - `jobs`: the number of processes, by default one for each core. It changes no result.
    - `margin`: also measure and predict the margin of the random layer, against its width.
    - `standardize`: give each column the mean 0 and the deviation 1 first. R and δ are then those
      of the standardized rows.
    - `out`: a folder for the page, the tables and the figures, as `save` writes them.
    - `time_limit`: raises `LimitReached` after this many seconds.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> found = compare_bounds(square, [0, 1, 1, 0], trials=0, effort=0.1, jobs=1)
    >>> found.widths["union"].neurons, found.widths["q"].applies
    (199, False)
    """
    settings = ComparisonSettings(
        eta, max_bias, constant, trials, max_width, effort, seed, jobs, margin
    )
    budget, labels = as_budget(time_limit), reading.get("labels")
    require_bool("standardize", standardize)

    def read(name: str, X: Any, y: Any) -> tuple[Subject, Sequence[str]]:
        subject, warnings = _read(name, X, y, positive=positive, negative=negative, reading=reading)
        if standardize:
            return subject.standardized(), warnings
        if warning := scale_warning(subject.points):
            warnings = [*warnings, warning]
        return subject, warnings

    if (sets := _several_sets(X, y)) is None:
        name = Path(X).name if isinstance(X, str | os.PathLike) else "the data"
        with enforced(budget):
            subject, warnings = read(name, X, y)
        warn_caller(warnings)
        return _compare_and_save(subject, settings, budget, out, [X, labels])

    read_options(DEFAULTS, dict(reading))  # refuses a bad option once, and not for each set
    inputs, folders = [labels, *(values for values, _ in sets.values())], subfolders(sets)
    top = None if out is None else Path(out)
    if top is not None:
        COMPARISON_OUTPUTS.reserve(top, inputs)
    outcomes: dict[str, BoundComparison | SeparabilityError] = {}
    for name, (values, classes) in sets.items():
        try:
            with enforced(budget):
                subject, warnings = read(name, values, classes)
            warn_caller(f"{name}: {warning}" for warning in warnings)
            folder = None if top is None else top / folders[name]
            outcomes[name] = _compare_and_save(subject, settings, budget, folder, inputs)
        except (InputError, LimitReached) as error:
            outcomes[name] = error.with_traceback(None)
            warn_caller([f"there are no results for {name}: {error}"])
    found = BoundSummary(outcomes)
    if top is not None:
        found._save_summary(top)
    return found


def _several_sets(X: Any, y: Any) -> dict[str, tuple[Any, Any]] | None:
    """The X and y of each data set by its name, or None if X is one data set."""

    def is_file(value: object) -> bool:
        return isinstance(value, str | os.PathLike)

    def is_pair(value: object) -> bool:
        return isinstance(value, tuple) and len(value) == 2 and not np.isscalar(value[0])

    if isinstance(X, list | tuple) and X and all(map(is_file, X)) and (y is None or np.isscalar(y)):
        return {name: (file, y) for name, file in zip(data_names(X), X, strict=True)}
    if isinstance(X, Mapping) and X and all(is_file(x) or is_pair(x) for x in X.values()):
        return {str(name): x if is_pair(x) else (x, y) for name, x in X.items()}
    return None


def _read(
    name: str, X: Any, y: Any, *, positive: Any, negative: Any, reading: ReadKeywords
) -> tuple[Subject, Sequence[str]]:
    """One data set, and the warnings about how it was read."""
    if isinstance(X, str) and is_built_in(X):
        if reading or not (y is None and positive is None and negative is None):
            raise InputError(
                f"{X} is built in and has its own two classes, so it takes no labels and no "
                f"options for reading; for a file, write ./{X}"
            )
        return replace(Subject.built_in(X), name=name), ()
    table = as_table(X, y, **reading)
    return Subject.of(name, table.two_classes(positive, negative)), table.warnings


def _compare_and_save(
    subject: Subject,
    settings: ComparisonSettings,
    budget: Budget,
    out: PathLike | None,
    inputs: Sequence[object],
) -> BoundComparison:
    with enforced(budget):
        settings.question_for(subject)  # refuses bad settings before the folder is made
        if out is not None:
            COMPARISON_OUTPUTS.reserve(out, inputs)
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
    budget = as_budget(time_limit)
    with enforced(budget):
        table = as_table(X, y, **reading)
        warn_caller(table.warnings)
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
    max_neurons = _MAX_LEAN_NEURONS if lean else _MAX_PRINTED_NEURONS
    if not cover and data.count > max_neurons:
        raise InputError(
            f"the layer would have {data.count:,} neurons, above {max_neurons:,}",
            remedies=["use fewer rows", Option("cover", True)],
        )
    with as_input_errors():
        layer = build_layer(data, gamma, cover=cover, most=max_neurons)
    budget.check("Algorithm 2")
    readout = build_readout(data, layer, lean=lean)
    network, hyperplane = as_network(layer), Hyperplane(readout.coefficients, Fraction(0))
    certificate = certify(TwoClassClaim(hyperplane), question, [network])
    return Construction(question, data, layer, readout, lean, network, hyperplane, certificate)
