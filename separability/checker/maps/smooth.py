"""The checker's own enclosures of tanh, sigmoid, GELU and cosine, in integers.

Each function f takes the fraction `top / bottom`, and returns two integers such that
`low <= f(top / bottom) * 2**bits <= high`. All use series of positive terms, which are summed
twice: once rounding down, and once rounding up.
"""

from collections.abc import Callable
from functools import cache
from math import isqrt

Interval = tuple[int, int]

_MAX_ANGLE_BITS = 1 << 14
"""A larger angle, for which π would take too long, gets the enclosure [-1, 1]."""


def _series(top: int, bottom: int, divisor: Callable[[int], int], bits: int) -> Interval:
    """1 + x/d(1) + x²/(d(1) d(2)) + ..., for x = top / bottom >= 0 and a rising divisor d."""
    low = high = low_sum = high_sum = 1 << bits
    k, below = 1, bottom * divisor(1)
    while high > 1 or 2 * top > below:
        low, high = low * top // below, -(-high * top // below)
        low_sum, high_sum, k = low_sum + low, high_sum + high, k + 1
        below = bottom * divisor(k)
    # From here each term is at most half the one before, so the rest is at most the last.
    return low_sum, high_sum + high


def _exp(top: int, bottom: int, bits: int) -> Interval:
    return _series(top, bottom, lambda k: k, bits)


@cache
def _pi(bits: int) -> Interval:
    """π = 2 (1 + 1/3 + (1·2)/(3·5) + ...). Each term is less than half the one before."""
    term = total = 2 << bits
    for k in range(1, bits + 3):
        term = term * k // (2 * k + 1)
        total += term
    # Each term has lost less than 2 to rounding, and the rest is less than 1.
    return total, total + 2 * bits + 5


def sigmoid(top: int, bottom: int, bits: int) -> Interval:
    """1 / (1 + exp(-h))."""
    one = 1 << bits
    if top > 0:
        low, high = sigmoid(-top, bottom, bits)
        return one - high, one - low
    if -top > bits * bottom:
        return 0, 1
    low, high = _exp(-top, bottom, bits)
    return one * one // (one + high), -(-one * one // (one + low))


def tanh(top: int, bottom: int, bits: int) -> Interval:
    """2 sigmoid(2h) - 1."""
    low, high = sigmoid(2 * top, bottom, bits)
    return 2 * low - (1 << bits), 2 * high - (1 << bits)


def gelu(top: int, bottom: int, bits: int) -> Interval:
    """h Φ(h) = h/2 + h² (1 + h²/3 + h⁴/(3·5) + ...) / (sqrt(2π) exp(h²/2))."""
    square, square_bottom = top * top, bottom * bottom
    if square > 2 * bits * square_bottom:  # |h| Φ(-|h|) < exp(-h²/2), which is below one unit.
        rectified = (max(top, 0) << bits) // bottom
        return rectified - 1, rectified + 1
    series = _series(square, square_bottom, lambda k: 2 * k + 1, bits)
    growth = _exp(square, 2 * square_bottom, bits)
    roots = [isqrt(2 * pi << bits) + up for up, pi in enumerate(_pi(bits))]
    half = (top << bits) // (2 * bottom)
    low = (square * series[0] << 2 * bits) // (square_bottom * roots[1] * growth[1])
    high = (square * series[1] << 2 * bits) // (square_bottom * roots[0] * growth[0])
    return half + low, half + high + 2


def cos(top: int, bottom: int, bits: int) -> Interval:
    """cos(h): the positive terms of its series minus the negative ones, for h modulo 2π."""
    if (top // bottom).bit_length() > _MAX_ANGLE_BITS:
        return -1 << bits, 1 << bits
    spare = 32 * (1 + abs(top // bottom).bit_length() // 32) + bits.bit_length()
    low_pi, high_pi = _pi(bits + spare)
    turns, angle = divmod((top << bits + spare) // bottom, 2 * low_pi)
    # The slope is at most 1, so the value moves by no more than the angle does.
    moved = ((2 * abs(turns) * (high_pi - low_pi) + 1) >> spare) + 2
    square, unit = (angle >> spare) ** 2, 1 << 2 * bits
    plus = _series(square**2, unit**2, lambda k: _falling_factorial(4 * k), bits)
    minus = _series(square**2, unit**2, lambda k: _falling_factorial(4 * k + 2), bits)
    low = plus[0] - (square * minus[1] // (2 * unit) + 1)
    high = plus[1] - square * minus[0] // (2 * unit)
    return low - moved, high + moved


def _falling_factorial(n: int) -> int:
    """n! / (n - 4)!: the factor between the factorials of the cosine's terms of one sign."""
    return n * (n - 1) * (n - 2) * (n - 3)


SMOOTH = {"tanh": tanh, "sigmoid": sigmoid, "gelu": gelu, "cos": cos}
SLOPE = 2
"""An upper bound on the magnitude of the derivative of every function in `SMOOTH`."""
