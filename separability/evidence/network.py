"""A feed-forward network whose weights are exact numbers, and its file format."""

import base64
import json
import math
import struct
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, Self

from separability.errors import InputError
from separability.evidence.numerals import parse_ratio, parse_rational, rational_text
from separability.support.files import PathLike, write_text

RATIONAL_ACTIVATIONS = ("relu", "leaky", "step", "linear")
SMOOTH_ACTIVATIONS = ("tanh", "sigmoid", "gelu", "cos")
ACTIVATIONS = RATIONAL_ACTIVATIONS + SMOOTH_ACTIVATIONS
DEFAULT_LEAK = 0.01
MAX_TEXT_WEIGHTS = 1_000_000
"""A network with more weights than this is stored in format 3, which packs its doubles."""
_SKLEARN_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid"}

Number = int | float | Fraction
Vector = tuple[Number, ...]


@dataclass(frozen=True, init=False, repr=False)
class Network:
    """Layers `x -> scale * f(W x + b)`, with `W` of shape (outputs, inputs).

    `activation` names `f`, once or for each layer: `relu`, `leaky` (with the rate `leak`, 0.01
    unless given), `step`, `linear`, `tanh`, `sigmoid`, `gelu` (`h Φ(h)`) or `cos`. Every number
    stands for its exact value, and the features are the true output of the last layer.

    >>> Network([([[1, 0], [0.5, -2], [0, 1]], [0, 1, 2])], activation="leaky", leak=0.25)
    <Network 2 -> 3, leaky 0.25>
    """

    kind: ClassVar[str] = "network"
    """The name of this kind of feature map in a certificate."""
    layers: tuple[tuple[tuple[Vector, ...], Vector], ...]
    """The pair (W, b) of each layer. W has a row of weights for each neuron."""
    activation: str | tuple[str, ...]
    """The activation's name if all layers share it, and otherwise a name for each layer."""
    leak: Fraction
    """The slope of `leaky` on negative inputs. It is 0 if no layer is leaky."""
    scales: tuple[Fraction, ...]
    """The positive factor by which each layer's output is multiplied."""

    def __init__(
        self,
        layers: Iterable[tuple[Any, Any]],
        activation: str | Sequence[str] = "relu",
        *,
        leak: Any = None,
        scales: Iterable[Any] | None = None,
    ) -> None:
        checked = _checked_layers(layers)
        names = _checked_activations(activation, len(checked))
        if leak is None:
            leak = DEFAULT_LEAK if "leaky" in names else 0
        leak = Fraction(_exact_number(leak, "the leak rate"))
        if leak and "leaky" not in names:
            raise InputError(f"{names[0]} has no leak rate; leave it out, or choose leaky")
        factors = (1,) * len(checked) if scales is None else _exact_vector(scales, "the scales")
        if len(factors) != len(checked) or min(factors) <= 0:
            raise InputError(f"give one positive scale for each layer, {len(checked)} in all")
        object.__setattr__(self, "layers", checked)
        object.__setattr__(self, "activation", names[0] if len(set(names)) == 1 else names)
        object.__setattr__(self, "leak", leak)
        object.__setattr__(self, "scales", tuple(Fraction(factor) for factor in factors))

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """The hidden layers of a fitted `MLPClassifier` or `MLPRegressor`, without its readout."""
        if len(getattr(model, "coefs_", ())) < 2:
            raise InputError(
                f"this {type(model).__name__} has no fitted hidden layer; pass an MLPClassifier "
                "after calling its fit"
            )
        pairs = zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True)
        name = _SKLEARN_ACTIVATIONS.get(model.activation, model.activation)
        return cls([(weights.T, biases) for weights, biases in pairs], name)

    @classmethod
    def from_torch(cls, module: Any) -> Self:
        """The network that a PyTorch module computes, with the exact values of its weights.

        The module is a `Linear`, or a `Sequential` of `Linear`, `ReLU`, `LeakyReLU`, `Tanh`,
        `Sigmoid`, `GELU`, `Flatten`, `Identity` and dropout in evaluation mode. Any other is
        refused. A final readout is kept, so pass `module[:-1]` for the last hidden layer.
        """
        from separability.evidence import torch_modules  # the checker never needs it

        found = torch_modules.torch_layers(module)
        if found.ends_in_readout:
            warnings.warn(torch_modules.READOUT_WARNING, stacklevel=2)
        return cls(found.layers, found.activations, leak=found.leak)

    def __call__(self, X: Any) -> Any:
        """The features of these rows, or of this one row, as an array of doubles.

        They are rounded. To decide on the true features, pass the network to `verify`.

        >>> Network([([[1, -1], [2, 0]], [0, 1])])([[3, 1], [0, 5]]).tolist()
        [[2.0, 7.0], [0.0, 1.0]]
        """
        # Imported on use, since the checker loads this module without NumPy and never calls this.
        from separability.features.networks.rounded import rounded_features

        return rounded_features(X, self.layers, self.scales, self.activations, self.leak)

    @property
    def activations(self) -> tuple[str, ...]:
        """The activation of each layer."""
        shared = self.activation
        return (shared,) * len(self.layers) if isinstance(shared, str) else shared

    @property
    def irrational(self) -> bool:
        """Whether some layer is smooth, so that the features have no exact form."""
        return any(name in SMOOTH_ACTIVATIONS for name in self.activations)

    @property
    def dimension(self) -> int:
        """The number of inputs."""
        return len(self.layers[0][0][0])

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of neurons in each layer."""
        return tuple(len(biases) for _, biases in self.layers)

    def __repr__(self) -> str:
        return f"<Network {self.describe()}>"

    def describe(self) -> str:
        """The network's shape and activation, such as "34 -> 200, relu"."""
        shape = " -> ".join(map(str, (self.dimension, *self.widths)))
        names = (self.activation,) if isinstance(self.activation, str) else self.activation
        shown = [f"leaky {float(self.leak):g}" if name == "leaky" else name for name in names]
        return f"{shape}, {' then '.join(shown)}"

    def to_json(self) -> dict[str, Any]:
        """The network as a JSON object, in which numbers are strings: integers or `p/q`.

        Beyond a million weights, each row of doubles is one string, of their bytes in Base64.
        """
        shared = isinstance(self.activation, str)
        rows = [row for weights, _ in self.layers for row in weights]
        packs = sum(map(len, rows)) > MAX_TEXT_WEIGHTS and any(map(_are_doubles, rows))
        return {
            "format": 3 if packs else 1 if self.activation in RATIONAL_ACTIVATIONS else 2,
            "kind": "network",
            "activation": self.activation if shared else list(self.activation),
            "leak": rational_text(self.leak),
            "layers": [
                {
                    "weights": [_stored_row(row, packs) for row in weights],
                    "biases": list(map(rational_text, biases)),
                    "scale": rational_text(scale),
                }
                for (weights, biases), scale in zip(self.layers, self.scales, strict=True)
            ],
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """The inverse of `to_json`. Raises `InputError` for anything else."""
        if not isinstance(stored, dict) or stored.get("kind") != "network":
            raise InputError('this is no saved network: it lacks "kind": "network"')
        if type(stored.get("format")) is not int or stored["format"] not in (1, 2, 3):
            raise InputError(
                f"the network has format {stored.get('format')!r:.20}, and this release reads "
                "formats 1 to 3; upgrade separability"
            )
        read_row = _read_packed_row if stored["format"] == 3 else _parse_numbers
        try:
            layers = [
                (list(map(read_row, layer["weights"])), _parse_numbers(layer["biases"]))
                for layer in stored["layers"]
            ]
            scales = _parse_numbers([layer["scale"] for layer in stored["layers"]])
            activation, leak = stored["activation"], parse_rational(stored["leak"])
        except KeyError as error:
            raise InputError(f"the network lacks {error}; save it again") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"the network is damaged: {error}; save it again") from None
        if stored["format"] == 1 and activation not in RATIONAL_ACTIVATIONS:
            raise InputError(f"format 1 has no activation {activation!r:.40}; save it again")
        unknown = stored.keys() - {"format", "kind", "activation", "leak", "layers"}
        for layer in stored["layers"]:
            unknown |= layer.keys() - {"weights", "biases", "scale"}
        if stored["format"] > 1 and unknown:
            raise InputError(f"the network has the unknown key {min(unknown)!r:.40}; remove it")
        return cls(layers, activation, leak=leak, scales=scales)

    def save(self, path: PathLike) -> None:
        """Write the network to a JSON file, without rounding. `load_network` reads it."""
        write_text(path, json.dumps(self.to_json()) + "\n")


