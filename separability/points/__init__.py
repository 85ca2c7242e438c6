"""Points: rows of exact numbers, which the solver reads as doubles with a known error.

Start at `base.py`, which defines `Points`. `arrays.py` and `integers.py` hold points in memory,
`transforms.py` builds points from other points, and `enclosures.py` deals with irrational ones.
"""

from separability.points.arrays import ArrayPoints, RoundedPoints, rational_points
from separability.points.base import Floats, Indices, Matrix, Points, Signs, SubsetPoints, dense
from separability.points.exact import ExactRows, nearest_float, to_fraction

__all__ = [
    "ArrayPoints",
    "ExactRows",
    "Floats",
    "Indices",
    "Matrix",
    "Points",
    "RoundedPoints",
    "Signs",
    "SubsetPoints",
    "dense",
    "nearest_float",
    "rational_points",
    "to_fraction",
]
