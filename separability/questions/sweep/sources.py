"""The data of a sweep: a built-in data set, a file, or arrays."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.features.networks.distribution import data_radius
from separability.points import ArrayPoints, Points
from separability.questions.sweep.spec import ARRAYS
from separability.questions.synthetic import built_in, is_built_in
from separability.support.text import counted
from separability.tables.options import FLAGS

if TYPE_CHECKING:
    from separability.tables.options import ReadOptions
    from separability.tables.table import Table

Arrays = Callable[["ReadOptions"], "Table"]
"""Reads the data that was passed in memory."""


@dataclass(frozen=True, eq=False)
class SweepData:
    """Labelled points. `digest` changes with the data and with how it was read."""

    name: str
    points: Points
    labels: NDArray[Any]
    """Signs for two classes; for more, their numbers from 0."""
    radius: float
    digest: str
    classes: int = 2
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def describe(self) -> str:
        """One line on the data."""
        rows, columns = self.points.shape
        facts = [f"{counted(rows, 'row')} x {counted(columns, 'column')}"]
        facts += [f"{self.classes:,} classes, all to be separated at once"] * (self.classes > 2)
        return f"{self.name}: {'; '.join([*facts, f'radius {self.radius:.6g}', *self.notes])}"


def load_source(name: str, reading: Mapping[str, Any], arrays: Arrays | None = None) -> SweepData:
    """A built-in data set, the file of this name, or for `ARRAYS` the given features and labels."""
    labels: NDArray[Any]
    if is_built_in(name):
        values, labels = built_in(name)
        points = ArrayPoints(values)
        digest = hashlib.sha256(values.astype("<f8").tobytes() + labels.tobytes()).hexdigest()
        return SweepData(name, points, labels, data_radius(points), digest)
    table = read_table(name, reading, arrays)
    positive, negative = reading.get("positive"), reading.get("negative")
    if len(table.classes) > 2 and positive is None and negative is None:
        labels, classes = table.codes.astype(np.intp), len(table.classes)
    else:
        split = table.two_classes(positive, negative)
        table, labels, classes = split.table, split.signs, 2
        positive, negative = split.positive, split.negative
    facts = [table.digest(), table.record.to_json(), positive, negative]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
    radius = data_radius(table.points)
    return SweepData(
        Path(name).name, table.points, labels, radius, digest, classes, table.notes, table.warnings
    )


def read_table(name: str, reading: Mapping[str, Any], arrays: Arrays | None = None) -> "Table":
    """A file or the arrays, read with a spec's settings."""
    from separability.tables.options import ReadOptions
    from separability.tables.pipeline import read_file  # workers never need them

    options = ReadOptions(**{key: value for key, value in reading.items() if key in FLAGS})
    if name != ARRAYS:
        return read_file(name, options)
    if arrays is None:
        raise InputError("this spec was made from arrays in Python; name a data file to use")
    return arrays(options)
