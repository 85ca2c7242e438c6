"""The checker's own feature maps, one for each kind in `evidence/maps.py`."""

from collections.abc import Callable
from typing import Any

from separability.checker.dataset import LabelledRows
from separability.checker.maps.formula import refuse_formula
from separability.checker.maps.network import network_features
from separability.checker.maps.polynomial import polynomial_features

MAPS: dict[str, Callable[[Any, LabelledRows], LabelledRows]] = {
    "formula": refuse_formula,
    "network": network_features,
    "polynomial": polynomial_features,
}
