"""A forward pass in doubles with a proved error bound, which clears rows far from a hyperplane.

A row is cleared if the bound proves it to be on its side. The other rows are computed exactly, so
this pass never refutes a claim. docs/proofs/networks.md proves the bounds. An overflow makes a
bound infinite or NaN, and then the row is not cleared.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from separability.checker.maps.network import Layer
from separability.checker.readers import Row
from separability.evidence.network import Number

_ROUNDING = 2.0**-53
_SLACK = 1.001
"""This factor covers the rounding in computing a bound itself."""
_TINY = 1e-100
"""Every length counts as at least this, so that the bounds exceed all that can underflow."""
_BLOCK_ENTRIES = 1 << 20
_MAX_KEPT_ENTRIES = 1 << 26
_MAX_SQUARINGS = 4


class Enclosures(NamedTuple):
    """Rows of doubles, each within the Euclidean distance `errors[i]` of the true row."""

    values: Any
    errors: Any
    zeros: Any = None
    """After an activation, a mask of the entries that are 0 both in doubles and in truth."""


def _nearest(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def _doubles(numbers: Any) -> Any:
    try:
        return np.array(numbers, float)
    except OverflowError:
        return np.full(np.shape(numbers), math.inf)


def _length(values: Any, axis: int | None = None) -> Any:
    """An upper bound on the Euclidean length of all the values, or of each row for axis 1."""
    return _SLACK * np.sqrt(np.square(values).sum(axis)) + _TINY


def spectral_bound(matrix: Any, squarings: int) -> float:
    """An upper bound on the spectral norm. Each squaring of the matrix brings it nearer."""
    length = float(_length(matrix))
    if not squarings:
        return length
    gram = matrix.T @ matrix if len(matrix) > matrix.shape[1] else matrix @ matrix.T
    rounding = 2 * (max(matrix.shape) + 3) * _ROUNDING * length * length
    return min(length, _SLACK * math.sqrt(spectral_bound(gram, squarings - 1) + rounding))


class RoundedAffine:
    """The map `x -> W x + b`, with its numbers rounded to doubles."""

    def __init__(self, weights: Any, biases: Any, squarings: int = 0) -> None:
        self._weights, self._biases = _doubles(weights), _doubles(biases)
        self.length = _length(self._weights)
        self._norm = spectral_bound(self._weights, squarings)

    def __call__(self, inputs: Enclosures) -> Enclosures:
        length, norm = self.length, self._norm
        if len(self._weights) == 1 and inputs.zeros is not None:
            # A separator can have huge weights on neurons that are off in nearly all rows.
            length = norm = _SLACK * np.sqrt(~inputs.zeros @ np.square(self._weights[0])) + _TINY
        reach = length * _length(inputs.values, 1) + _length(self._biases)
        fresh = (self._weights.shape[1] + 3) * _ROUNDING * (2 * reach)
        errors = _SLACK * norm * inputs.errors + fresh
        return Enclosures(inputs.values @ self._weights.T + self._biases, errors)


def _activated(layer: Layer, sums: Enclosures) -> Enclosures:
    """The layer's outputs. The errors of the sums already allow for the rounding of a slope."""
    above, positive = _nearest(layer.scale), sums.values > 0
    zeros = (sums.values < -sums.errors[:, None]) & (layer.slope_below == 0)
    if layer.activation == "step":
        doubtful = np.count_nonzero(~(np.abs(sums.values) > sums.errors[:, None]), axis=1)
        errors = np.sqrt(doubtful) + _ROUNDING * math.sqrt(positive.shape[1])
        return Enclosures(positive * above, _SLACK * (above + _TINY) * errors, zeros)
    below = _nearest(layer.scale * layer.slope_below)
    gain = _SLACK * (max(above, abs(below)) + _TINY)
    return Enclosures(sums.values * np.where(positive, above, below), gain * sums.errors, zeros)


class Screen:
    """Enclosures of a rational network's features. With `keep`, each row's is computed once."""

    def __init__(self, layers: Sequence[Layer], keep: bool) -> None:
        # Errors are multiplied by a norm in each layer, so deeper networks need tighter norms.
        squarings = min(len(layers) // 2, _MAX_SQUARINGS) if len(layers) > 3 else 0
        with np.errstate(all="ignore"):
            self._maps = [RoundedAffine(x.weights, x.biases, squarings) for x in layers]
        self._layers, self._columns = layers, layers[0].inputs
        widest = max(self._columns, *(layer.width for layer in layers))
        self._block_rows = _BLOCK_ENTRIES // widest + 1
        self._room = _MAX_KEPT_ENTRIES // layers[-1].width if keep else 0
        self._known: dict[int, tuple[Any, ...]] = {}

    def enclose(self, rows: Sequence[Row]) -> Enclosures:
        """The features of these rows."""
        if all(row.number in self._known for row in rows):
            kept = zip(*(self._known[row.number] for row in rows), strict=True)
            return Enclosures(*map(np.array, kept))
        values = np.zeros((len(rows), self._columns))
        for entries, row in zip(values, rows, strict=True):
            places = slice(None) if row.indices is None else list(row.indices)
            try:
                entries[places] = [top / row.denominator for top in row.numerators]
            except OverflowError:
                entries[places] = math.inf
        found = Enclosures(values, _ROUNDING * _length(values, 1))
        for affine, layer in zip(self._maps, self._layers, strict=True):
            found = _activated(layer, affine(found))
        if len(self._known) < self._room:
            self._known.update(zip((x.number for x in rows), zip(*found, strict=True), strict=True))
        return found

    def test(
        self, plane: Sequence[int], margin: Fraction, rows: Iterator[tuple[int, Row]]
    ) -> Iterator[tuple[int, Row, bool]]:
        """Each row after its class, and whether it is proved to be over `margin` on its side.

        `plane` is the normal and then the offset, and class 1 belongs on its positive side.
        """
        unit = 1 << max(map(int.bit_length, plane))
        *normal, offset = (entry / unit for entry in plane)
        while block := list(islice(rows, self._block_rows)):
            codes, chosen = zip(*block, strict=True)
            with np.errstate(all="ignore"):
                height = RoundedAffine([normal], [offset])
                values, errors, _ = height(self.enclose(chosen))
                needed = _SLACK * (errors + (_nearest(margin) + _TINY) * height.length)
                cleared = np.where(codes, values[:, 0], -values[:, 0]) > needed
            yield from zip(codes, chosen, cleared.tolist(), strict=True)
