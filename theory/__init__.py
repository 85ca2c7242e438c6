"""How wide must a random ReLU layer be to separate two classes? The mathematics, with no solver.

GS22 is the paper arXiv 2205.11716. This package has its constructions and width bounds, tighter
bounds of our own, and a prediction of the width. The proofs are under docs/proofs/.

All modules share one notation. There are N points x_i in d dimensions, with signs σ_i. R is their
largest norm, and δ the least distance between the classes. A random neuron is ReLU(v·x + t), with v
standard normal and t uniform on [-λ, λ]. Its *kink* is the hyperplane v·x + t = 0, and it is
*active* where v·x + t > 0. A width is *sufficient* if so many neurons fail to separate the classes
with probability at most η. A bound that rests on a sample is wrong with probability at most α. An
*overlap* is a set of points in which the convex hulls of the two classes meet.
"""

from theory.branching import branching_width
from theory.construction import (
    Layer,
    Readout,
    build_layer,
    build_readout,
    largest_gamma,
    log10_margin_bound,
)
from theory.cover import Cover, check_cover, cover_for, greedy_cover
from theory.data import Dataset
from theory.errors import PointInBothClasses, TheoryError
from theory.gs22 import (
    GaussianWidth,
    Guarantee,
    dimension_free_guarantee,
    gaussian_guarantee,
    gaussian_width,
    gs22_width,
    projection_dimension,
    sphere_guarantee,
)
from theory.layers import RandomLayer
from theory.margins import MarginLimit, MarginPrediction, infinite_width_margin, predict_margin
from theory.overlaps import necessary_width, propose_overlaps
from theory.patterns import pattern_width
from theory.peeling import peeling_width
from theory.prediction import Prediction, predict_dimension, predict_width
from theory.question import Question, Width, log10_union_width
from theory.rank import random_label_width, rank_width
from theory.union import (
    estimate_probabilities,
    log10_worst_case_probability,
    union_width,
    worst_case_width,
)

__all__ = [
    "Cover",
    "Dataset",
    "GaussianWidth",
    "Guarantee",
    "Layer",
    "MarginLimit",
    "MarginPrediction",
    "PointInBothClasses",
    "Prediction",
    "Question",
    "RandomLayer",
    "Readout",
    "TheoryError",
    "Width",
    "branching_width",
    "build_layer",
    "build_readout",
    "check_cover",
    "cover_for",
    "dimension_free_guarantee",
    "estimate_probabilities",
    "gaussian_guarantee",
    "gaussian_width",
    "greedy_cover",
    "gs22_width",
    "infinite_width_margin",
    "largest_gamma",
    "log10_margin_bound",
    "log10_union_width",
    "log10_worst_case_probability",
    "necessary_width",
    "pattern_width",
    "peeling_width",
    "predict_dimension",
    "predict_margin",
    "predict_width",
    "projection_dimension",
    "propose_overlaps",
    "random_label_width",
    "rank_width",
    "sphere_guarantee",
    "union_width",
    "worst_case_width",
]
