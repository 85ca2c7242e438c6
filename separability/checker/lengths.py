"""Arithmetic on very long numbers is slow, so refuse those that no proof about the data needs.

Long numbers are determinants. Each row adds about its own length to one, and a determinant of k
rows comes with about k others as long. So the longest number L and the sum S of all lengths have
L² ≤ c S, where c is a small multiple of the length of the data's numbers.
"""

from dataclasses import is_dataclass
from fractions import Fraction

from separability.checker.arithmetic import BITS_PER_DIGIT
from separability.checker.readers import Data
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.support import limits

_MULTIPLE = 16
_LEAST_BITS = 256
_MAPPED_BITS = 200_000
"""The least c where the rows go through a feature map, which lengthens their numbers."""


def refuse_long_numbers(certificate: Certificate, data: Data) -> None:
    lengths = _lengths((certificate.claim, certificate.maps))
    longest, total = max(lengths, default=0), sum(lengths)
    if longest <= limits.SHORT_DIGITS * BITS_PER_DIGIT:
        return
    allowed = _MAPPED_BITS if certificate.maps else 0
    for row in data.rows() if certificate.classes else ():  # A regression has no labelled rows.
        bits = max(map(abs, row.numerators), default=0).bit_length() + row.denominator.bit_length()
        allowed = max(allowed, _MULTIPLE * (bits + _LEAST_BITS))
        if longest**2 <= allowed * total:
            break
    if longest**2 > allowed * total:
        raise InvalidCertificate(
            f"a number has {longest / BITS_PER_DIGIT:,.0f} digits, more than the limit for a "
            "certificate of this size about this data"
        )


def _lengths(evidence: object) -> list[int]:
    """The bits of every integer and fraction, at any depth."""
    lengths, waiting = [], [evidence]
    while waiting:
        if type(part := waiting.pop()) is Fraction or type(part) is int:
            lengths.append(part.numerator.bit_length() + part.denominator.bit_length())
        elif isinstance(part, tuple | list):
            waiting += part
        elif isinstance(part, dict):
            waiting += part.values()
        elif is_dataclass(part):
            waiting += vars(part).values()
    return lengths
