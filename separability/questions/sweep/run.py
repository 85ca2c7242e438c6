"""`sweep`: how likely is a random network to make the data separable?"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from separability.errors import InputError, Option
from separability.features.networks.options import NetworkAxes, with_network_options
from separability.questions.inputs import ReadKeywords, as_table, with_read_options
from separability.questions.split_options import Splitting
from separability.questions.sweep import report
from separability.questions.sweep.execution import run_sweep
from separability.questions.sweep.function import NetworkFunction
from separability.questions.sweep.plan import make_plan
from separability.questions.sweep.result import Sweep
from separability.questions.sweep.spec import ARRAYS, FUNCTION, Spec, make_spec
from separability.questions.sweep.tables import SUMMARY, TRIALS, WIDTHS
from separability.support.answer import warn_caller
from separability.support.files import PathLike

Values = str | Sequence[Any] | np.ndarray | None
"""Several values of a setting: a list, a range, or text such as "10:100:5"."""


class SweepKeywords(ReadKeywords, NetworkAxes[Values], total=False):
    """How to read the data, and the grid of networks."""


@with_network_options(Values)
@with_read_options
def sweep(
    X: Any = None,
    y: Any = None,
    *,
    spec: PathLike | None = None,
    out: PathLike | None = None,
    trials: int | None = None,
    seed: int | None = None,
    metrics: str | Sequence[str] | None = None,
    target: float | Values = None,
    random_labels: bool | None = None,
    standardize: bool | None = None,
    groups: Any = None,
    folds: Any = None,
    network: Callable[[int, int], Any] | None = None,
    time_limit: float | None = None,
    positive: Any = None,
    negative: Any = None,
    title: str | None = None,
    data: PathLike | Sequence[PathLike] | None = None,
    grid: list[dict[str, Any]] | None = None,
    spec_format: int | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[SweepKeywords],
) -> Sweep:
    """Measure how often random networks make the data separable, at each point of a grid.

    `X` and `y` are as for `verify`, or `X` names a built-in data set such as "rings:100". Each
    option of `random_network` takes one value or several, and the grid has every combination.
    `spec` is a TOML file of settings. Each of its keys is also a keyword, which overrides the file
    unless it is None. Every verdict is proved, on the network's exact features.

    - `trials`, `seed`: the number of networks at each grid point (100), and their seed (0).
    - `metrics`: besides the probability, any of `accuracy`, `margin`, `svm`, `predicted`,
      `hinge_loss` and `held_out`. `margin` with `predicted` also predicts the margin.
    - `target`: probabilities, for which `widths` gives each curve's width with its interval.
    - `random_labels`: draw the labels afresh in each trial.
    - `standardize`: draw the networks for columns of mean 0 and deviation 1.
    - `groups`, `folds`: how rows are held out for the metric `held_out`, as in `probe`.
    - `network`: a `function(width, seed)` that makes the networks instead. It returns a `Network`,
      a PyTorch module or a fitted `MLPClassifier`, or else the features themselves, with a row for
      each row of `X`. Those are decided as the numbers that they are. `seed` differs by trial.
    - `time_limit`: seconds for all widths of one trial. Widths that are left stay undecided.
      The grid's widths are decided first, and the search for the minimal width gets the rest.
    - `data`, `grid`: several data sets by name, and several grids, whose union is run.
    - `out`: a folder for the tables, the figure and a page. A second call resumes, or adds trials.
    - `jobs`, `scheduler`: processes, one a core by default, or the address of a Dask cluster.
      Neither changes a result. `progress` is called with the trials done and the trials wanted.

    >>> result = sweep("rings", width=[10, 30, 90], trials=20, jobs=1)
    >>> result.summary[["width", "separable"]].values.tolist()
    [[10, 0], [30, 15], [90, 20]]
    """
    scheduler, arrays = keywords.pop("scheduler", None), None
    settings: dict[str, Any] = {"data": data, "grid": grid, "spec_format": spec_format, **keywords}
    settings |= {"title": title, "trials": trials, "seed": seed, "metrics": metrics}
    settings |= {"target": target, "random_labels": random_labels, "time_limit": time_limit}
    settings |= {"positive": positive, "negative": negative, "standardize": standardize}
    settings |= {"groups": groups, "folds": folds}
    function = None if network is None else NetworkFunction(network)
    settings["network"] = None if function is None else FUNCTION
    if isinstance(X, str | os.PathLike) or X is None:
        if y is not None and not isinstance(y, str | int):
            raise InputError("X is a name, so y is the name or position of its label column")
        for key, value in (("data", X), ("label", y)):
            if settings.get(key) is None:
                settings[key] = value
    else:
        arrays, settings["data"] = partial(as_table, X, y), ARRAYS
    chosen = make_spec(spec, settings)
    plan = make_plan(chosen, arrays, function, _splitting_in_memory(chosen, groups, folds))
    warn_caller(warning for source in plan.sources.values() for warning in source.warnings)
    folder = Path(tempfile.mkdtemp() if out is None else out)
    if out is None:
        weakref.finalize(plan, shutil.rmtree, folder, ignore_errors=True)
    tables = run_sweep(plan, folder, jobs, scheduler, progress, with_figure=out is not None)
    warn_caller(report.cautions(plan, tables))
    # The small tables are read now, since a later call may change the folder.
    small = (SUMMARY, WIDTHS) if tables.widths else (SUMMARY,)
    files: dict[str, bytes | Path] = {name: (folder / name).read_bytes() for name in small}
    return Sweep(out, plan, tables, files | {TRIALS: folder.absolute() / TRIALS})


def _splitting_in_memory(spec: Spec, groups: Any, folds: Any) -> Splitting | None:
    """The options `groups` and `folds` if either is an array, which the spec does not hold."""
    if ARRAYS not in (spec.groups, spec.folds):
        return None
    chosen = {"groups": spec.groups, "folds": spec.folds}
    for name, given in ("groups", groups), ("folds", folds):
        if chosen[name] == ARRAYS:
            if given is None:
                raise InputError(f"this spec lacks its {name}; pass {Option(name)} again")
            chosen[name] = given
    return Splitting(**chosen)
