"""Ways to import faster. On a small table, imports take nine tenths of the command's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_UNUSED_PARTS = ("char", "ctypeslib", "f2py", "polynomial", "rec", "testing")
"""NumPy loads these on first use. SciPy copies all of NumPy's names, which would load them and add
about a tenth to the command's time.
"""


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector for a block of imports, and exempt their objects from it."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if was_enabled:
            gc.enable()


def load_solver() -> None:
    """Import what `verify` needs. A time limit must not interrupt this."""
    with uncollected():
        import numpy

        for part in _UNUSED_PARTS:
            vars(numpy).setdefault(part, _deferred(f"numpy.{part}"))
        import_module("separability.questions.verify.run")


def _deferred(name: str) -> ModuleType:
    """A stand-in that imports the module when it is first used. That import also replaces it."""
    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
    return stand_in
