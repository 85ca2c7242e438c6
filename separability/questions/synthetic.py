"""Built-in data sets, named like `rings`, `rings:100` or `rings:2,rings=5,seed=3`.

Coordinates are multiples of 2^-20, so a text file can hold them exactly. Each generator returns the
points and their signs.
"""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.features.networks.streams import Purpose, on_grid, stream
from separability.points import Floats, Signs
from separability.points.base import as_signs
from separability.support.validation import require_choice, require_int, require_memory

Sample: TypeAlias = tuple[Floats, Signs]
_RADIUS = 360


def rings(dimension: int = 2, *, points: int = 300, rings: int = 3, seed: int = 0) -> Sample:
    """GS22's shells: uniform directions, and radii uniform on [100, 120], [200, 240], [300, 360].

    Labels alternate, and the innermost shell is positive. Shell k > 3 is [100 k, 100 k + 60].
    """
    require_int("rings", rings, 2)
    require_int("points", points, rings)
    draws = stream(seed, Purpose.DATA)
    shell = 1 + np.arange(points) * rings // points
    radii = 100 * shell + 20 * np.minimum(shell, 3) * draws.random_sample(points)
    directions = draws.randn(points, dimension)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return _sample(radii[:, None] * directions, shell % 2 == 1)


def spirals(*, points: int = 300, turns: int = 2, seed: int = 0) -> Sample:
    """Two interleaved arms in the plane, out to radius 360. Each is half as wide as the gaps."""
    draws = stream(seed, Purpose.DATA)
    positive = np.arange(points) < points // 2
    lane = _RADIUS / (2 * require_int("turns", turns) + 1)
    along = np.sqrt(draws.random_sample(points))  # the root spreads the points evenly by length
    radii = lane * (1 + 2 * turns * along - draws.random_sample(points) / 3)
    angles = 2 * math.pi * turns * along + math.pi * positive
    return _sample(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), positive)


def checkerboard(*, points: int = 300, cells: int = 4, seed: int = 0) -> Sample:
    """A board of `cells` by `cells` squares within radius 360, with a 10% border in each square."""
    require_int("cells", cells, 2)
    require_int("points", points, cells**2)
    corners = np.column_stack(np.divmod(np.arange(points) * cells**2 // points, cells))
    inside = 0.1 + 0.8 * stream(seed, Purpose.DATA).random_sample((points, 2))
    values = ((corners + inside) / cells - 0.5) * _RADIUS * math.sqrt(2)
    return _sample(values, corners.sum(axis=1) % 2 == 0)


def gaussian(dimension: int = 2, *, points: int = 300, seed: int = 0) -> Sample:
    """Standard normal points, of which a random half is positive."""
    draws = stream(seed, Purpose.DATA)
    return _sample(draws.randn(points, dimension), draws.permutation(points) % 2 == 0)


def moons(*, points: int = 300, noise: int = 20, seed: int = 0) -> Sample:
    """Two interlocking half circles of radius 1, around the origin, with normal noise.

    `noise` is its standard deviation, in hundredths.
    """
    draws = stream(seed, Purpose.DATA)
    positive = np.arange(points) < points // 2
    angles = math.pi * draws.random_sample(points)
    upper = np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    values = np.where(positive[:, None], upper, -upper)
    return _sample(values + noise / 100 * draws.randn(points, 2), positive)


def random_labels(count: int, classes: int, seed: int, trial: int) -> NDArray[Any]:
    """A class for each row, drawn uniformly and afresh in each trial. A class may stay empty.

    The labels are signs, or numbers from 0 if more than two classes were drawn.
    """
    draws = stream(seed, Purpose.LABELS, trial).random_sample(count)
    drawn = (draws * classes).astype(np.intp)
    codes = np.unique(drawn, return_inverse=True)[1] if classes > 2 else drawn
    return codes if codes.max() > 1 else as_signs(codes == 0)


GENERATORS: dict[str, Callable[..., Sample]] = {
    generator.__name__: generator for generator in (rings, spirals, checkerboard, moons, gaussian)
}


def is_built_in(name: str) -> bool:
    """Whether this names a built-in data set. Its settings, after the colon, may still be wrong."""
    return name.partition(":")[0] in GENERATORS


def built_in(name: str) -> Sample:
    """The points and signs of `NAME`, or of `NAME:DIMENSION,KEY=VALUE,...`.

    >>> built_in("rings:100,points=60")[0].shape
    (60, 100)
    """
    kind, colon, rest = name.partition(":")
    generator = GENERATORS[require_choice("the data set", kind, GENERATORS)]
    settings = {key: entry.default for key, entry in signature(generator).parameters.items()}
    for part in rest.split(",") if colon else ():
        key, _, text = part.strip().rpartition("=")
        key = key or "dimension"
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise InputError(f"in {name!r}, {key} is {text!r}; give a whole number")
        if key == "dimension" and key not in settings:
            if int(text) != 2:
                raise InputError(f"{kind} lies in the plane; leave out the dimension")
            continue
        require_choice(f"in {name!r}, the setting", key, settings)
        minimum = {"seed": 0, "noise": 0, "points": 2}.get(key, 1)
        settings[key] = require_int(f"in {name!r}, {key}", int(text), minimum)
    size = 32 * settings["points"] * (settings.get("dimension", 2) + 1)
    require_memory(size, name, "choose fewer points or dimensions")
    return generator(**settings)


def _sample(values: Floats, positive: np.ndarray) -> Sample:
    return on_grid(values, 20), as_signs(positive)
