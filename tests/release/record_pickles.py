"""Record what a release pickles. Run this with that release, never with later code.

    git worktree add ../release dc63197 && rm -r ../release/tests
    PYTHONPATH=../release:. python -P -m tests.release.record_pickles dc63197

Each line of `pickles/RELEASE.jsonl` holds one pickle in base 64, beside what the pickled object
did in that release. `test_pickles.py` asks the loaded object to do it again.
"""

import base64
import io
import json
import pickle
import sys
import warnings
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import separability as sep
from separability.estimators import HardMarginClassifier, RandomFeatures
from tests.release.examples import LABELS, SAMPLES, X, recorded, rows_of

PICKLES = Path(__file__).resolve().parent / "pickles"
NEW_ROWS = [[0.5, 0.5], [2, 1], [-3, 7], [4, 0.125]]
FORMULAS = [
    {"formula": "y ~ u * site"},
    {"formula": "y ~ poly(u, 2) + log(v + 1) + I(u > 0):C(site) - 1"},
    {"formula": "y ~ v | site"},
    {"formula": "y ~ .", "fewest_rows": True},
    {"formula": "y ~ v", "strata": "site"},
    {"formula": "y ~ u", "family": "poisson"},
    {"formula": "Surv(u, y) ~ v"},
]


def formula_frame():
    return pd.DataFrame(X, columns=["u", "v"]).assign(y=[0, 1, 1, 0, 0, 1], site=list("pppqqq"))


def entry(name, value, **facts):
    return {"name": name, **facts, "pickle": base64.b64encode(pickle.dumps(value)).decode()}


def estimators(is_first_release):
    models = [
        (HardMarginClassifier(), "apart"),
        (HardMarginClassifier(time_limit=60), "three"),
        (HardMarginClassifier(on_failure="ignore"), "crossed"),
        (RandomFeatures(5, random_state=3), "crossed"),
        (RandomFeatures((4, 3), activation="leaky", leak=0.25, random_state=1), "crossed"),
    ]
    if not is_first_release:
        models += [
            (HardMarginClassifier(intercept=False, on_failure="ignore"), "apart"),
            (RandomFeatures(4, activation="tanh", gain=0.5, tied=True, random_state=2), "crossed"),
        ]
    for model, labels in models:
        model.fit(X, LABELS[labels])
        method = model.transform if hasattr(model, "transform") else model.decision_function
        file = io.BytesIO()
        joblib.dump(model, file)
        yield entry(
            " ".join(repr(model).split()),
            model,
            type="estimator",
            labels=labels,
            parameters=model.get_params(),
            output=method(NEW_ROWS).tolist(),
            predicted=model.predict(NEW_ROWS).tolist() if hasattr(model, "predict") else None,
            joblib=base64.b64encode(file.getvalue()).decode(),
        )


def networks(is_first_release):
    activations = ["relu", "leaky", "step", "linear"]
    found = [sep.Network([([[1, 0], [0.5, -2]], [0, 1])], scales=[3])]
    if not is_first_release:
        activations += ["tanh", "sigmoid", "gelu", "cos"]
        found.append(sep.Network([([[1, 2]], [0]), ([[3]], [1])], ["relu", "tanh"]))
    found += [sep.random_network(2, 3, 2, radius=5, activation=name) for name in activations]
    for network in found:
        output = None if is_first_release else network(NEW_ROWS).tolist()
        yield entry(repr(network), network, type="network", stored=network.to_json(), output=output)


def hyperplanes():
    planes = {
        "of verify": sep.verify(X, LABELS["apart"]).hyperplane,
        "of max_margin": sep.max_margin(X, LABELS["apart"]).hyperplane,
        "of several classes": sep.verify(X, LABELS["three"]).scores[-1],
    }
    for name, plane in planes.items():
        numbers = {"normal": list(map(str, plane.normal)), "offset": str(plane.offset)}
        yield entry(name, plane, type="hyperplane", **numbers)


def fresh_certificates(is_first_release):
    """Certificates as the solver made them, which were never JSON."""
    network = sep.random_network(2, 8, radius=5)
    questions = [("verify", {}), ("verify", {"margin": True}), ("verify", {"network": network})]
    questions += [("diagnose", {"positive": "a"})]
    questions += [("diagnose", {"positive": "a", "intercept": False})]
    if not is_first_release:
        smooth = sep.random_network(2, 4, radius=5, activation="tanh")
        more = {"intercept": False}, {"degree": 2}, {"degree": "auto"}, {"network": smooth}
        questions += [("verify", keywords) for keywords in more]
    for labels, y in LABELS.items():
        for function, keywords in questions:
            proof = getattr(sep, function)(np.array(rows_of(labels)), y, **keywords).certificate()
            name = f"{function} {labels} {keywords}"
            yield entry(name, proof, type="certificate", labels=labels, stored=proof.to_json())
    for keywords in [] if is_first_release else FORMULAS:
        proof = sep.diagnose(formula_frame(), **keywords).certificate()
        yield entry(f"diagnose {keywords}", proof, type="certificate", stored=proof.to_json())


def loaded_certificates(is_first_release):
    """Certificates of files, after a check: one for each kind of claim and of reading."""
    seen = set()
    for sample in recorded(("" if is_first_release else "c20221a/") + "file-certificates"):
        stored = sample["stored"]
        reading = stored["reading"]
        traits = {(reading["format"], *sorted(reading)), (stored["verdict"], *sorted(stored))}
        traits.add(stored.get("family"))
        if traits <= seen:
            continue
        seen |= traits
        proof = sep.Certificate.from_json(stored)
        sep.check(proof, sample["file"])
        name, file = sample["command"], sample["file"]
        yield entry(name, proof, type="certificate", file=file, stored=proof.to_json())


if __name__ == "__main__":
    release = sys.argv[1]
    first = release == "dc63197"
    warnings.simplefilter("ignore")
    with chdir(SAMPLES):
        entries = [*estimators(first), *networks(first), *hyperplanes()]
        entries += [*fresh_certificates(first), *loaded_certificates(first)]
    lines = (json.dumps(each, separators=(",", ":")) + "\n" for each in entries)
    (PICKLES / f"{release}.jsonl").write_text("".join(lines))
