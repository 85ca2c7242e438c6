"""Numbers of any size, from their logarithms."""

import math


def power_text(log10: float | None) -> str:
    """A width: whole where it can be read, and otherwise as a power of ten.

    >>> [power_text(x) for x in (math.log10(44), 4.52557, 133.62, 1139287.4, 3e160, None)]
    ['44', '33,541', '10^133.6', '10^1,139,287', '10^(3e+160)', 'none']
    """
    if log10 is not None and log10 < 9:
        return f"{math.ceil(10**log10 * (1 - 1e-13)):,}"
    return size_text(log10)


def size_text(log10: float | None) -> str:
    """A ratio, a margin or a probability.

    >>> [size_text(x) for x in (-0.3268, -4.5, -566.54, 3.2)]
    ['0.471', '3.16e-05', '10^-566.5', '1,585']
    """
    if log10 is None:
        return "none"
    if abs(log10) < 9:
        return f"{10**log10:,.0f}" if log10 > 2.5 else f"{10**log10:.3g}"
    if abs(log10) < 1e12:
        return f"10^{log10:,.{int(abs(log10) < 1000)}f}"
    return f"10^({log10:.3g})"


def success_text(eta: float) -> str:
    """The probability 1 - η, never rounded to 1.

    >>> success_text(0.05), success_text(1e-30)
    ('0.95', '1 - 1e-30')
    """
    return f"{1 - eta:.12g}" if eta >= 1e-4 else f"1 - {eta:g}"
