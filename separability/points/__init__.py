"""Points: rows of exact numbers, seen through float approximations with a known error."""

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
