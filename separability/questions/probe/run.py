"""The public function `probe`, and the reading of its layers."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from separability.errors import InputError, Option, option_name
from separability.features.networks.distribution import data_radius
from separability.features.networks.points import layer_weights
from separability.points.enclosures import NoExactRows
from separability.questions.geometry import Gap, class_gap
from separability.questions.inputs import ReadKeywords, as_table, read_options, with_read_options
from separability.questions.probe.layer import ProbedLayer
from separability.questions.probe.measure import Findings, Measurement, ProbeSettings, measure
from separability.questions.probe.report import IdenticalRowsWarning, identical_rows_sentence
from separability.questions.probe.result import OUTPUTS, Probe
from separability.questions.probe.stacked import stacked_array, too_many_axes, unstack
from separability.questions.split_options import Splitting
from separability.questions.splits import DEFAULT_FOLDS
from separability.questions.synthetic import is_built_in
from separability.questions.verify.question import NetworkLike, check_features, network_for
from separability.questions.verify.report import places
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.files import PathLike
from separability.support.text import quoted, quoted_list
from separability.support.validation import require_memory
from separability.tables.file_source import array_shapes
from separability.tables.first_line import may_be_pandas_header
from separability.tables.formats.arrays import feature_arrays
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.table import Table

LayerInput = tuple[str, Any, ReadOptions]
"""A layer's name and data, and how to read it."""

_BYTES_PER_ENTRY = 40
"""A layer is held in doubles several times over while it is measured."""


@with_read_options
def probe(
    layers: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    network: NetworkLike = None,
    groups: Any = None,
    folds: Any = DEFAULT_FOLDS,
    controls: int = 20,
    projections: int = 11,
    seed: int = 0,
    out: PathLike | None = None,
    time_limit: TimeLimit = None,
    **reading: Unpack[ReadKeywords],
) -> Probe:
    """How separable is each layer of a model, beside the other layers and beside chance?

    `layers` is a dict of arrays, tensors or files by name, a list of them, an archive with an array
    for each layer, or one array of shape (layers, rows, columns). All have the same rows. `y`,
    `positive`, `negative` and the keywords for reading are as in `verify`. The result is a
    DataFrame with a row for each layer.

    - `network`: probe the exact features of each layer of this network; `layers` is then its input.
    - `groups`: the group of each row, such as its prompt: an array, a column or a file. A group is
      shuffled as one, and held out as one. Equal rows are always one group.
    - `folds`: the number of folds for held-out accuracy, or the fold of each row, given as `groups`
      is. Rows of the fold -1 are never held out.
    - `controls`: how many shuffles of the labels to decide.
    - `projections`: how many random projections to sample for the critical dimension, which is
      the least dimension in which a projection stays separable. 0 leaves it out.
    - `seed`: fixes the shuffles, the projections and the folds.
    - `out`: a folder for the table, the figure and a page, as `save` writes them.
    - `time_limit`: what is not finished after this many seconds is left empty, and the column
      `limit` says so.

    >>> square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> lifted = np.column_stack([square, square.prod(axis=1)])
    >>> table = probe({"input": square, "lifted": lifted}, [0, 1, 1, 0], projections=0)
    >>> table[["layer", "verdict", "controls_separable", "cover_chance"]]
        layer      verdict  controls_separable  cover_chance
    0   input  inseparable                  13         0.875
    1  lifted    separable                  20         1.000
    """
    budget, settings = as_budget(time_limit), ProbeSettings(controls, projections, seed)
    options, splitting = read_options(DEFAULTS, dict(reading)), Splitting(groups, folds)
    check_features(network, {}, None)
    sources = list(_sources(layers, options, whole_files=network is not None))
    if not sources:
        raise InputError("there are no layers; give an array or a file for each")
    if network is not None and len(sources) > 1:
        raise InputError(
            f"{option_name('network')} takes one input, and there are {len(sources)}; give one"
        )
    sources = [(name, X, splitting.reading(X, each)) for name, X, each in sources]
    _, first, first_options = sources[0]
    parts = sources
    is_alone = len(sources) == 1 and network is None and (first is layers or _is_path(first))
    if is_alone and (stack := stacked_array(first, first_options.sheet)) is not None:
        _require_labels(first, first_options, y)
        slices, doubts = unstack(stack, first, y, first_options)
        parts = [(f"layer {place}", X, first_options) for place, X in enumerate(slices)]
        warn_caller(doubts)
    probed = [_read(*part, y, positive, negative) for part in parts]
    _require_same_rows(probed)
    row_groups, row_folds, of_split = splitting.read(first, probed[0].table)
    settings = replace(settings, groups=row_groups, folds=row_folds)
    warn_caller(dict.fromkeys(text for layer in probed for text in layer.table.warnings))
    if network is None and not options.sheet:
        warn_caller(_unused_array_warnings(sources, probed, [groups, folds]))
    chosen, of_network = network_for(probed[0].points, network, {})
    warn_caller(of_network.warnings)
    if chosen:
        weights = tuple(layer_weights(chosen))
        _require_memory_for(probed[0], sum(chosen.widths) * len(weights))
        probed = [
            replace(probed[0], name=f"layer {depth}", network=weights[:depth])
            for depth in range(1, len(weights) + 1)
        ]
    for layer in probed:
        _require_memory_for(layer, layer.points.shape[1])
    if out is not None:
        inputs: list[Any] = [*(X for _, X, _ in sources), options.labels, network, groups, folds]
        OUTPUTS.reserve(out, inputs)
    measurements = measure(probed, settings, budget)
    warn_caller(doubts := [*of_split.warnings, *_layer_warnings(measurements)])
    findings = _findings(measurements, settings.seed, positive)
    # Only the page states the gap, so little time goes to it unless a page was asked for.
    geometry = [_radius_and_gap(layer, quick=out is None) for layer in probed if budget.remaining]
    notes = [*_label_notes(probed[0].table), *of_split.notes, *of_network.notes]
    described = chosen.describe() if chosen else None
    findings = replace(findings, geometry=geometry, warnings=doubts, network=described, notes=notes)
    if sentence := identical_rows_sentence(findings):
        warnings.warn(sentence, IdenticalRowsWarning, stacklevel=2)
    result = Probe._of(findings)
    if out is not None:
        result.save(out)
    return result


