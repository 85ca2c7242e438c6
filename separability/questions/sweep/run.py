"""How likely is a random network to make the data separable?"""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from separability.errors import InputError
from separability.evidence.network import Network
from separability.features.networks.options import NetworkAxes, with_network_options
from separability.questions.folder import Contents, FigureFile, write_folder
from separability.questions.inputs import ReadKeywords, as_table, with_read_options
from separability.questions.sweep.execution import (
    SUMMARY,
    TRIALS,
    WIDTHS,
    Tables,
    run_sweep,
    sweep_page,
)
from separability.questions.sweep.plan import SweepPlan, make_plan
from separability.questions.sweep.plot import SweepPicture, varying_parameters
from separability.questions.sweep.spec import ARRAYS, make_spec
from separability.questions.sweep.stored_trial import find_trial
from separability.support.answer import Answer, warn_caller
from separability.support.figures import FORMATS
from separability.support.files import PathLike
from separability.support.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

Values = str | Sequence[Any] | np.ndarray | None
"""Several values of a setting: a list, a range, or text such as "10:100:5"."""


class SweepKeywords(ReadKeywords, NetworkAxes[Values], total=False):
    """How to read the data, and the grid of networks."""


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Answer):
    """The results of `sweep`. Its tables are those of the CSV files, and load on first use."""

    out: PathLike | None
    """The results folder, if one was asked for."""
    _plan: SweepPlan
    _tables: Tables
    _files: Mapping[str, bytes]
    _trials: Path

    @cached_property
    def summary(self) -> "DataFrame":
        """A row for each grid point."""
        return _read(io.BytesIO(self._files[SUMMARY]))

    @property
    def table(self) -> "DataFrame":
        """The same as `summary`."""
        return self.summary

    @cached_property
    def trials(self) -> "DataFrame":
        """A row for each trial of each grid point."""
        table = _read(self._trials)
        # A later call may have added trials to the folder.
        table = table[table["trial"] < self._plan.spec.trials].reset_index(drop=True)
        return table.assign(row=table.index)

    @cached_property
    def widths(self) -> "DataFrame | None":
        """A row for each curve and `target`; None without a target."""
        if WIDTHS not in self._files:
            return None
        return _read(io.BytesIO(self._files[WIDTHS]), "width", "width_high", "predicted_width")

    @property
    def undecided(self) -> int:
        """The number of networks without a verdict."""
        return sum(row["undecided"] for row in self._tables.summary)

    @property
    def varying(self) -> list[str]:
        """The columns that tell the grid points apart."""
        return varying_parameters(self._tables.summary)

    @property
    def notes(self) -> list[str]:
        """A line on each data set: its size, its radius, and how it was read."""
        return [source.describe() for source in self._plan.sources.values()]

    def network(self, row: int) -> Network:
        """The network behind this row of `trials`, ready for `verify`."""
        return find_trial(self._plan, row).network()

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""
        summary, widths = ([*map(dict, rows)] for rows in self._tables[:2])
        facts = {"out": self.out and str(self.out), "undecided": self.undecided, "summary": summary}
        return facts | {"widths": widths} if widths else facts

    def __repr__(self) -> str:
        points, trials = len(self._tables.summary), self._plan.spec.trials
        return f"<Sweep of {counted(points, 'grid point')}, {counted(trials, 'trial')} each>"

    @cached_property
    def _picture(self) -> SweepPicture:
        return SweepPicture(self._tables.summary, self._plan.title)

    def _draw(self, ax: "Axes") -> None:
        self._picture.draw_alone(ax)

    def _fill(self, figure: "Figure") -> "Axes":
        return self._picture.fill(figure)

    def _figure_size(self) -> tuple[float, float]:
        return self._picture.size


def _read(file: Path | io.BytesIO, *widths: str) -> "DataFrame":
    """A table with the very floats that were written. Only an empty cell is missing."""
    import pandas

    types = {"data": str, "layers": str} | dict.fromkeys(("minimal_width", *widths), "Int64")
    rounds = tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1)
    exactly: dict[str, Any] = {"float_precision": "round_trip"} if rounds else {}
    return pandas.read_csv(file, dtype=types, keep_default_na=False, na_values=[""], **exactly)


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
    """Decide many random networks, on their true features, at each point of a grid.

    `X` and `y` are as for `verify`, or `X` names a built-in data set such as "rings:100". Each
    option of `random_network` takes one value or several, and the lists are crossed. Every key of
    a spec is a keyword, which overrides that of the TOML file `spec` unless it is None.

    - `trials`, `seed`: the networks at each grid point, 100 by default, and their seed, 0.
    - `metrics`: besides the probability, any of `accuracy`, `margin`, `svm` and `predicted`.
    - `target`: probabilities, for which `widths` gives each curve's width with its interval.
    - `random_labels`: draw the labels afresh in each trial.
    - `time_limit`: seconds for all widths of one trial; the rest are undecided.
    - `data`, `grid`: several data sets by name, and several grids, which are united.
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
    settings |= {"positive": positive, "negative": negative}
    if isinstance(X, str | os.PathLike) or X is None:
        if y is not None and not isinstance(y, str | int):
            raise InputError("X is a name, so y is the name or position of its label column")
        for key, value in (("data", X), ("label", y)):
            if settings.get(key) is None:
                settings[key] = value
    else:
        arrays, settings["data"] = partial(as_table, X, y), ARRAYS
    plan = make_plan(make_spec(spec, settings), arrays)
    warn_caller(warning for source in plan.sources.values() for warning in source.warnings)
    folder = Path(tempfile.mkdtemp() if out is None else out)
    if out is None:
        weakref.finalize(plan, shutil.rmtree, folder, ignore_errors=True)
    tables = run_sweep(plan, folder, jobs, scheduler, progress)
    small = (SUMMARY, WIDTHS) if tables.widths else (SUMMARY,)
    files = {name: (folder / name).read_bytes() for name in small}
    result = Sweep(out, plan, tables, files, folder.absolute() / TRIALS)
    if out is not None:
        picture = SweepPicture(tables.summary, plan.title)
        figure = FigureFile("figure", plan.title, picture.fill, picture.size, FORMATS)
        write_folder(folder, Contents(figures=[figure], page=sweep_page(plan, tables)))
    warn_caller(tables.unpredicted)
    return result
