"""The experiments: their specs, their data, and what each needs."""

import math
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from separability.errors import InputError
from separability.questions.sweep.plan import SweepPlan, make_plan
from separability.questions.sweep.spec import make_spec
from separability.support.files import write_csv
from separability.support.validation import require_choice

SPECS = Path(__file__).with_name("specs")
FULL_TRIALS = 1000
GS22_FILES = ("check20.csv", "check21.csv")
WITHOUT_SKLEARN = (
    "without scikit-learn the SVM and the digits are left out, and PCA stands in for t-SNE; "
    "install separability[sklearn]"
)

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
}
"""Each figure, with the specs that it draws. The first is essential; the others add to it."""


def choose_figures(given: Iterable[str | int], gs22: Path | None) -> list[str]:
    """The names of these figures, which may be numbers; all that can be made if none is given."""
    words = [word.strip() for item in given for word in str(item).split(",")]
    known = {name.removeprefix("figure").lstrip("0"): name for name in FIGURES}
    wanted = {known[require_choice("the figure", word, known)] for word in words}
    if gs22 is None and "gs22" in wanted:
        raise InputError(f"the figure gs22 needs --gs22, a folder with {' and '.join(GS22_FILES)}")
    if gs22 is not None and (absent := [n for n in GS22_FILES if not (gs22 / n).is_file()]):
        raise InputError(f"{gs22 / absent[0]} does not exist; name the folder of GS22's two files")
    everything = [name for name in FIGURES if name != "gs22" or gs22 is not None]
    return [name for name in everything if name in wanted or not wanted]


def has_sklearn() -> bool:
    """Whether the SVM, t-SNE and the digits are at hand."""
    return find_spec("sklearn") is not None


def experiments_of(figures: Iterable[str], svm: bool) -> list[str]:
    """The specs to run for these figures."""
    names = dict.fromkeys(name for figure in figures for name in FIGURES[figure])
    left_out = ("svm", "digits") if not has_sklearn() else () if svm else ("svm",)
    return [name for name in names if not any(word in name for word in left_out)]


def scaled_trials(shipped: int, trials: int) -> int:
    """The trials of an experiment when the study's figures get `trials` in place of 1,000.

    >>> scaled_trials(1000, 20), scaled_trials(200, 20), scaled_trials(50, 20)
    (20, 4, 2)
    """
    return max(math.ceil(shipped * trials / FULL_TRIALS), min(trials, 2))


def plan_experiment(name: str, trials: int, runs: Path, gs22: Path | None) -> SweepPlan:
    """The plan of a shipped spec. Data that has to be written first goes into `runs`."""
    if name == "digits":
        _write_digits(runs / "digits.csv")
    file, folder = SPECS / f"{name}.toml", gs22 if name.startswith("gs22") else runs
    count = scaled_trials(make_spec(file, {}, folder).trials, trials)
    return make_plan(make_spec(file, {"trials": count}, folder))


def _write_digits(path: Path) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    columns = [*digits.feature_names, "parity"]
    rows = (
        dict(zip(columns, [*map(int, pixels), ("even", "odd")[digit % 2]], strict=True))
        for pixels, digit in zip(digits.data, digits.target, strict=True)
    )
    write_csv(path, columns, rows)