def _label_notes(table: Table) -> list[str]:
    """A note if the file of labels begins with a 0, which could also be the header of pandas."""
    file = table.source.label_source if table.source else None
    if file is None or not may_be_pandas_header(file):
        return []
    return ["the labels begin with 0, read as a value and not as a header"]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _stem(X: PathLike) -> str:
    """A file's name without its ending, or the whole name of a built-in data set."""
    return X if isinstance(X, str) and is_built_in(X) else Path(X).stem


def _sources(layers: Any, options: ReadOptions, whole_files: bool) -> Iterator[LayerInput]:
    """The name, data and reading options of each layer in what the caller passed.

    A file of several arrays gives a layer for each, unless `whole_files` is set or one array is
    chosen.
    """
    if isinstance(layers, Mapping):
        yield from ((str(name), X, options) for name, X in layers.items())
        return
    is_list = isinstance(layers, list | tuple) and all(
        _is_path(X) or len(getattr(X, "shape", ())) > 1 for X in layers
    )
    given = list(layers) if is_list else [layers]
    stems = [_stem(X) for X in given if _is_path(X)]
    for place, X in enumerate(given):
        if not _is_path(X):
            yield f"layer {place}", X, options
            continue
        name = _stem(X) if len(set(stems)) == len(stems) else os.fspath(X)
        arrays = [] if whole_files or options.sheet else feature_arrays(array_shapes(X))
        if not (arrays := [array for array in arrays if array != options.label]):
            yield name, X, options
        prefix = f"{name}/" if len(given) > 1 else ""
        yield from ((prefix + array, X, replace(options, sheet=array)) for array in arrays)


def _read(
    name: str, X: Any, options: ReadOptions, y: Any, positive: Any, negative: Any
) -> ProbedLayer:
    """Read one layer. An error gets the layer's name in front of its message."""
    try:
        _require_labels(X, options, y)
        if (values := stacked_array(X, options.sheet)) is not None:
            raise too_many_axes(values.shape)
        table = as_table(X, y, options)
        if positive is None and negative is None:
            return ProbedLayer(name, table, table.codes.astype(np.intp))
        split = table.two_classes(positive, negative)
    except InputError as error:
        problem = f"layer {quoted(name)}: {error.problem}"
        raise InputError(problem, remedies=error.remedies) from None
    return ProbedLayer(name, split.table, (split.signs > 0).astype(np.intp))


