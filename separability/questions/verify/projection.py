"""Two coordinates for each row of a figure, however large, small or close the numbers are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from separability.evidence.geometry import Hyperplane
from separability.evidence.numerals import decimal_text
from separability.points import Floats, Indices, Points, Signs, dense
from separability.solver.propose.newton import fit_classifier
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import exact_scores
from separability.support.budget import Budget

MAX_PLOTTED_ROWS = 3000
MAX_PROJECTED_COLUMNS = 1000
_POWER_ITERATIONS = 30


@dataclass(frozen=True)
class Axis:
    """The coordinate `(value - origin) / unit` of each row."""

    coordinates: Floats
    name: str
    origin: Fraction = Fraction(0)
    unit: Fraction = Fraction(1)

    @property
    def label(self) -> str:
        name = f"{self.name:.60}"
        if self.origin:
            name += f" {'-' if self.origin > 0 else '+'} {decimal_text(abs(self.origin), 25)}"
        return name if self.unit == 1 else f"{name}, in units of {decimal_text(self.unit, 1)}"


def chosen_rows(signs: Signs, witnesses: list[int]) -> Indices:
    """The rows to draw: the witnesses, and an evenly spaced sample of each class."""
    sides = (np.flatnonzero(signs == sign) for sign in (1, -1))
    samples = [side[:: math.ceil(2 * len(side) / MAX_PLOTTED_ROWS)] for side in sides]
    return np.unique(np.concatenate([*samples, np.array(witnesses, np.intp)]))


def exact_axis(values: Sequence[Fraction], name: str, shift: bool = True) -> Axis:
    """An axis for exact values, which are shifted and scaled first if doubles would blur them."""
    low, high = min(values), max(values)
    origin = low if shift and abs(low) > 10**6 * (high - low) > 0 else Fraction(0)
    extent = max(abs(low - origin), abs(high - origin)) or Fraction(1)
    decades = math.floor(math.log10(extent.numerator) - math.log10(extent.denominator))
    unit = Fraction(10) ** (decades if abs(decades) > 4 else 0)
    return Axis(np.array([(value - origin) / unit for value in values], float), name, origin, unit)


def column_axes(points: Points, rows: Indices, names: Sequence[str]) -> list[Axis]:
    """An axis for each column of these rows."""
    columns = zip(*points.exact(rows).fractions(), strict=True)
    return [exact_axis(column, name) for column, name in zip(columns, names, strict=True)]


def distance_axis(points: Points, signs: Signs, hyperplane: Hyperplane, rows: Indices) -> Axis:
    """The signed distance from the hyperplane. Exact scores keep every row on its own side."""
    plane = Plane.from_exact(hyperplane)
    integers, common = plane.ratio
    length = decimal_root(Fraction(integers[:-1].dot(integers[:-1]), common**2), 12, upward=False)
    distances = [
        Fraction(int(sign) * top, bottom) / length
        for batch, tops, bottom in exact_scores(points, signs, plane, rows, Budget())
        for sign, top in zip(signs[batch], tops, strict=True)
    ]
    return exact_axis(distances, "signed distance from the hyperplane", shift=False)


def standardised(points: Points, rows: Indices) -> Floats:
    """These rows, with each column scaled to mean 0 and deviation 1. Many columns are sampled."""
    columns = points.varying_columns(rows)
    columns = columns[:: max(math.ceil(len(columns) / MAX_PROJECTED_COLUMNS), 1)]
    values = dense(points.floats(rows)[:, columns])
    with np.errstate(all="ignore"):
        blurred = ~(np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0, initial=0))
    values = np.array(values)
    for place in np.flatnonzero(blurred):  # in doubles, such a column hardly varies
        exact = [row[0] for row in points.exact(rows, columns[[place]]).fractions()]
        values[:, place] = exact_axis(exact, "").coordinates
    values /= np.maximum(np.abs(values).max(axis=0, initial=0), np.finfo(float).tiny)
    values -= values.mean(axis=0)
    return values / np.maximum(values.std(axis=0), np.finfo(float).tiny)


def classifier_axis(values: Floats, signs: Signs) -> Axis:
    """The direction in which a good linear classifier tells the classes apart."""
    normal = fit_classifier(values, signs)[:-1]
    scores = values @ normal
    return Axis(
        scores / (scores.std() or 1), "direction of a good linear classifier (standardised)"
    )


def spread_axis(values: Floats, first: Axis) -> Axis:
    """The first principal component of what the first axis leaves unexplained."""
    known = first.coordinates - first.coordinates.mean()
    known /= np.linalg.norm(known) or 1
    rest = values - np.outer(known, known @ values)
    scores = np.random.default_rng(0).standard_normal(len(rest))
    for _ in range(_POWER_ITERATIONS):
        scores = rest @ (scores @ rest)
        scores /= scores.std() or 1
    return Axis(scores, "main direction of the remaining spread (standardised)")
