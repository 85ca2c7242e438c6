"""Real tables as users have them, and tables of awkward shapes, with the flags that they need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest

NEED_DISTINCT_CLASSES = ("theory", "construct")
NEED_TWO_CLASSES = ("export", "diagnose", *NEED_DISTINCT_CLASSES)


@dataclass(frozen=True)
class Case:
    """A table, and what the commands should make of it."""

    source: Callable[[], pd.DataFrame] | str | None
    """What makes the table, or its file in ../shared/data, or None for a built-in data set."""
    flags: str
    verdict: str
    refusals: dict[str, str] = field(default_factory=dict)
    """The commands that must refuse the table, each with a pattern for its message."""
    model: str = ""
    """The flags of a regression that a statistician would fit to the table."""

    def path(self, name, request):
        """What to pass as the command's FILE. A table is saved in the working directory."""
        if self.source is None:
            return name
        if isinstance(self.source, str):
            return request.getfixturevalue("shared") / "data" / self.source
        self.source().to_csv(f"{name}.csv", index=False)
        return f"{name}.csv"


def of_scikit_learn(name):
    datasets = pytest.importorskip("sklearn.datasets")
    return getattr(datasets, f"load_{name}")(as_frame=True).frame


def of_statsmodels(name):
    return pytest.importorskip(f"statsmodels.datasets.{name}").load_pandas().data


def one_column():
    return pd.DataFrame({"x": np.arange(12) / 4, "label": list("aaabbbaaabbb")})


def five_rows():
    return pd.DataFrame({"u": [0, 1, 0, 1, 3], "v": [0, 0, 1, 1, 3], "label": list("aaaab")})


def two_rows():
    return pd.DataFrame({"u": [0.5, 1.5], "v": [2, 2], "label": list("ab")})


def repeated_rows():
    return pd.concat([five_rows()] * 6)


def a_row_in_both_classes():
    return pd.concat([five_rows(), five_rows().assign(label=list("baaab"))])


def all_rows_equal():
    return pd.DataFrame({"u": [1] * 8, "v": [0] * 8, "label": list("ab") * 4})


def a_rare_class():
    rows = np.random.default_rng(0).normal(size=(120, 3)).round(3)
    return pd.DataFrame(rows, columns=list("uvw")).assign(label=["rare"] + ["usual"] * 119)


def a_rare_third_class():
    return a_rare_class().assign(label=["rare"] + ["usual", "other"] * 59 + ["usual"])


def more_columns_than_rows():
    rows = np.random.default_rng(1).normal(size=(8, 40)).round(3)
    return pd.DataFrame(rows).add_prefix("gene").assign(label=list("ab") * 4)


def extreme_units():
    return five_rows().assign(u=lambda t: t.u * 1e150, v=lambda t: t.v * 1e-150)


def one_class():
    return five_rows().assign(label="a")


def scikit_learn(name, flags, verdict, **expected):
    return Case(partial(of_scikit_learn, name), flags, verdict, **expected)


def statsmodels(name, label, verdict, **expected):
    return Case(partial(of_statsmodels, name), f"--label {label}", verdict, **expected)


SEVERAL_CLASSES = dict.fromkeys(NEED_TWO_CLASSES, "two.class|positive")
POINT_IN_BOTH = dict.fromkeys(NEED_DISTINCT_CLASSES, "both classes")
TOO_MANY_NEURONS = {"construct": "neurons, above"}
ALL = ("verify", "diagnose", "probe", "sweep", "theory", "construct")

CASES = {
    "rings": Case(None, "", "inseparable"),
    "breast_cancer": scikit_learn("breast_cancer", "", "separable"),
    "iris": scikit_learn("iris", "", "inseparable", refusals=SEVERAL_CLASSES),
    "iris_pair": scikit_learn("iris", "--positive 1 --negative 2", "inseparable"),
    "wine": scikit_learn("wine", "--positive 1", "separable"),
    "digits": scikit_learn("digits", "--positive 3 --negative 8", "separable"),
    "diabetes": scikit_learn("diabetes", "--label sex", "inseparable"),
    "anes96": statsmodels(
        "anes96", "vote", "inseparable", model='--formula "PID ~ age + educ" --family multinomial'
    ),
    "ccard": statsmodels("ccard", "OWNRENT", "inseparable"),
    "committee": statsmodels("committee", "PRESTIGE", "inseparable"),
    "cpunish": statsmodels(
        "cpunish", "SOUTH", "separable", model='--formula "EXECUTIONS ~ ." --family poisson'
    ),
    "grunfeld": statsmodels("grunfeld", "firm", "inseparable", refusals=SEVERAL_CLASSES),
    "heart": statsmodels(
        "heart", "censors", "inseparable", model='--formula "Surv(survival, censors) ~ age"'
    ),
    "modechoice": statsmodels(
        "modechoice",
        "choice",
        "inseparable",
        model='--formula "choice ~ ttme + gc" --strata individual',
    ),
    "spector": statsmodels(
        "spector", "GRADE", "inseparable", model='--formula "GRADE ~ GPA * PSI"'
    ),
    "sonar": Case("sonar.all-data", "", "separable"),
    "wdbc": Case("wdbc.data", "--label 2 --drop 1", "separable"),
    "ionosphere": Case("ionosphere.data", "", "inseparable"),
    "banknote": Case("data_banknote_authentication.txt", "", "inseparable"),
    "heart_scale": Case("heart_scale", "", "inseparable"),
    "endometrial": Case("endometrial.csv", "--label HG", "inseparable", model='--formula "HG ~ ."'),
    "divorce": Case("divorce.csv", "", "separable"),
    "wisconsin": Case(
        "breast-cancer-wisconsin.data", "--label 11 --drop 1 --missing drop-rows", "inseparable"
    ),
    "parkinsons": Case("parkinsons.data", "--label status --drop name", "inseparable"),
    "tic_tac_toe": Case("tic-tac-toe.data", "--label 10", "inseparable"),
    "rice": Case("Rice_Cammeo_Osmancik.arff", "", "inseparable", TOO_MANY_NEURONS),
    "mushroom": Case("agaricus-lepiota.data", "--label 1", "separable", TOO_MANY_NEURONS),
    "one_column": Case(one_column, "", "inseparable"),
    "five_rows": Case(five_rows, "", "separable"),
    "two_rows": Case(two_rows, "", "separable"),
    "repeated_rows": Case(repeated_rows, "", "separable"),
    "a_row_in_both_classes": Case(a_row_in_both_classes, "", "inseparable", POINT_IN_BOTH),
    "all_rows_equal": Case(all_rows_equal, "", "inseparable", POINT_IN_BOTH),
    "a_rare_class": Case(a_rare_class, "", "inseparable"),
    "a_rare_third_class": Case(a_rare_third_class, "", "inseparable", SEVERAL_CLASSES),
    "more_columns_than_rows": Case(more_columns_than_rows, "", "separable"),
    "extreme_units": Case(extreme_units, "", "separable"),
    "one_class": Case(one_class, "--label label", "", dict.fromkeys(ALL, "one class|only")),
}
