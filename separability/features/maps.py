"""The solver's side of each feature map in `evidence/maps.py`."""

from collections.abc import Iterable
from importlib import import_module

from separability.evidence.maps import FeatureMap
from separability.points import Points

_MODULES = {
    "network": "separability.features.networks.points",
    "polynomial": "separability.features.polynomial",
}
"""Each has `mapped(points, feature_map)`, and is loaded on first use."""


def apply_maps(points: Points, maps: Iterable[FeatureMap]) -> Points:
    """The true features of these points, after each map in turn."""
    for feature_map in maps:
        points = import_module(_MODULES[feature_map.kind]).mapped(points, feature_map)
    return points
