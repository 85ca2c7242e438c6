"""Programs written against the release keep working. Later code may add, but never take away."""

import inspect
from pkgutil import resolve_name

import pytest

import separability as sep
from tests.cli.running import run
from tests.release.examples import printed_keys, recorded, returned_objects

SURFACE = recorded("surface")


def entries(key):
    return [pytest.param(entry, id=entry[key]) for entry in SURFACE if key in entry]


def assert_accepts_released_calls(function, released):
    today = dict(inspect.signature(function).parameters)
    positional = [p.name for p in today.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    for position, text in enumerate(released):
        kind, parameter = text.split(" ", 1)
        name, _, default = parameter.partition("=")
        assert name in today, f"{function} lost {name}"
        kept = today.pop(name)
        assert kept.kind in (kept.POSITIONAL_OR_KEYWORD, kept.KEYWORD_ONLY), name
        if kind == "POSITIONAL_OR_KEYWORD":
            assert positional[position : position + 1] == [name], f"{function} moved {name}"
        if default:
            assert repr(kept.default) == default, f"{function} changed the default of {name}"
    for added in today.values():
        variadic = added.kind in (added.VAR_KEYWORD, added.VAR_POSITIONAL)
        assert variadic or added.default is not added.empty, f"{function} requires {added.name}"


@pytest.mark.parametrize("entry", entries("name"))
def test_exported_names(entry):
    module, name = entry["name"].split(":")
    assert name in getattr(resolve_name(module), "__all__", [name])
    value = resolve_name(entry["name"])
    if "signature" in entry:
        assert_accepts_released_calls(value, entry["signature"])
    for base in entry.get("bases", ()):
        assert issubclass(value, resolve_name(base))


@pytest.fixture(scope="module")
def objects():
    return returned_objects()


@pytest.mark.parametrize("entry", entries("object"))
def test_attributes_and_methods(entry, objects):
    value = objects[entry["object"]]
    if entry["object"] in sep.__all__:
        assert isinstance(value, getattr(sep, entry["object"]))
    assert [name for name in entry["attributes"] if not hasattr(value, name)] == []
    for name, released in entry["methods"].items():
        assert_accepts_released_calls(getattr(value, name), released)


@pytest.mark.parametrize("entry", entries("subcommand"))
def test_flags(entry):
    outcome = run(entry["subcommand"], *entry["flags"], "--help")
    assert outcome.status == 0, outcome.err
    assert run(entry["subcommand"], *entry["flags"], "--unheard-of", "--help").status == 2


def test_version():
    assert run("--version").out.split() == ["separability", sep.__version__]


def test_json_keys_and_table_columns(samples):
    for entry in (entry for entry in SURFACE if "command" in entry):
        today = printed_keys(entry["command"], samples)
        for output, keys in entry["keys"].items():
            lost = set(keys) - set(today.get(output, ()))
            assert not lost, f"{entry['command']}: {output} lost {sorted(lost)}"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"data": "rings", "width": 4, "depth": 2, "max_bias": 3, "bias_rule": "same"},
        {"data": "rings", "layers": [3, 2], "activation": "leaky", "leak": 0.5},
        {"data": "rings", "width": 4, "weights": "sphere", "bias": "positive", "scaled": False},
        {"data": "rings", "width": 4, "depth": 3, "tied": True, "random_labels": True},
        {"grid": [{"data": "rings", "width": 4}], "spec_format": 1, "title": "A title"},
        {"data": "rings", "width": 4, "seed": 3, "metrics": ["margin"], "time_limit": 60},
        {"data": "mixed.csv", "width": 4, "label": "y", "positive": "a", "negative": "b"},
        {"data": "ragged.csv", "width": 4, "drop": ["id"], "missing": "drop-rows"},
        {"data": "apart.xlsx", "width": 4, "sheet": "data", "columns": "u", "categorical": "u"},
        {"data": "bare.csv", "width": 4, "labels": "bare-labels.txt", "match_case": True},
        {"data": "semicolons.csv", "width": 4, "separator": ";", "decimal": ",", "skip": 2},
        {"data": "wide.txt", "width": 4, "format": "delimited", "encoding": "utf-16"},
        {"data": "apart.csv", "width": 4, "header": True},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_sweep_takes_every_key_of_a_spec(settings, samples):
    assert len(sep.sweep(trials=2, jobs=1, **settings).trials) == 2
