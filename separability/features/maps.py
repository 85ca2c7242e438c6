"""Applying the feature maps of `evidence/maps.py` for the solver. The checker has its own code."""

from collections.abc import Iterable

from separability.evidence.maps import FeatureMap, Polynomial
from separability.evidence.network import Network
from separability.points import Points


def apply_maps(points: Points, maps: Iterable[FeatureMap]) -> Points:
    """The unrounded features of these points, after each network or polynomial in turn."""
    # Most questions have no map, so the code of each kind is imported only when it is needed.
    for feature_map in maps:
        if isinstance(feature_map, Network):
            from separability.features.networks.points import network_features

            points = network_features(points, feature_map)
        else:
            from separability.features.polynomial import PolynomialPoints

            assert isinstance(feature_map, Polynomial)
            points = PolynomialPoints(points, feature_map)
    return points
