"""Layers that are stacked in one array of three axes."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.tables.cells.arrays import exact_array
from separability.tables.file_source import array_shapes, read_label_file, stored_array
from separability.tables.matrix_source import array_source
from separability.tables.memory_source import memory_labels
from separability.tables.options import ReadOptions
from separability.tables.pipeline import build_table, no_digest
from separability.tables.source import Source

POOLING = "pool the tokens first, as with a mean over their axis that leaves out the padding"


def too_many_axes(shape: tuple[int, ...]) -> InputError:
    """The refusal of a layer that has more than one vector for each row."""
    return InputError(
        f"the array has shape {shape}, and a layer needs one vector for each row; {POOLING}, and "
        "pool or flatten pixels"
    )


def stacked_array(X: Any, array: str | None) -> Any:
    """The values of X if it has more than two axes, and else None.

    X is data in memory or a file, and `array` names an array of an archive.
    """
    if not isinstance(X, str | os.PathLike):
        return exact_array(X, "the array") if len(getattr(X, "shape", ())) > 2 else None
    shape = array_shapes(X).get(array or "", ())
    stored = stored_array(X, array) if array is None or len(shape) > 2 else None
    return (
        stored.values() if stored and len(stored.shape) > 2 and not stored.dtype.hasobject else None
    )


def unstack(values: Any, X: Any, y: Any, options: ReadOptions) -> tuple[list[Any], list[str]]:
    """The layers in the `stacked_array` of X, and any warning about how they were told apart.

    The last axis holds the columns, and the axis with an entry for each label holds the rows. A
    file gives tables with their labels, and an array gives its slices.
    """
    if values.ndim > 3 or not values.size:
        raise too_many_axes(values.shape)
    is_file = isinstance(X, str | os.PathLike)
    if y is not None and is_file:
        options = replace(options, label=y)
    record = ReadSpec("npy", values.shape[-1], sheet=options.sheet or "")

    def labels_for(count: int) -> Source:
        if not is_file:
            return memory_labels(y)
        return read_label_file(Source(record, count), options.labels or X, options)[0]

    # Whether the first line of a file of labels is a header depends on the number of rows.
    labels = [labels_for(count) for count in values.shape[:2]]
    axis = _axis_of_rows(values.shape, [each.count for each in labels])
    layers: list[Any] = list(np.moveaxis(values, axis, 1))
    if is_file:
        sources = [
            replace(array_source(each, record), label_source=labels[axis]) for each in layers
        ]
        layers = [build_table(source, options, no_digest) for source in sources]
    doubt = (
        f"the array of shape {values.shape} was read as {len(layers):,} layers of "
        f"{values.shape[-1]:,} columns; if its middle axis counts tokens, {POOLING}"
    )
    return layers, [*labels[axis].warnings, *([doubt] if axis == 0 else [])]


def _axis_of_rows(shape: tuple[int, ...], labels: list[int]) -> int:
    """Which of the first two axes has as many entries as there are labels."""
    axes = [axis for axis in (0, 1) if shape[axis] == labels[axis]]
    if len(axes) == 1:
        return axes[0]
    problem = f"the array has shape {shape} and there are {labels[0]:,} labels"
    if axes:
        raise InputError(
            f"{problem}, so it is not clear which of the first two axes counts the layers; give "
            "each layer as an array of its own"
        )
    raise InputError(
        f"{problem}, but neither of the first two axes has that length; stack the layers as "
        f"(layers, rows, columns). If an axis counts tokens, {POOLING}, or give a row for each "
        "token and its prompt as the group"
    )
