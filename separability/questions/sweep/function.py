"""A user's `function(width, seed)` that makes a sweep's networks, or their features."""

import hashlib
import inspect
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.network import Network
from separability.evidence.torch_modules import is_torch_module
from separability.features.networks.forward import LayerWeights, require_room
from separability.features.networks.points import FeaturePoints, layer_weights
from separability.features.networks.stored import as_network, is_model
from separability.features.networks.streams import Purpose, stream
from separability.points import Points
from separability.questions.sweep.sources import SweepData
from separability.support.parallel import single_threaded_blas
from separability.support.text import counted
from separability.tables.cells.arrays import exact_array, widened_rounding
from separability.tables.pipeline import from_arrays
from separability.tables.table import Table

_SEEDS = 2**31
_SEED_STEP = 1_327_217_885
"""It is odd, so no two trials share a seed, and large, so that `seed + 1` is no nearby trial's."""
_DIGEST_CHARACTERS = 16

# A function may well call `torch.manual_seed` or `np.random.seed`. The threads of a Dask worker
# share those generators, so they must take turns.
_one_call_at_a_time = threading.RLock()


def trial_seed(seed: int, trial: int) -> int:
    """The seed that the function gets in this trial, at every width."""
    return (int(stream(seed, Purpose.FUNCTION).randint(_SEEDS)) + trial * _SEED_STEP) % _SEEDS


class Made(NamedTuple):
    """What the function gave for one width and seed."""

    value: Any
    """A `Network`, or else the features as they were returned."""
    features: Points
    table: Table | None
    """The features as a table, if they came as numbers and so may have been rounded."""
    digest: str
    """A hash of the weights or of the numbers."""
    warnings: Sequence[str] = ()
    """The warnings about a network, such as that it ends in a readout."""
    shows_training: bool = False
    """Whether it is a fitted MLP or a module with gradients. Training need not show."""


class NetworkFunction:
    """The function, in a form that always pickles, even if it is a lambda or from a notebook."""

    def __init__(self, function: Callable[[int, int], Any]) -> None:
        if not callable(function) or is_model(function):
            raise InputError(
                f"in a sweep, {Option('network')} takes a function(width, seed) that makes a "
                f"network, and this is a {type(function).__name__}; for one network use verify"
            )
        self.name: str = getattr(_innermost(function), "__name__", type(function).__name__)
        self._function: Callable[[int, int], Any] | None = function
        self._packed: bytes | str = b""
        """The function's pickle, or the reason why it has none."""

    def __getstate__(self) -> dict[str, Any]:
        if self._function is None:
            return vars(self)
        return vars(self) | {"_function": None, "_packed": _pack(self._function)}

    def make(self, source: SweepData, width: int, seed: int) -> Made:
        """Call the function. Any fault is raised with the width and the seed."""
        call = f"{self.name}(width={width}, seed={seed})"
        with _one_call_at_a_time:
            function = self._unpacked()
            try:
                with _single_threaded():
                    value = function(width, seed)
            except Exception as error:
                # A worker's traceback may not reach the user, so the message has the line.
                problem = f"{call} raised {type(error).__name__}: {error}"
                if frames := traceback.extract_tb(error.__traceback__)[1:]:
                    problem += f" (line {frames[0].lineno} of {frames[0].filename})"
                raise InputError(problem) from error
        try:
            return _of_model(value, source) if is_model(value) else _of_numbers(value, source)
        except InputError as error:
            problem = f"the result of {call} cannot be used: {error.problem}"
            # Options for reading a table apply only to X.
            remedies = [each for each in error.remedies if not isinstance(each, Option)]
            raise InputError(problem, remedies=remedies) from None

    def _unpacked(self) -> Callable[[int, int], Any]:
        if self._function is None:
            try:
                if isinstance(self._packed, str):
                    raise pickle.PicklingError(self._packed)
                self._function = pickle.loads(self._packed)
            except Exception as error:
                raise InputError(
                    f"the function {self.name} cannot be sent to another process ({error})",
                    remedies=["let it create what it needs itself", Option("jobs", 1)],
                ) from None
        return self._function


