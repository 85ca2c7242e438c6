"""Programs written against a release keep working. Later code may add, but never take away."""

import inspect
from contextlib import chdir
from pkgutil import resolve_name

import pytest

import separability as sep
from tests.cli.running import run
from tests.release.examples import default_text, printed_keys, recorded
from tests.release.examples_c20221a import COMMANDS, returned_objects

SURFACES = {"dc63197": recorded("surface"), "c20221a": recorded("c20221a/surface")}


def entries(key):
    return [
        pytest.param(entry, id=f"{release} {entry[key]}")
        for release, surface in SURFACES.items()
        for entry in surface
        if key in entry
    ]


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
            assert default_text(kept.default) == default, (
                f"{function} changed the default of {name}"
            )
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
def objects(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("objects")):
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


@pytest.mark.slow
def test_json_keys_and_table_columns(samples):
    """The commands run in the recorded order, since some read what others wrote."""
    today = {command: printed_keys(command, samples) for command in COMMANDS}
    for release, surface in SURFACES.items():
        for entry in (entry for entry in surface if "command" in entry):
            for output, keys in entry["keys"].items():
                found = today[entry["command"]].get(output, [])
                # This term has other columns now, as it has in R, so their names are corrected.
                lost = {key for key in set(keys) - set(found) if "I(age > 60):ward=" not in key}
                assert not lost, f"{entry['command']}: {output} lost {sorted(lost)}"
                if release == "c20221a" and output.endswith(".csv"):
                    assert found[: len(keys)] == keys, "new columns follow the released ones"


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
        {"data": "rings", "width": 4, "activation": "tanh", "gain": 0.5, "target": [0.5]},
        {"data": "ragged.csv", "width": 4, "na_values": ["7"], "missing": "drop-rows"},
        {"data": "c20221a/assay.csv", "width": 4, "label": "dose", "counts": "alive"},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_sweep_takes_every_key_of_a_spec(settings, samples):
    assert len(sep.sweep(trials=2, jobs=1, **settings).trials) == 2