Network.__module__ = "separability"  # Pickles then name the public path, which never moves.


def load_network(path: PathLike) -> Network:
    """Read a file that `Network.save` wrote."""
    try:
        return Network.from_json(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON; name a file that Network.save wrote") from None


def _are_doubles(numbers: Sequence[Any]) -> bool:
    return set(map(type, numbers)) == {float}


def _stored_row(row: Vector, packs: bool) -> str | list[str]:
    if packs and _are_doubles(row):
        return base64.b64encode(struct.pack(f"<{len(row)}d", *row)).decode()
    return list(map(rational_text, row))


def _read_packed_row(stored: Any) -> Sequence[Number]:
    """A row of format 3: little-endian doubles in Base64, or a list as in the other formats."""
    if not isinstance(stored, str):
        return _parse_numbers(stored)
    count, rest = divmod(len(content := base64.b64decode(stored, validate=True)), 8)
    if rest:
        raise ValueError("a row of weights is not a whole number of doubles")
    return struct.unpack(f"<{count}d", content)


def _parse_numbers(texts: Any) -> list[Number]:
    """Rationals from text. One that a double holds exactly becomes a double, which is faster."""
    if not isinstance(texts, list):
        raise TypeError(f"expected a list of numbers, found {texts!r:.40}")
    numbers: list[Number] = []
    for text in texts:
        top, bottom = parse_ratio(text)
        is_double = abs(top) < 2**53 and bottom.bit_count() == 1 and bottom.bit_length() < 1000
        numbers.append(top / bottom if is_double else parse_rational(text))
    return numbers


def _exact_number(value: Any, place: str) -> Number:
    """A user's number as an int, a float or a Fraction of Python's own. Errors name `place`."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value  # Reducing it again would take quadratic time.
    try:
        top, bottom = value.as_integer_ratio()
    except (AttributeError, OverflowError, ValueError):
        raise InputError(f"{place}: {value!r:.40} is not a finite number") from None
    return Fraction(int(top), int(bottom))


def _as_list(values: Any, place: str, wanted: str) -> Sequence[Any]:
    """A user's array or iterable as a list. The error says that `place` must be `wanted`."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise InputError(f"{place} must be {wanted}, not {values!r:.40}")
    return list(values)


def _exact_vector(values: Any, place: str, wanted: str = "a list of numbers") -> Vector:
    numbers = _as_list(values, place, wanted)
    if _are_doubles(numbers) and math.isfinite(sum(numbers)):  # the usual case, and far quicker
        return tuple(numbers)
    return tuple(_exact_number(value, place) for value in numbers)


def _checked_activations(given: Any, depth: int) -> tuple[str, ...]:
    wanted = "a name, or a list with one for each layer"
    names = [given] * depth if isinstance(given, str) else _as_list(given, "the activation", wanted)
    if len(names) != depth:
        raise InputError(f"there are {len(names)} activations for {depth} layers; give {wanted}")
    for name in names:
        if name not in ACTIVATIONS:
            raise InputError(
                f"the activation {name!r:.40} is unknown; choose {', '.join(ACTIVATIONS)}"
            )
    return tuple(map(str, names))


def _checked_layers(given: Any) -> tuple[tuple[tuple[Vector, ...], Vector], ...]:
    """A user's pairs (W, b) as tuples of exact numbers, if their shapes fit together."""
    layers: list[tuple[tuple[Vector, ...], Vector]] = []
    for count, layer in enumerate(_as_list(given, "the layers", "a list of pairs (W, b)"), 1):
        name, matrix = f"layer {count}", "a matrix of shape (outputs, inputs)"
        if len(pair := _as_list(layer, name, "a pair (W, b)")) != 2:
            raise InputError(f"{name} has {len(pair)} parts; give a pair (W, b)")
        place = f"the weights of {name}"
        weights = tuple(
            _exact_vector(row, place, matrix) for row in _as_list(pair[0], place, matrix)
        )
        biases = _exact_vector(pair[1], f"the biases of {name}")
        if not weights or not weights[0]:
            raise InputError(f"{name} has a width of 0; give it at least one neuron and one input")
        if len(set(map(len, weights))) > 1:
            raise InputError(f"{place} have rows of different lengths; give {matrix}")
        shape = len(weights), len(weights[0])
        if len(biases) != shape[0]:
            raise InputError(
                f"{place} have shape {shape}, but there are {len(biases)} biases; "
                f"give {matrix} and one bias for each output"
            )
        if layers and shape[1] != len(layers[-1][1]):
            raise InputError(
                f"{place} have shape {shape}, but layer {count - 1} has "
                f"{len(layers[-1][1])} outputs; give {matrix}"
            )
        layers.append((weights, biases))
    if not layers:
        raise InputError("the network has no layers; give at least one pair (W, b)")
    return tuple(layers)
