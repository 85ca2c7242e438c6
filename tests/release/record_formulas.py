"""Record c20221a's certificates of formulas that today's rule reads otherwise.

Run this with that release, as `record_c20221a.py` says.
"""

import json
from pathlib import Path

import pandas as pd

import separability as sep

RECORDED = Path(__file__).with_name("formulas_c20221a.json")
DIFFERENCES = {
    "y ~ p:a": "takes 'p' as a factor",
    "y ~ I(a > 2):a": "takes 'I(a > 2)' as a factor",
    "y ~ poly(a, 2):p + a": "centres the powers",
    "y ~ center(a):m": "centres 'center(a)' on the rows left out too",
    "y ~ seen": "takes the dates of 'seen' as numbers unless",
    "y ~ kinds": None,
    "y ~ . - share - seen - kinds - digits - g": "leaves out the rows that miss 'w'",
    "share ~ a": "takes the outcome as proportions unless",
    "y ~ I(digits)": "each string of 'digits'",
    "y ~ a + -1": None,
    "y ~ digits": "each string of 'digits'",
    "y ~ g": "each string of 'g'",
    "y ~ I(a/-3)": "does not round 'a/-3'",
    "y ~ (a -  1) + p": "refuses it",
    "y ~ (a | p)": "random effect",
    "y ~ a + y": "leaves the outcome out",
    "y ~ a * p + poly(a, 2) + scale(a) + m": None,
}
"""What `check` must say about each formula; None where the two rules read it alike."""


def table():
    columns = {"y": [0, 1, 0, 1, 0], "a": [1, 2, 3, 4, 6], "p": [True, False, False, True, True]}
    columns |= {"m": [1, 3, 2, 2, None], "digits": [*"12123"], "g": ["a", "a ", "b", "b", "a"]}
    columns |= {"share": [0, 0.5, 0, 0.5, 0], "w": ["a", None, "b", "b", "a"]}
    seen = pd.date_range("2024-01-01", periods=5)
    return pd.DataFrame(columns).assign(seen=seen, kinds=pd.Categorical(seen))


def certificate(formula):
    return sep.diagnose(table(), formula=formula, missing="drop-rows").certificate().to_json()


if __name__ == "__main__":
    lines = [f"{json.dumps(each)}: {json.dumps(certificate(each))}" for each in DIFFERENCES]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
