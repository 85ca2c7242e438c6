"""GS22 as pure mathematics: its constructions and bounds, and tighter widths beside them."""

from theory.construction import (
    Layer,
    Readout,
    build_layer,
    build_readout,
    largest_gamma,
    log10_margin_bound,
)
from theory.cover import Cover, check_cover, greedy_cover
from theory.data import Dataset
from theory.errors import PointInBothClasses, TheoryError

__all__ = [
    "Cover",
    "Dataset",
    "Layer",
    "PointInBothClasses",
    "Readout",
    "TheoryError",
    "build_layer",
    "build_readout",
    "check_cover",
    "greedy_cover",
    "largest_gamma",
    "log10_margin_bound",
]
