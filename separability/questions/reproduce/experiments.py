"""What the study runs: the spec of each experiment, and the data of the two illustrations."""

import math
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import theory
from separability.errors import InputError, Option
from separability.points import Floats
from separability.questions.folder import Row
from separability.questions.sweep.plan import SweepPlan, make_plan
from separability.questions.sweep.spec import make_spec
from separability.questions.synthetic import built_in
from separability.support.files import write_csv
from separability.support.parallel import single_threaded_blas
from separability.support.validation import require_choice

SPECS = Path(__file__).with_name("specs")
FULL_TRIALS = 1000
GS22_FILES = ("check20.csv", "check21.csv")
SHARES = {"width50": 0.5, "width95": 0.95}
PUBLISHED = {
    ("gs22-svm-2d", 1): (32, 52),
    ("gs22-svm-2d", 2): (33, 43),
    ("gs22-svm-2d", 3): (36, 48),
    ("gs22-svm-100d", 1): (125, 138),
    ("gs22-svm-100d", 2): (134, 150),
    ("gs22-svm-100d", 3): (147, ">150"),
}
"""The 50% and 95% widths in the study's figures 4 and 5, by depth, read off to within 2 neurons."""
SETTINGS = ["data", "depth", "max_bias", "bias", "bias_rule", "tied", "activation", "leak"]
"""The columns of a summary that name a curve in `widths.csv`."""
_REAL_DATA = ("digits", "cancer")
"""Data sets from scikit-learn. An experiment on one of them has a name that ends in its name."""
_SIX_POINTS: list[list[float]] = [[3, 1], [-2, 2], [1, -2], [-1, -1.5], [0.5, 1], [0, 0]]
_SIX_SIGNS = [1, -1, -1, 1, -1, 1]

FIGURES: dict[str, tuple[str, ...]] = {
    "figure01": (),
    "figure02": (),
    "figure03": ("figure03", "svm-2d"),
    "figure04": ("figure04", "svm-2d"),
    "figure05": ("figure05", "svm-100d"),
    **{f"figure{number:02}": (f"figure{number:02}",) for number in range(6, 11)},
    "tied": ("tied",),
    "activations": ("activations-100d", "deep-step"),
    "smooth": ("smooth",),
    "gs22": ("gs22-exact", "gs22-svm-2d", "gs22-svm-100d"),
    "draws": ("draws",),
    "deep": ("deep-2d", "deep-100d"),
    "harder": ("harder", "digits"),
    "training": ("narrow",),
    "hinge": ("hinge-2d", "hinge-100d"),
    "held-out": ("held-out-cancer", "held-out-digits"),
}
"""The experiments that each figure shows. It needs the first, and includes the others if run."""


def choose_figures(given: Iterable[str | int], gs22: Path | None) -> list[str]:
    """The full names of the given figures, in order. If none is given, all that can be made."""
    words = [word.strip() for item in given for word in str(item).split(",")]
    known = {name.removeprefix("figure").lstrip("0"): name for name in FIGURES}
    wanted = {known[require_choice("the figure", word, known)] for word in words}
    if gs22 is None and "gs22" in wanted:
        files = " and ".join(GS22_FILES)
        raise InputError(f"the figure gs22 needs {Option('gs22')}, a folder with {files}")
    if gs22 is not None and (absent := [n for n in GS22_FILES if not (gs22 / n).is_file()]):
        raise InputError(f"{gs22 / absent[0]} does not exist; name the folder of GS22's two files")
    everything = [name for name in FIGURES if name != "gs22" or gs22 is not None]
    return [name for name in everything if name in wanted or not wanted]


def has_sklearn() -> bool:
    """Whether scikit-learn is installed, which has the SVM, t-SNE and the real data sets."""
    return find_spec("sklearn") is not None


def experiments_of(figures: Iterable[str], svm: bool) -> list[str]:
    """The names of the experiments to run for these figures."""
    names = dict.fromkeys(name for figure in figures for name in FIGURES[figure])
    if not has_sklearn():
        return [name for name in names if "svm" not in name and not name.endswith(_REAL_DATA)]
    return [name for name in names if svm or "svm" not in name]


def scaled_trials(shipped: int, trials: int) -> int:
    """The trials of an experiment when the study's figures get `trials` in place of 1,000.

    >>> scaled_trials(1000, 20), scaled_trials(200, 20), scaled_trials(50, 20)
    (20, 4, 2)
    """
    return max(math.ceil(shipped * trials / FULL_TRIALS), min(trials, 2))


def plan_experiment(name: str, trials: int, runs: Path, gs22: Path | None) -> SweepPlan:
    """The plan of the experiment with this name. Its real data is first written into `runs`."""
    if name.endswith(_REAL_DATA):
        _write_real_data(runs / f"{name.split('-')[-1]}.csv")
    file = SPECS / f"{name}.toml"
    folder = gs22 if name.startswith("gs22") else runs
    count = scaled_trials(make_spec(file, {}, folder).trials, trials)
    return make_plan(make_spec(file, {"trials": count}, folder))


def _write_real_data(path: Path) -> None:
    from sklearn.datasets import load_breast_cancer, load_digits

    if path.stem == "digits":
        data, label = load_digits(), "parity"
        values, classes = data.data.astype(int), np.array(["even", "odd"])[data.target % 2]
    else:
        data, label = load_breast_cancer(), "diagnosis"
        values, classes = data.data, data.target_names[data.target]
    columns = [*map(str, data.feature_names), label]
    cells = ([*row, name] for row, name in zip(values.tolist(), classes.tolist(), strict=True))
    write_csv(path, columns, (dict(zip(columns, row, strict=True)) for row in cells))


def six_point_layer() -> tuple[theory.Dataset, theory.Layer]:
    """Figure 1's six points, and the layer that GS22's Algorithm 1 builds for them."""
    data = theory.Dataset(_SIX_POINTS, _SIX_SIGNS)
    return data, theory.build_layer(data)


def construction_rows() -> list[Row]:
    """Figure 1's table: each neuron of Algorithm 1 in order, with the point that it cuts off."""
    _, layer = six_point_layer()
    columns = ("order", "x1", "x2", "label", "w1", "w2", "bias")
    neurons = enumerate(zip(layer.centres, layer.weights, layer.biases, strict=True), 1)
    cells = [
        [order, *_SIX_POINTS[point], _SIX_SIGNS[point], *map(float, (*weights, bias))]
        for order, (point, weights, bias) in neurons
    ]
    return [dict(zip(columns, row, strict=True)) for row in cells]


def data_view_rows() -> list[Row]:
    """Figure 2's table: the 2-D rings, and the 100-D rings embedded in the plane."""
    values, signs = built_in("rings:100")
    method, embedded = _embed(values)
    views = {"2-D rings": built_in("rings"), f"100-D rings, by {method}": (embedded, signs)}
    return [
        {"view": name, "x": round(x, 4), "y": round(y, 4), "label": sign}
        for name, (points, labels) in views.items()
        for (x, y), sign in zip(points.tolist(), labels.tolist(), strict=True)
    ]


def _embed(values: Floats) -> tuple[str, Floats]:
    """The name of an embedding method, and the points' coordinates in the plane by it."""
    with single_threaded_blas():
        if not has_sklearn():
            centred = values - values.mean(axis=0)
            return "PCA", centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        from sklearn.manifold import TSNE

        return "t-SNE", TSNE(method="exact", random_state=0).fit_transform(values)
