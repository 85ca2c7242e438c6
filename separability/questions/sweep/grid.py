"""Grids of networks, and their parameters.

A grid is divided into curves. A curve is a set of networks that differ only in their width.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.options import AXES, OPTIONS
from separability.questions.folder import Row
from separability.support.exponents import with_exponents
from separability.support.options import OptionSpec
from separability.support.validation import require_memory

_BYTES_PER_POINT = 2000
_HOW_TO_SHRINK = "give fewer values, or a range with a step, such as 10:1000:10"

PARAMETERS = ("data", *AXES)
"""The keys of a grid, and the columns that name a grid point."""
_CROSSED = [name for name in AXES if name not in ("width", "layers")]


@dataclass(frozen=True)
class Curve:
    """Networks on one data set at ascending `widths`, or one network with these `layers`."""

    data: str
    depth: int
    widths: tuple[int, ...]
    layers: tuple[int, ...] | None
    distribution: NetworkDistribution

    def shape(self, width: int) -> tuple[int, ...]:
        """The width of each layer at this point of the curve."""
        return self.layers or (width,) * self.depth

    def stored(self, digest: str) -> str:
        """The text whose hash identifies the curve in a results folder. It must never change."""
        settings = ", ".join(f"{k}={v!r}" for k, v in self.distribution.stored().items())
        shape = f"depth={self.depth}, widths={self.widths}, layers={self.layers}"
        return f"Curve(data={digest!r}, {shape}, law=Law({settings}))"

    def parameters(self, width: int) -> dict[str, Any]:
        """The values of `PARAMETERS`. With `layers`, the width is that of the last."""
        own = {"data": self.data, "depth": self.depth, "width": width}
        own["layers"] = " ".join(map(str, self.layers)) if self.layers else None
        return own | {name: getattr(self.distribution, name) for name in PARAMETERS[len(own) :]}


def values(name: str, given: Any, option: OptionSpec | None = None) -> list[Any]:
    """The values of a setting: one, a list, or text with commas and ranges `FIRST:LAST[:STEP]`.

    >>> values("width", "1:3,10:30:10"), values("leak", ["0:0.3:0.1", 0.9])
    ([1, 2, 3, 10, 20, 30], [0.0, 0.1, 0.2, 0.3, 0.9])
    """
    option = option or OPTIONS[name]
    if isinstance(given, range):
        _require_room(name, (given.stop - given.start) // given.step)
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    found: list[Any] = []
    for item in given if isinstance(given, list | tuple | range) else [given]:
        for part in item.split(",") if isinstance(item, str) else [item]:
            found += _parse(name, part.strip(), option.kind) if isinstance(part, str) else [part]
    if not found:
        raise InputError(f"{name} is empty; give at least one value")
    return [option.check(name, value) for value in found]


def _parse(name: str, text: str, kind: type) -> list[Any]:
    """The values in the text between two commas: one value, or a range of numbers."""
    if kind in (str, bool):
        return [{"true": True, "false": False}.get(text, text)]
    number = float if kind is float else int
    try:
        # In decimals, so that 0:0.3:0.1 ends at exactly 0.3.
        ends = [Decimal(repr(number(part))) for part in text.split(":", 2)]
    except ValueError:
        ends = []
    if not ends or not all(end.is_finite() for end in ends):
        wanted = "whole numbers, as in 10,20,40 or 1:100 or 10:50:5"
        if number is float:
            wanted = "finite numbers, as in 0.5,0.9 or 0.1:0.9:0.2"
        raise InputError(f"{name} is {text!r:.40}; give {wanted}")
    if len(ends) == 1:
        return [number(ends[0])]
    first, last, step = (*ends, Decimal(1))[:3]
    if last < first or step <= 0:
        raise InputError(
            f"the {name} range {text} is empty; give FIRST:LAST or FIRST:LAST:STEP, ascending"
        )
    count = int((last - first) / step) + 1
    _require_room(name, count)
    return [number(first + k * step) for k in range(count)]


def _require_room(name: str, count: int) -> None:
    require_memory(count * _BYTES_PER_POINT, f"the {name} range", _HOW_TO_SHRINK)


def check_grid(grid: Mapping[str, Any]) -> None:
    """Refuse a grid whose settings are invalid or contradict each other."""
    for name, given in grid.items():
        if name != "data":
            values(name, given)
    if "layers" in grid and ("width" in grid or "depth" in grid):
        raise InputError("layers fixes the width and the depth; give layers, or width and depth")
    if "layers" not in grid and "width" not in grid:
        raise InputError("no width was given; give width, such as 1:100 or 10,20,40, or layers")
    leaky = "leaky" in values("activation", grid.get("activation", "relu"))
    if "leak" in grid and not leaky:
        raise InputError("leak is given, but no activation is leaky; add leaky, or leave leak out")


def curves(grids: Sequence[Mapping[str, Any]], radii: Mapping[str, float]) -> list[Curve]:
    """The curves of the union of the grids, in the order in which they first appear.

    `radii` has the radius of each data set, which is the default for the largest bias.
    """
    merged: dict[tuple[str, int, tuple[int, ...] | None, NetworkDistribution], set[int]] = {}
    for grid in grids:
        for curve in _curves_of_grid(grid, radii):
            key = curve.data, curve.depth, curve.layers, curve.distribution
            merged.setdefault(key, set()).update(curve.widths)
    return [
        Curve(data, depth, tuple(sorted(widths)), layers, distribution)
        for (data, depth, layers, distribution), widths in merged.items()
    ]


def _curves_of_grid(grid: Mapping[str, Any], radii: Mapping[str, float]) -> Iterator[Curve]:
    axes = {"data": grid["data"]} | {
        name: values(name, grid[name]) if name in grid else [None] for name in _CROSSED
    }
    layers = tuple(values("layers", grid["layers"])) if "layers" in grid else None
    widths = layers[-1:] if layers else tuple(values("width", grid["width"]))
    size = len(widths) * math.prod(map(len, axes.values())) * _BYTES_PER_POINT
    require_memory(size, "the grid", _HOW_TO_SHRINK)
    for combination in product(*axes.values()):
        point: dict[str, Any] = dict(zip(axes, combination, strict=True))
        data, depth = point.pop("data"), point.pop("depth") or 1
        if point["activation"] != "leaky":
            point["leak"] = 0.0
        distribution = NetworkDistribution.for_data(radii[data], **point)
        yield Curve(data, len(layers) if layers else depth, widths, layers, distribution)


def matching(rows: Sequence[Row], **settings: Any) -> list[Row]:
    """The summary rows that have these values of their parameters."""
    return [row for row in rows if all(row[key] == value for key, value in settings.items())]


def distinct_values(rows: Sequence[Row], name: str) -> int:
    """The most values that a parameter takes among summary rows that share its default.

    The default of the largest bias depends on the data, and that of the gain on the activation too.
    """
    found: dict[tuple[str, str | None], set[Any]] = {}
    for row in rows:
        activation = row["activation"] if name == "gain" else None
        found.setdefault((row["data"], activation), set()).add(row.get(name))
    return max(map(len, found.values()))


def swept_parameters(rows: Sequence[Row]) -> list[str]:
    """The parameters that differ between summary rows, other than by following their defaults."""
    differing = [name for name in PARAMETERS if len({row.get(name) for row in rows}) > 1]
    return [
        name
        for name in differing
        if name not in ("max_bias", "gain") or distinct_values(rows, name) > 1
    ]


def varying_parameters(rows: Sequence[Row]) -> list[str]:
    """The columns that tell summary rows apart. For a single row, the column with its width."""
    return swept_parameters(rows) or ["layers" if rows[0]["layers"] else "width"]


def point_label(row: Row, names: Sequence[str]) -> str:
    """These parameters of a row in words, such as "rings, depth 2, untied"."""
    return ", ".join(filter(None, (_phrase(name, row) for name in names)))


def _phrase(name: str, row: Row) -> str:
    """A parameter's part of a label. It is empty if the parameter has no effect."""
    value = row[name]
    if value is None or (name == "leak" and row["activation"] != "leaky"):
        return ""
    if isinstance(value, bool):
        return name if value else f"un{name}"
    if name in ("data", "activation"):
        return str(value)
    word = "λ" if name == "max_bias" else name.replace("_", " ")
    return f"{word} {with_exponents(str(value).removesuffix('.0'))}"
