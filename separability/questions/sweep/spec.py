"""A sweep's spec: its settings, read from flags, keywords or TOML, and written as TOML."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from separability.errors import InputError, Option, option_name
from separability.questions.sweep.grid import PARAMETERS, check_grid, values
from separability.questions.synthetic import is_built_in
from separability.support.files import PathLike
from separability.support.options import OptionSpec
from separability.support.validation import require_bool, require_choice, require_float, require_int
from separability.tables.options import DEFAULTS, FLAGS, ReadOptions

_FORMAT_2_METRICS = ("hinge_loss", "held_out")
METRICS = ("probability", "accuracy", "margin", "svm", "predicted", *_FORMAT_2_METRICS)
ARRAYS = "<arrays>"
"""The name in a spec of data that was passed in memory."""
FUNCTION = "<function>"
"""The value of the key `network` if the networks came from a function in Python."""

_READING = ("positive", "negative", *(name for name in FLAGS if name != "scheduler"))
_RUN_KEYS = ("title", "trials", "seed", "metrics", "target", "random_labels", "time_limit")
_SPLITTING = ("groups", "folds")
_FORMAT_2_KEYS = ("standardize", "network", *_SPLITTING)
KEYS = ("spec_format", *_RUN_KEYS, *_FORMAT_2_KEYS, *PARAMETERS, *_READING, "grid")


@dataclass(frozen=True)
class Spec:
    """All settings that the results of a sweep depend on."""

    grids: tuple[dict[str, Any], ...]
    """Each grid with the settings that it inherits. Its `data` is a list of names."""
    reading: dict[str, Any]
    """The options for reading data files that differ from their defaults."""
    title: str
    trials: int
    seed: int
    metrics: tuple[str, ...]
    target: tuple[float, ...]
    random_labels: bool
    time_limit: float | None
    standardize: bool = False
    network: str | None = None
    """`FUNCTION`, or None for the random networks that the grids describe."""
    groups: str | int | None = None
    """A column or a file; or `ARRAYS` if the values were passed in memory."""
    folds: str | int | None = None
    """The number of folds, or else as for `groups`."""

    @property
    def data(self) -> list[str]:
        """The names of all data sets."""
        return list(dict.fromkeys(name for grid in self.grids for name in grid["data"]))

    @property
    def measured(self) -> tuple[str, ...]:
        """The metrics that are measured in each trial, which stored trials therefore depend on."""
        return tuple(name for name in self.metrics if name != "predicted")

    def to_toml(self) -> str:
        """The spec as TOML in the lowest format that holds it. `make_spec` reads it back."""
        newer = {key: getattr(self, key) for key in _FORMAT_2_KEYS}
        newer["standardize"] = self.standardize or None
        has_newer_key = any(value is not None for value in newer.values())
        version = 2 if has_newer_key or set(self.metrics) & set(_FORMAT_2_METRICS) else 1
        head = {"spec_format": version} | {key: getattr(self, key) for key in _RUN_KEYS}
        head |= {"target": self.target or None} | newer
        if len(self.grids) == 1:
            return _toml_lines(head | self.reading | self.grids[0])
        return "\n[[grid]]\n".join(map(_toml_lines, (head | self.reading, *self.grids)))


def make_spec(
    file: PathLike | None, overrides: Mapping[str, Any], data_folder: PathLike | None = None
) -> Spec:
    """Read a spec from a TOML file, if one is given, and apply the `overrides` that are not None.

    Paths in the file are relative to `data_folder`, or else to the file's own folder.
    """
    stored = {} if file is None else _read(file, data_folder or Path(file).parent)
    given = _checked({k: v for k, v in overrides.items() if v is not None}, KEYS, ".")
    settings = stored | given
    grids = []
    for own in settings.get("grid", [{}]):
        grid: dict[str, Any] = {}
        for level in (stored, own, given):
            grid = _overlay(grid, {key: level[key] for key in PARAMETERS if key in level})
        if "data" not in grid:
            raise InputError("no data was given; name a file, or a built-in data set such as rings")
        check_grid(grid)
        grids.append(grid)
    limit = settings.get("time_limit")
    reading = {key: _reading(key, settings[key]) for key in _READING if key in settings}
    metrics = _metrics(settings.get("metrics", ()))
    for key in _SPLITTING:
        if key in settings and "held_out" not in metrics:
            problem = f"{option_name(key)} is for the metric held_out"
            raise InputError(problem, remedies=["leave it out", Option("metrics", "held_out")])
    networks = "a function's networks" if "network" in settings else "random networks"
    return Spec(
        grids=tuple(grids),
        reading={key: value for key, value in reading.items() if not _is_default(key, value)},
        title=str(settings.get("title", f"Separation by {networks}")),
        trials=require_int("trials", settings.get("trials", 100)),
        seed=require_int("seed", settings.get("seed", 0), 0),
        metrics=metrics,
        target=_targets(settings["target"]) if "target" in settings else (),
        random_labels=require_bool("random_labels", settings.get("random_labels", False)),
        time_limit=None if limit is None else require_float("time_limit", limit, 0),
        standardize=require_bool("standardize", settings.get("standardize", False)),
        network=_network(settings, grids),
        groups=settings.get("groups"),
        folds=settings.get("folds"),
    )


def _network(settings: Mapping[str, Any], grids: list[dict[str, Any]]) -> str | None:
    """The value of the key `network`. Refuses settings that a function leaves without effect."""
    if "network" not in settings:
        return None
    idle = [key for grid in grids for key in grid if key not in ("data", "width")]
    idle += ["standardize"] if settings.get("standardize") else []
    if idle:
        raise InputError(
            f"{option_name(idle[0])} is for the built-in random networks; leave it out, and let "
            "the function do that"
        )
    if "predicted" in _metrics(settings.get("metrics", ())):
        raise InputError(
            "only the built-in random networks have a prediction; leave that metric out"
        )
    return require_choice("the network", settings["network"], [FUNCTION])


def _read(file: PathLike, folder: PathLike) -> dict[str, Any]:
    try:
        settings = tomllib.loads(Path(file).read_text(encoding="utf-8-sig"))
        if settings.get("spec_format", 1) not in (1, 2):
            raise InputError("this release reads spec_format 1 and 2 only; upgrade separability")
        return _checked(settings, KEYS, folder)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None


def _checked(table: Mapping[str, Any], keys: tuple[str, ...], folder: PathLike) -> dict[str, Any]:
    """Refuse unknown keys, and make paths absolute so that they work from any directory."""
    settings = {require_choice("the key", key, keys): value for key, value in table.items()}
    if "data" in settings:
        names = settings["data"]
        names = names if isinstance(names, list | tuple) and names else [names]
        settings["data"] = [_absolute_name("data", name, folder) for name in names]
    if "labels" in settings:
        settings["labels"] = _absolute_name("labels", settings["labels"], folder)
    for key in settings.keys() & _SPLITTING:
        settings[key] = _splitting_name(settings[key], folder)
    if "grid" in settings:
        grids = settings["grid"]
        if not (isinstance(grids, list) and grids and all(isinstance(g, dict) for g in grids)):
            raise InputError("grid must be a list of tables; start each with a line [[grid]]")
        settings["grid"] = [_checked(grid, PARAMETERS, folder) for grid in grids]
    return settings


def _absolute_name(key: str, name: Any, folder: PathLike) -> str:
    if isinstance(name, str) and (name in (ARRAYS, "-") or is_built_in(name)):
        return name
    if not isinstance(name, str | os.PathLike) or name == "":
        raise InputError(f"{key} is {name!r:.40}; give the name of a file or a built-in data set")
    return os.path.abspath(Path(folder, name))


def _splitting_name(given: Any, folder: PathLike) -> Any:
    """The option `groups` or `folds` as a spec holds it: a full path, a name or a number."""
    if isinstance(given, str | os.PathLike):
        is_file = not isinstance(given, str) or os.path.isfile(Path(folder, given))
        return os.path.abspath(Path(folder, given)) if is_file else given
    return given if np.isscalar(given) else ARRAYS


def _overlay(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Apply the overrides, and drop the settings of `base` that would contradict them."""
    dropped = set()
    if "layers" in overrides:
        dropped = {"width", "depth"}
    elif "width" in overrides:
        dropped = {"layers"}
    if "activation" in overrides and "leaky" not in str(overrides["activation"]):
        dropped.add("leak")
    return {key: value for key, value in base.items() if key not in dropped} | overrides


