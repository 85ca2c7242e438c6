"""Powers of ten with raised exponents, for pages and figures."""

import math
import re

_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_TIMES = "\N{MULTIPLICATION SIGN}"
_SCIENTIFIC = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e([-+\N{MINUS SIGN}]?\d+)(?!\w|\.\w)")
_POWER = re.compile(r"(?<![\w.])10\^(-?\d+(?:,\d{3})*(?:\.\d+)?)")


def power_of_ten(exponent: int, factor: str = "1") -> str:
    """A factor times a power of ten. A factor of 1 is left out.

    >>> power_of_ten(-3)
    '10⁻³'
    """
    power = f"10{str(exponent).translate(_RAISED)}"
    return power if float(factor) == 1 else f"{factor}{_TIMES}{power}"


def with_exponents(text: str) -> str:
    """Our own text with each number such as 1e-05 or 10^133.6 written with a raised exponent.

    Users' text must not pass through here, since it stays as they wrote it.

    >>> with_exponents("from 1e-05 to 10^1,200")
    'from 10⁻⁵ to 10¹²⁰⁰'
    """
    return _POWER.sub(_raise_power, _SCIENTIFIC.sub(_raise_scientific, text))


def number_text(value: float, digits: int = 4) -> str:
    """A number to so many significant digits. Up to a million it is written out.

    >>> number_text(0.12345), number_text(33541.2), number_text(1e-7), number_text(math.inf)
    ('0.1235', '33,541', '10⁻⁷', '∞')
    """
    if 1000 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return with_exponents(f"{value:.{digits}g}").replace("inf", "∞")


def _raise_scientific(match: re.Match[str]) -> str:
    return power_of_ten(int(match[2].replace("\N{MINUS SIGN}", "-")), match[1])


def _raise_power(match: re.Match[str]) -> str:
    """Unicode has no raised decimal point, so an exponent's fraction becomes a one-digit factor."""
    exponent = float(match[1].replace(",", ""))
    whole = math.floor(exponent)
    factor = round(10 ** (exponent - whole))
    return power_of_ten(whole + 1) if factor == 10 else power_of_ten(whole, str(factor))
