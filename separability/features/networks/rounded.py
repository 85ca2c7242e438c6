"""A network's output in doubles, which is what calling a `Network` returns.

`evidence/network.py` imports this module, so it takes the network's plain numbers, and neither it
nor anything that it imports may import `Network`.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from separability.errors import InputError
from separability.features.networks.activations import named_activation
from separability.features.networks.forward import LayerWeights, float_forward, require_room
from separability.points import ArrayPoints, Floats, Matrix


def rounded_features(
    X: Any,
    layers: Sequence[tuple[Any, Any]],
    scales: Sequence[Fraction],
    activations: Sequence[str],
    leak: Fraction,
) -> Floats:
    """The last layer's output on the rows `X`, or on the one row `X`.

    The other arguments are the attributes of a `Network` that have these names.
    """
    rows = _as_doubles(X)
    is_one_row = rows.ndim == 1 and not sparse.issparse(rows)
    if is_one_row:
        rows = rows[None]
    entries = rows.data if sparse.issparse(rows) else rows
    if rows.ndim != 2 or not np.isfinite(entries).all():
        raise InputError("a network takes rows of finite numbers; drop or fill the others")
    widths = [len(biases) for _, biases in layers]
    if not rows.shape[0]:
        return np.empty((0, widths[-1]))
    require_room(rows.shape[0], widths)
    arrays = [
        LayerWeights.from_numbers(weights, biases, scale, named_activation(name, leak))
        for (weights, biases), scale, name in zip(layers, scales, activations, strict=True)
    ]
    features = float_forward(ArrayPoints(rows), arrays)[-1].values
    return features[0] if is_one_row else features


def _as_doubles(X: Any) -> Matrix:
    try:
        if not sparse.issparse(X):
            return np.asarray(X, float)
        rows = sparse.csr_array(X, dtype=float, copy=True)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a network takes rows of numbers, all of one length: {error}") from None
    rows.sum_duplicates()
    return rows