def _reading(key: str, value: Any) -> Any:
    """Check a reading option, and return its value in a form that TOML can hold."""
    if key not in FLAGS:
        return value
    is_list = FLAGS[key].kind is list
    if is_list and isinstance(value, str | int):
        value = str(value).split(",")
    value = getattr(ReadOptions(**{key: value}), key)
    if is_list:
        return list(value)
    return os.fspath(value) if isinstance(value, Path) else value


def _is_default(key: str, value: Any) -> bool:
    return key in FLAGS and value in ([], getattr(DEFAULTS, key))


def _targets(given: Any) -> tuple[float, ...]:
    targets = tuple(dict.fromkeys(values("target", given, OptionSpec(float, None, ""))))
    if wrong := [target for target in targets if not 0 < target < 1]:
        raise InputError(
            f"{option_name('target')} is {wrong[0]:g}; give probabilities between 0 and 1, as 0.95"
        )
    return targets


def _metrics(given: Any) -> tuple[str, ...]:
    names = given if isinstance(given, list | tuple) else str(given).split(",")
    wanted = {require_choice("the metric", str(name).strip(), METRICS) for name in names}
    return tuple(name for name in METRICS if name in wanted or name == "probability")


def _toml_lines(settings: Mapping[str, Any]) -> str:
    return "".join(f"{k} = {_toml_value(v)}\n" for k, v in settings.items() if v is not None)


def _toml_value(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_toml_value, value))}]"
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    # A JSON string is a TOML string, except that TOML also forbids a bare DEL character.
    return json.dumps(str(value), ensure_ascii=False).replace("\x7f", "\\u007f")
