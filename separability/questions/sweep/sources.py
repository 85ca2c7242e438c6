"""The data of a sweep: a built-in data set, a file, or arrays."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.features.networks.distribution import data_radius
from separability.features.networks.standardize import STANDARDIZED, StandardizedPoints
from separability.points import ArrayPoints, Indices, Points, dense
from separability.questions.sweep.spec import ARRAYS, Spec
from separability.questions.synthetic import built_in, is_built_in
from separability.tables.options import FLAGS

if TYPE_CHECKING:
    from separability.questions.split_options import Splitting
    from separability.questions.splits import Split
    from separability.tables.options import ReadOptions
    from separability.tables.table import Table

_MAX_DENSE_ENTRIES = 20_000_000

Arrays = Callable[["ReadOptions"], "Table"]
"""Reads the data that was passed in memory."""


@dataclass(frozen=True, eq=False)
class SweepData:
    """One data set of a sweep."""

    name: str
    points: Points
    labels: NDArray[Any]
    """+1 and -1 for two classes. More classes are numbered from 0."""
    radius: float
    """The largest norm of a point, which is the default for the largest bias."""
    digest: str
    """A hash that changes with the data and with how it was read."""
    classes: int = 2
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    kept: Indices | None = None
    """The row of the input behind each point; None if no row was left out."""
    left_out: int = 0
    """How many rows of the input take no part."""
    split: "Split | None" = None
    """The folds in which rows are held out, if that metric is measured."""

    @property
    def given_rows(self) -> int:
        """The number of rows in the input."""
        return len(self.labels) + self.left_out

    @property
    def split_digest(self) -> str | None:
        """A hash of the groups and the folds, if there are any."""
        if self.split is None:
            return None
        numbers = np.array([self.split.groups, self.split.folds], "<i8")
        return hashlib.sha256(numbers.tobytes()).hexdigest()

    def standardized(self) -> Self:
        """A copy of this data set whose columns have mean 0 and deviation 1."""
        points, notes = StandardizedPoints(self.points), (*self.notes, STANDARDIZED)
        digest = hashlib.sha256(f"{self.digest} standardized".encode()).hexdigest()
        return replace(self, points=points, radius=data_radius(points), digest=digest, notes=notes)


def class_codes(labels: NDArray[Any]) -> Indices:
    """Signs or class numbers, as class numbers from 0."""
    return np.maximum(labels, 0).astype(np.intp)


def load_source(
    name: str, spec: Spec, arrays: Arrays | None = None, splitting: "Splitting | None" = None
) -> SweepData:
    """Load the built-in data set or the file of this name. The name `ARRAYS` loads `arrays`.

    With `splitting`, the rows are also dealt to folds, which all trials then share.
    """
    source, table = _load(name, spec, arrays)
    if splitting is not None:
        from separability.questions.splits import make_split
        from separability.tables.pipeline import from_arrays

        if table is None:
            table = from_arrays(source.points.floats(slice(None)), source.labels)
        groups, folds, remarks = splitting.read(_file(name), table)
        split = make_split(source.points, class_codes(source.labels), groups, folds, spec.seed)
        warnings = [*source.warnings, *remarks.warnings, *split.warnings]
        if groups is None:
            warnings += _repeat_warnings(source, split)
        notes = (*source.notes, *remarks.notes)
        source = replace(source, split=split, notes=notes, warnings=tuple(warnings))
    return source.standardized() if spec.standardize else source


def _repeat_warnings(source: SweepData, split: "Split") -> list[str]:
    """A warning if the distinct rows seem to come in groups. Large sparse data is not examined."""
    from separability.questions.repeats import repeat_warnings

    points, distinct = source.points, split.first_rows
    if points.sparse and len(distinct) * points.shape[1] > _MAX_DENSE_ENTRIES:
        return []
    with np.errstate(all="ignore"):
        return repeat_warnings(dense(points.floats(distinct)), class_codes(source.labels)[distinct])


def _file(name: str) -> str | None:
    return None if name == ARRAYS or is_built_in(name) else name


def _load(name: str, spec: Spec, arrays: Arrays | None) -> "tuple[SweepData, Table | None]":
    """The data, and the table that it was read as unless it is built in."""
    labels: NDArray[Any]
    if is_built_in(name):
        values, labels = built_in(name)
        points = ArrayPoints(values)
        digest = hashlib.sha256(values.astype("<f8").tobytes() + labels.tobytes()).hexdigest()
        return SweepData(name, points, labels, data_radius(points), digest), None
    table, reading = read_table(name, spec, arrays), spec.reading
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
    source = SweepData(
        Path(name).name, table.points, labels, radius, digest, classes, table.notes, table.warnings
    )
    left_out = table.source.count - len(labels) if table.source else 0
    return replace(source, kept=table.kept, left_out=left_out), table


def read_table(name: str, spec: Spec, arrays: Arrays | None = None) -> "Table":
    """Read the file of this name, or the arrays, with a spec's reading options.

    A column that holds the groups or the folds is no feature.
    """
    from separability.questions.split_options import Splitting
    from separability.tables.options import ReadOptions
    from separability.tables.pipeline import read_file  # slow, and not needed in workers

    options = ReadOptions(**{key: value for key, value in spec.reading.items() if key in FLAGS})
    named = (None if value == ARRAYS else value for value in (spec.groups, spec.folds))
    options = Splitting(*named).reading(_file(name), options)
    if name != ARRAYS:
        return read_file(name, options)
    if arrays is None:
        raise InputError("this spec was made from arrays in Python; name a data file to use")
    return arrays(options)