def _innermost(function: Any) -> Any:
    return _innermost(function.func) if isinstance(function, partial) else function


def _pack(function: Callable[[int, int], Any]) -> bytes | str:
    """The function's pickle, or the reason why it has none.

    A function from the user's own module goes with its code if it can. A worker may not find that
    module, or may have imported it before it was last changed.
    """
    import cloudpickle

    module = inspect.getmodule(_innermost(function))
    is_installed = "site-packages" in (getattr(module, "__file__", None) or "")
    if (
        module
        and not is_installed
        and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ):
        with suppress(Exception), ExitStack() as stack:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return bytes(cloudpickle.dumps(function))
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        return str(error)


@contextmanager
def _single_threaded() -> Iterator[None]:
    """Use one thread, as a worker does. The last bits of a sum depend on the number of threads."""
    with single_threaded_blas(), ExitStack() as stack:
        if (torch := sys.modules.get("torch")) and hasattr(torch, "set_num_threads"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def _of_model(model: Any, source: SweepData) -> Made:
    network, warnings = as_network(model)
    require_room(len(source.labels), network.widths)
    layers = layer_weights(network)
    features = FeaturePoints(source.points, layers)
    if is_torch_module(model):
        shows_training = any(each.grad is not None for each in model.parameters())
    else:
        shows_training = not isinstance(model, Network)
    return Made(network, features, None, _network_digest(network, layers), warnings, shows_training)


def _of_numbers(value: Any, source: SweepData) -> Made:
    if value is None or hasattr(value, "fit") or callable(value):
        raise InputError(
            f"it is a {type(value).__name__}; return a Network, a PyTorch module, a fitted "
            "MLPClassifier, or the features as an array with a row for each row of X"
        )
    values = value.tocsr() if hasattr(value, "tocsr") else exact_array(value, "it")
    if values.ndim not in (1, 2) or values.shape[0] != source.given_rows:
        raise InputError(
            f"it has shape {values.shape}; return a row for each of the {source.given_rows:,} rows "
            "of X, and a column for each feature, with any further axes flattened"
        )
    values = values if source.kept is None else values[source.kept]
    _require_finite(values.data if hasattr(values, "tocsr") else values)
    table = from_arrays(values, source.labels)
    table = replace(table, rounding=max(table.rounding, widened_rounding(value)))
    doubles = table.points.floats(slice(None))
    parts = [doubles.data, doubles.indices, doubles.indptr] if table.points.sparse else [doubles]
    return Made(value, table.points, table, _digest([part.tobytes() for part in parts]))


def _require_finite(entries: Any) -> None:
    """Refuse text and gaps, which the reader of tables would encode or offer to leave out."""
    try:
        with np.errstate(invalid="ignore"):
            count = int(np.count_nonzero(~(abs(entries) < np.inf)))
    except (TypeError, ArithmeticError):
        raise InputError("some of its entries are not numbers; return only numbers") from None
    if count:
        raise InputError(f"it has {counted(count, 'NaN or infinite value')}; return finite numbers")


def _network_digest(network: Network, layers: list[LayerWeights]) -> str:
    parts = [f"{network.widths} {network.activations}".encode()]
    arrays = [array for layer in layers for array in (layer.weights, layer.biases)]
    for array in (*arrays, np.array([network.leak, *network.scales], object)):
        if array.dtype == object:
            ratios = ("{:x}/{:x}".format(*number.as_integer_ratio()) for number in array.flat)
            parts.append(" ".join(ratios).encode())
        else:
            parts.append(array.tobytes())
    return _digest(parts)


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b";".join(parts)).hexdigest()[:_DIGEST_CHARACTERS]
