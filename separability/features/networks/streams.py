"""Random numbers that are the same on every machine and in every release.

NumPy promises never to change `SeedSequence`, `PCG64` or the methods of `RandomState`; it makes no
such promise for `Generator`. Maths libraries still differ in their last bits, so draws are rounded
to a binary grid. That also keeps their numerators short, which speeds up exact arithmetic.
"""

from enum import IntEnum

import numpy as np

from separability.points import Floats


class Purpose(IntEnum):
    """What a stream is used for. Changing a value here would change the draws of every seed."""

    WEIGHTS = 0
    BIASES = 1
    LABELS = 2
    DATA = 3
    RARE_KINKS = 4
    FUNCTION = 5


def stream(seed: int, purpose: Purpose, *place: int) -> np.random.RandomState:
    """A stream of random numbers, independent of the one for any other seed, purpose or place."""
    sequence = np.random.SeedSequence(seed, spawn_key=(int(purpose), *place))
    return np.random.RandomState(np.random.PCG64(sequence))


def on_grid(values: Floats, bits: int = 30) -> Floats:
    """The nearest multiples of 2^-bits."""
    return np.rint(values * 2.0**bits) * 2.0**-bits
