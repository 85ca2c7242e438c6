"""The data sets of reports/theory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from statsmodels import datasets as studies

from separability.questions.synthetic import built_in

MOST_ROWS = 400
SHAPING = (
    "rings:2 rings:3 rings:5 rings:10 rings:30 rings:100 rings:2,rings=5 spirals spirals:turns=1 "
    "checkerboard checkerboard:cells=3 gaussian:5,points=150"
)
FRESH = (
    "rings:7 rings:9 rings:2,seed=3 rings:4,points=600 rings:20,rings=4 spirals:turns=3 "
    "checkerboard:cells=5 gaussian:2,points=60 gaussian:20,points=200"
)


@dataclass(frozen=True)
class DataSet:
    """`shaped` is true if its measured widths were in view when the model was chosen."""

    name: str
    points: np.ndarray
    positive: np.ndarray
    real: bool = True
    shaped: bool = False


def standardised(points) -> np.ndarray:
    points = np.asarray(points, dtype=float)
    points = points[:, points.std(axis=0) > 0]
    return (points - points.mean(axis=0)) / points.std(axis=0)


def thinned(name: str, points, positive) -> DataSet:
    """Evenly spaced rows, at most `MOST_ROWS`, without the points that are in both classes."""
    step = -(-len(points) // MOST_ROWS)
    points, positive = np.asarray(points, dtype=float)[::step], np.asarray(positive)[::step]
    copies = np.unique(points, axis=0, return_inverse=True)[1]
    kept = ~(np.isin(copies, copies[positive]) & np.isin(copies, copies[~positive]))
    return DataSet(name, points[kept], positive[kept])


def synthetic() -> Iterator[DataSet]:
    for name in f"{SHAPING} {FRESH}".split():
        points, signs = built_in(name)
        yield DataSet(name, points, signs > 0, real=False, shaped=name in SHAPING.split())
    X, y = datasets.make_moons(300, noise=0.2, random_state=0)
    yield DataSet("moons", X, y == 1, real=False, shaped=True)
    X, y = datasets.make_circles(200, noise=0.1, factor=0.6, random_state=0)
    yield DataSet("noisy circles", X, y == 1, real=False)
    X, y = datasets.make_classification(250, 12, n_informative=4, random_state=0)
    yield DataSet("clusters with flipped labels", X, y == 1, real=False)


def from_scikit_learn() -> Iterator[DataSet]:
    X, y = datasets.load_iris(return_X_y=True)
    yield DataSet("iris", X[50:], y[50:] == 2, shaped=True)
    yield DataSet("iris, standardised", standardised(X[50:]), y[50:] == 2, shaped=True)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield DataSet("cancer", X[:300], y[:300] == 1, shaped=True)
    yield DataSet("cancer, standardised", standardised(X[:300]), y[:300] == 1, shaped=True)
    X, y = datasets.load_wine(return_X_y=True)
    yield DataSet("wine", X, y == 1, shaped=True)
    yield DataSet("wine, standardised", standardised(X), y == 1, shaped=True)
    X, y = datasets.load_digits(return_X_y=True)
    yield DataSet("digits, parity", X[:300], y[:300] % 2 == 1, shaped=True)
    for a, b in (3, 8), (4, 9):
        pair = np.isin(y, (a, b))
        yield DataSet(f"digits, {a} against {b}", X[pair], y[pair] == a, shaped=a == 3)
    X, y = datasets.load_diabetes(return_X_y=True)
    yield thinned("diabetes", X, y > np.median(y))


def from_statsmodels() -> Iterator[DataSet]:
    """Standardised. An outcome that is not binary is split at its median."""
    for name in ("spector", "ccard", "star98", "statecrime"):
        data = getattr(studies, name).load_pandas()
        outcome = data.endog.NABOVE / data.endog.sum(axis=1) if name == "star98" else data.endog
        yield thinned(name, standardised(data.exog), outcome > outcome.median())
    votes = studies.anes96.load_pandas().data
    yield thinned("anes96", standardised(votes.drop(columns="vote")), votes.vote == 1)


def from_files(folder: Path) -> Iterator[DataSet]:
    """UCI's files, under their own names."""
    for name, file, separator, header in [
        ("sonar", "sonar.all-data", ",", None),
        ("ionosphere", "ionosphere.data", ",", None),
        ("banknote", "data_banknote_authentication.txt", ",", None),
        ("divorce", "divorce.csv", ";", 0),
    ]:
        table = pd.read_csv(folder / file, sep=separator, header=header)
        yield thinned(name, table.iloc[:, :-1], table.iloc[:, -1] == table.iloc[0, -1])
    table = pd.read_csv(folder / "parkinsons.data")
    points = standardised(table.drop(columns=["name", "status"]))
    yield thinned("parkinsons, standardised", points, table.status == 1)
    table = pd.read_csv(
        folder / "breast-cancer-wisconsin.data", header=None, na_values="?"
    ).dropna()
    yield thinned("Wisconsin biopsies", table.iloc[:, 1:-1], table[10] == 4)
    table = pd.read_csv(folder / "tic-tac-toe.data", header=None)
    yield thinned("tic-tac-toe", pd.get_dummies(table.iloc[:, :-1]), table[9] == "positive")


def data_sets(folder: Path | None) -> Iterator[DataSet]:
    """All of them; UCI's only if `folder` is given."""
    yield from synthetic()
    yield from from_scikit_learn()
    yield from from_statsmodels()
    if folder is not None:
        yield from from_files(folder)
