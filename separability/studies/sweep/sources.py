"""The data of a sweep: a built-in data set, a file, or arrays."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.errors import InputError
from separability.features.networks.distribution import data_radius
from separability.points import ArrayPoints, Points, Signs
from separability.studies.sweep.spec import ARRAYS
from separability.studies.synthetic import built_in, is_built_in

if TYPE_CHECKING:
    from separability.tables import ReadOptions, Table, TwoClasses

Arrays = Callable[["ReadOptions"], "Table"]
"""Reads the data that was passed in memory."""


@dataclass(frozen=True, eq=False)
class SweepData:
    """Two classes of points. `digest` changes with the data and with how it was read."""

    name: str
    points: Points
    signs: Signs
    radius: float
    digest: str
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def load_source(name: str, reading: Mapping[str, Any], arrays: Arrays | None = None) -> SweepData:
    """A built-in data set, the file of this name, or for `ARRAYS` the given features and labels."""
    if is_built_in(name):
        values, signs = built_in(name)
        points = ArrayPoints(values)
        digest = hashlib.sha256(values.astype("<f8").tobytes() + signs.tobytes()).hexdigest()
        return SweepData(name, points, signs, data_radius(points), digest)
    problem = read_problem(name, reading, arrays)
    table = problem.table
    facts = [table.digest(), table.record.to_json(), problem.positive, problem.negative]
    return SweepData(
        Path(name).name,
        problem.points,
        problem.signs,
        data_radius(problem.points),
        hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest(),
        table.notes,
        table.warnings,
    )


def read_problem(
    name: str, reading: Mapping[str, Any], arrays: Arrays | None = None
) -> "TwoClasses":
    """The `TwoClasses` of a file or of arrays, read with a spec's settings."""
    from separability.tables import ReadOptions, read_file  # workers never need them

    settings = dict(reading)
    positive, negative = settings.pop("positive", None), settings.pop("negative", None)
    options = ReadOptions(**settings)
    if name != ARRAYS:
        return read_file(name, options).two_classes(positive, negative)
    if arrays is None:
        raise InputError("this spec was made from arrays in Python; name a data file to use")
    return arrays(options).two_classes(positive, negative)
