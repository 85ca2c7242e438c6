"""What either release pickled loads whole. `record_pickles.py` wrote the samples."""

import base64
import copy
import dataclasses
import doctest
import inspect
import io
import json
import pickle
import subprocess
import sys
from fractions import Fraction

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import separability as sep
from tests.release.examples import LABELS, SAMPLES, X, rows_of
from tests.release.record_pickles import NEW_ROWS, PICKLES, formula_frame

RELEASES = ["dc63197", "c20221a"]


def recorded(*types):
    return [
        pytest.param(entry, id=f"{release} {entry['name']}")
        for release in RELEASES
        for entry in map(json.loads, (PICKLES / f"{release}.jsonl").read_text().splitlines())
        if entry["type"] in types
    ]


def loaded(entry):
    return pickle.loads(base64.b64decode(entry["pickle"]))


def assert_whole(value):
    """Every dataclass within the value is of a class of today, and has no field of another name."""
    if dataclasses.is_dataclass(value):
        assert type(value) is getattr(sys.modules[type(value).__module__], type(value).__name__)
        names = [field.name for field in dataclasses.fields(value)]
        assert set(vars(value)) <= set(names)
        value = tuple(getattr(value, name) for name in names)
    for part in value if isinstance(value, tuple) else ():
        assert_whole(part)


def without_release(stored):
    return {key: part for key, part in stored.items() if key != "made_by"}


@pytest.mark.parametrize("entry", recorded("certificate"))
def test_certificates(entry):
    certificate = loaded(entry)
    assert_whole(certificate)
    assert certificate == sep.Certificate.from_json(entry["stored"])
    assert without_release(certificate.to_json()) == without_release(entry["stored"])
    if "file" in entry:
        data = [SAMPLES / entry["file"]]
    elif "labels" in entry:
        data = [np.array(rows_of(entry["labels"])), LABELS[entry["labels"]]]
    else:
        data = [formula_frame()]
    assert sep.check(certificate, *data).verdict == entry["stored"]["verdict"]


@pytest.mark.parametrize("entry", recorded("network"))
def test_networks(entry):
    network, from_json = loaded(entry), sep.Network.from_json(entry["stored"])
    assert (network, hash(network)) == (from_json, hash(from_json))
    assert network.to_json() == entry["stored"]
    # The first release could not call a network.
    np.testing.assert_allclose(network(NEW_ROWS), entry["output"] or from_json(NEW_ROWS), 1e-12)


@pytest.mark.parametrize("entry", recorded("hyperplane"))
def test_hyperplanes(entry):
    normal, offset = tuple(map(Fraction, entry["normal"])), Fraction(entry["offset"])
    assert loaded(entry) == sep.Hyperplane(normal, offset)


@pytest.mark.parametrize("entry", recorded("estimator"))
@pytest.mark.parametrize("library", ["pickle", "joblib"])
def test_estimators(entry, library):
    file = io.BytesIO(base64.b64decode(entry[library]))
    model = pickle.load(file) if library == "pickle" else joblib.load(file)
    parameters = json.loads(json.dumps(model.get_params()))
    assert parameters == type(model)().get_params() | entry["parameters"]
    refitted = clone(model).fit(X, LABELS[entry["labels"]])
    assert vars(model).keys() == vars(refitted).keys()
    if entry["predicted"] is None:
        np.testing.assert_allclose(model.transform(NEW_ROWS), entry["output"], 1e-12)
        assert model.network_ == refitted.network_
    else:
        np.testing.assert_allclose(model.decision_function(NEW_ROWS), entry["output"], 1e-12)
        assert model.predict(NEW_ROWS).tolist() == entry["predicted"]
        assert model.verdict_ == refitted.verdict_


@pytest.mark.parametrize("release", RELEASES)
def test_a_fresh_interpreter_needs_no_import_and_no_library(release):
    program = """if True:
        import base64, json, pickle, sys
        for entry in map(json.loads, open(sys.argv[1])):
            if entry["type"] != "estimator":
                print(type(pickle.loads(base64.b64decode(entry["pickle"]))).__name__)
    """
    command = [sys.executable, "-S", "-c", program, PICKLES / f"{release}.jsonl"]
    outcome = subprocess.run(command, cwd=PICKLES.parents[2], capture_output=True, text=True)
    assert set(outcome.stdout.split()) == {"Certificate", "Hyperplane", "Network"}
    assert outcome.stderr == ""


def test_other_missing_modules_stay_missing():
    with pytest.raises(ModuleNotFoundError):
        __import__("separability.certificate.absent")


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("separability"):
            assert module in ("separability", "separability.estimators")
            assert name in sys.modules[module].__all__
        return super().find_class(module, name)


@pytest.mark.parametrize("entry", recorded("certificate", "network", "hyperplane", "estimator"))
def test_new_pickles_name_only_public_classes(entry):
    value = loaded(entry)
    for protocol in (2, pickle.HIGHEST_PROTOCOL):
        again = PublicOnly(io.BytesIO(pickle.dumps(value, protocol))).load()
        if entry["type"] == "estimator":
            np.testing.assert_equal(vars(again), vars(value))
        else:
            assert again == value == copy.deepcopy(value)


@pytest.mark.parametrize("name", ["Hyperplane", "Network"])
def test_examples_of_the_classes_that_name_the_package(name):
    """pytest finds a class's examples by its `__module__`, so it passes these by."""
    kind, runner = getattr(sep, name), doctest.DocTestRunner()
    namespace = vars(inspect.getmodule(kind.__repr__))
    for examples in doctest.DocTestFinder().find(kind, module=False, globs=namespace):
        runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0
