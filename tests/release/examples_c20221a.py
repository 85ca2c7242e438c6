"""The calls that show what c20221a added. They run in a copy of `samples/`, as the others do."""

import numpy as np
import pandas as pd

import separability as sep
import theory
from tests.release import examples
from tests.release.examples import LABELS, X

CLINIC = "c20221a/clinic.csv"
MODELS = [
    f'{CLINIC} --formula "case ~ age * smoker + C(ward)"',
    f'{CLINIC} --formula "case ~ poly(age, 2) + log(dose) + I(age / 3) - 1"',
    f'{CLINIC} --formula "case ~ I(age > 60):ward"',
    f'{CLINIC} --formula "infected ~ vaccinated + age | ward"',
    f'{CLINIC} --formula "visits ~ age + isolated | ward^year" --family poisson',
    f'{CLINIC} --formula "went ~ age + ward" --family multinomial',
    f"""{CLINIC} --family ordinal
        --formula "C(pain, levels=['mild', 'moderate', 'severe']) ~ age + blocked" """,
    f'{CLINIC} --formula "case ~ age + smoker" --strata pair',
    f'{CLINIC} --formula "Surv(weeks, infected) ~ age + vaccinated"',
    'c20221a/assay.csv --formula "cbind(dead, alive) ~ dose"',
    'crossed.csv --formula "y ~ ." --fewest-rows',
    'ragged.csv --formula "y ~ a + g" --missing drop-rows',
    "touching.csv --family binomial --label y",
]
COMMANDS = [
    *examples.COMMANDS,
    "verify crossed.csv --degree auto --certificate degree.json --csv report.csv",
    "check degree.json crossed.csv",
    "verify apart.csv --no-intercept --csv report.csv",
    "verify crossed.csv --width 12 --activation tanh --certificate smooth.json",
    "check smooth.json crossed.csv",
    "export proof.json apart.csv --out exported",
    *(f"diagnose {model} --csv report.csv" for model in MODELS),
    "probe apart.npy crossed.npy --labels apart-labels.npy --out probed",
    "probe three.csv --out probed-classes",
    "sweep crossed.csv --width 2:20:6 --trials 20 --metrics predicted,probability --target 0.5"
    " --jobs 1 --out targeted",
    "sweep three.csv --width 4 --trials 2 --jobs 1 --out classes",
    "construct crossed.csv --cover --out constructed",
]
SMOOTH_SWEEP = {
    "width": [2, 12],
    "depth": [1, 2],
    "activation": ["tanh", "relu"],
    "trials": 3,
    "metrics": ["accuracy"],
    "target": 0.5,
}


def formula_frames():
    """Tables in memory, each with a formula. Booleans and dates are stored as such."""
    frame = pd.DataFrame(X, columns=["u", "v"]).assign(y=[0, 1, 1, 0, 0, 1], site=list("pppqqq"))
    return {
        "numbers and text": (frame, "y ~ u * site"),
        "Booleans": (frame.assign(b=frame.u > 0), "y ~ b:v"),
        "categories": (frame.astype({"site": "category"}), "y ~ v | site"),
        "a polynomial": (frame, "y ~ poly(u, 2):v"),
    }


def returned_objects():
    """One object of each type that the public functions return."""
    apart, crossed = LABELS["apart"], LABELS["crossed"]
    found = examples.returned_objects()
    frame, formula = formula_frames()["numbers and text"]
    diagnosis = sep.diagnose(frame, formula=formula)
    layer = theory.RandomLayer((-4, 4))
    sep.sweep("rings", width=4, trials=1, jobs=1, out="to-replay")
    return found | {
        "BoundComparison": found["compare_bounds()"],
        "Budget": sep.Budget(1),
        "CheckResult": sep.check(found["Certificate"], X, apart),
        "Construction": found["construct()"],
        "diagnose(formula=)": diagnosis,
        "diagnose().column_errors": sep.diagnose(X, apart).column_errors[0],
        "Probe": sep.probe({"input": np.array(X)}, crossed),
        "Replay": sep.replay("to-replay", 0),
        "theory.Prediction": theory.predict_width(X, [0, 1, 1, 0, 0, 1], [layer], effort=0.05),
        "theory.RandomLayer": layer,
    }
