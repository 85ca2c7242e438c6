"""A processor in flush-to-zero mode, as a library built with -ffast-math leaves it."""

import ctypes
import platform
from contextlib import contextmanager

import pytest

from separability.support.underflow import flushes_to_zero, gradual_underflow

FLUSH_TO_ZERO, DENORMALS_ARE_ZERO = 0x8000, 0x40


@contextmanager
def flushing(bits=FLUSH_TO_ZERO | DENORMALS_ARE_ZERO):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("the test sets the mode as x86-64 Linux stores it")
    library, environment = ctypes.CDLL(None), (ctypes.c_uint32 * 8)()
    library.fegetenv(environment)
    before = bytes(environment)
    environment[7] |= bits
    library.fesetenv(environment)
    try:
        yield
    finally:
        library.fesetenv(before)


@pytest.mark.parametrize("bits", [FLUSH_TO_ZERO, DENORMALS_ARE_ZERO])
def test_the_mode_is_lifted_and_restored(bits):
    tiny = 1e-310
    with flushing(bits):
        assert flushes_to_zero()
        with gradual_underflow():
            assert tiny + tiny > tiny > 0
        assert flushes_to_zero()
    assert not flushes_to_zero()