def _layer_warnings(measurements: list[Measurement]) -> Iterator[str]:
    """Each warning once, with the layers that it is about unless it is about all."""
    for text in dict.fromkeys(text for each in measurements for text in each.warnings):
        names = [each.layer.name for each in measurements if text in each.warnings]
        yield text if len(names) == len(measurements) else f"in {quoted_list(names)}, {text}"


def _unused_array_warnings(
    sources: list[LayerInput], layers: list[ProbedLayer], named: list[Any]
) -> Iterator[str]:
    """A warning for each archive with arrays that were neither a layer, the labels nor `named`."""
    used = {name for layer in layers for name in (layer.table.record.sheet, layer.table.label)}
    used |= {name for name in named if isinstance(name, str)}
    for path in dict.fromkeys(X for _, X, options in sources if options.sheet):
        if names := [name for name in array_shapes(path) if name not in used]:
            yield (
                f"{os.fspath(path)}: left out {quoted_list(names)}; a layer has two or more "
                "columns, and is not named like labels. If an array holds the rows' groups, name "
                f"it with {Option('groups')}"
            )


def _require_labels(X: Any, options: ReadOptions, y: Any) -> None:
    """Refuse a file of bare arrays without labels.

    Otherwise a neuron that takes few values might be guessed to be the label column.
    """
    if not _is_path(X) or any(given is not None for given in (y, options.label, options.labels)):
        return
    shapes = array_shapes(X)
    others = [shapes[name] for name in shapes.keys() - feature_arrays(shapes)]
    if Path(X).suffix == ".npy" or (shapes and not any(others)):
        raise InputError(f"{os.fspath(X)} holds no labels; name their file with {Option('labels')}")


def _require_same_rows(layers: list[ProbedLayer]) -> None:
    """Refuse layers that differ in their rows or labels."""
    first = layers[0]
    for layer in layers[1:]:
        both = f"the layers {quoted(first.name)} and {quoted(layer.name)}"
        if len(layer.codes) != len(first.codes):
            raise InputError(
                f"{both} have {len(first.codes):,} and {len(layer.codes):,} rows; give every "
                "layer the same rows"
            )
        rows = [each.table.source_rows(range(len(each.codes))) for each in (first, layer)]
        if rows[0] != rows[1]:
            raise InputError(f"{both} leave out different rows; remove those from every layer")
        if len(differ := np.flatnonzero(layer.codes != first.codes)):
            raise InputError(
                f"{both} have different labels at {places(layer.table, differ[:1].tolist())}; "
                "give every layer the same rows, in the same order"
            )


def _require_memory_for(layer: ProbedLayer, columns: int) -> None:
    size = _BYTES_PER_ENTRY * len(layer.codes) * columns
    require_memory(size, f"the layer {quoted(layer.name)}", "use fewer rows, or pool its columns")


def _radius_and_gap(layer: ProbedLayer, quick: bool) -> tuple[float | None, Gap | None]:
    try:
        return data_radius(layer.points), class_gap(layer.points, layer.codes, quick)
    except (InputError, NoExactRows):  # the values lie outside the range of doubles
        return None, None


def _findings(measurements: list[Measurement], seed: int, positive: Any) -> Findings:
    """Collect the measurements, with identical rows numbered as in the user's data."""
    identical_rows = {}
    for each in measurements:
        if each.identical:
            table = each.layer.table
            identical_rows[each.layer.name] = [table.source_rows(rows) for rows in each.identical]
            first_group = places(table, each.identical[0])
            each.row.note = f"{first_group} are identical but have different labels"
    table = measurements[0].layer.table
    return Findings(
        rows=[each.row for each in measurements],
        chances=[each.chance for each in measurements],
        baselines=[each.baseline for each in measurements],
        identical_rows=identical_rows,
        classes=[str(table.classes[code]) for code in np.unique(table.codes)],
        positive=None if positive is None else str(positive),
        seed=seed,
    )
