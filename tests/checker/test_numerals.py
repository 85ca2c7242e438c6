import sys
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from separability.evidence.numerals import decimal_text, parse_rational, rational_text
from separability.support.limits import CERTIFICATE_DIGITS


@pytest.fixture
def strictest_interpreter():
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(640)
    yield
    after = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(before)
    assert after == 640


@pytest.mark.parametrize("digits", [1, 511, 512, 513, 640, 641, 1024, 1025, 4301, 20_000])
def test_long_integers_match_decimal(digits, strictest_interpreter):
    for number in (10**digits, 10**digits - 1, 10**digits + 7, -(3 ** (2 * digits))):
        text = format(Decimal(number), "f")
        assert rational_text(number) == text
        assert parse_rational(text) == number


@given(st.fractions())
def test_fractions_come_back(number):
    assert rational_text(number) == str(number)
    assert parse_rational(str(number)) == number


@pytest.mark.parametrize(
    "text", ["", "1.5", "1e999999999", " 1", "1\n", "+1", "1/-2", "1/0", "1_0", "٣", "nan", 1, None]
)
def test_other_spellings_are_refused(text):
    with pytest.raises(ValueError, match=r"expected a string|denominator is 0"):
        parse_rational(text)


def test_the_length_is_limited():
    with pytest.raises(ValueError, match="more than 1,000,000 digits"):
        parse_rational("1" * (CERTIFICATE_DIGITS + 1))


@given(st.fractions(), st.integers(-500, 500), st.integers(1, 15))
def test_decimals_are_rounded_outwards(fraction, exponent, digits):
    number = fraction * Fraction(10) ** exponent
    low, high = (Fraction(decimal_text(number, digits, up=up)) for up in (False, True))
    assert low <= number <= high
    assert high - low <= abs(number) * Fraction(10) ** (1 - digits)


@pytest.mark.parametrize("digits", [10, 1990, 2010, 9000])
def test_a_fraction_keeps_its_value_whether_or_not_it_is_reduced(digits):
    zeros = "0" * digits
    for top in (-6, 0, 4, 9):
        found = parse_rational(f"{top}{zeros}/4{zeros}")
        assert found.numerator * 4 == top * found.denominator
        assert (found < 1, found > 0, bool(found)) == (top < 4, top > 0, top != 0)
