"""How likely is a random network to make the data separable?"""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.api.inputs import as_table
from separability.api.verify import verify
from separability.errors import InputError
from separability.evidence.network import Network
from separability.studies.sweep.plan import SweepPlan, make_plan
from separability.studies.sweep.replay import Trial, find_trial, load_plan, recorded_verdict
from separability.studies.sweep.run import OUTPUTS, SUMMARY, TRIALS, run_sweep, write_report
from separability.studies.sweep.sources import read_problem
from separability.studies.sweep.spec import ARRAYS, make_spec
from separability.studies.synthetic import is_built_in
from separability.support.budget import Budget
from separability.support.files import PathLike, check_output, write_text

if TYPE_CHECKING:
    from pandas import DataFrame


class Sweep:
    """The results of `sweep`. Its tables are those of the CSV files, and load on first use."""

    def __init__(self, plan: SweepPlan, folder: Path) -> None:
        self._plan, self._folder = plan, folder.absolute()

    @cached_property
    def summary(self) -> "DataFrame":
        """A row for each grid point."""
        return self._read(SUMMARY)

    @cached_property
    def trials(self) -> "DataFrame":
        """A row for each trial of each grid point."""
        return self._read(TRIALS)

    def network(self, row: int) -> Network:
        """The network behind this row of `trials`, ready for `verify`."""
        return find_trial(self._plan, row).network()

    def __repr__(self) -> str:
        points = sum(len(job.curve.widths) for job in self._plan.jobs)
        return f"<Sweep of {points:,} grid points, {self._plan.spec.trials:,} trials each>"

    def _read(self, name: str) -> "DataFrame":
        import pandas

        types = {"data": "str", "layers": "str", "minimal_width": "Int64"}
        return pandas.read_csv(self._folder / name, dtype=types)


def sweep(
    X: Any = None,
    y: Any = None,
    *,
    spec: PathLike | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Sweep:
    """Decide many random networks, on their true features, at each point of a grid.

    `X` and `y` are as for `verify`, or `X` names a built-in data set such as "rings:100".
    `settings` are the keys of a spec, and override those of the TOML file `spec`: `trials`,
    `seed`, `metrics`, and the grid's `width`, `depth`, `max_bias` and other options of
    `random_network`, each one value or a list.

    With `out`, the tables, a figure and a page are written to that folder, and a second call
    resumes. `jobs` is all cores by default, and `scheduler` is the address of a Dask cluster;
    neither changes a result. `progress` is called with the trials done and the trials wanted.

    >>> result = sweep("rings", width=[10, 30, 90], trials=20, jobs=1)
    >>> result.summary[["width", "separable"]].values.tolist()
    [[10, 0], [30, 15], [90, 20]]
    """
    arrays = None
    if isinstance(X, str | os.PathLike) or X is None:
        if y is not None and not isinstance(y, str | int):
            raise InputError("X is a name, so y is the name or position of its label column")
        settings = {"data": X, "label": y} | settings
    elif y is None:
        raise InputError("the labels are missing; pass them as y")
    else:
        arrays, settings = partial(as_table, X, y), settings | {"data": ARRAYS}
    plan = make_plan(make_spec(spec, settings), arrays)
    for source in plan.sources.values():
        for warning in source.warnings:
            warnings.warn(warning, stacklevel=2)
    result = Sweep(plan, folder := Path(tempfile.mkdtemp() if out is None else out))
    if out is None:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    rows = run_sweep(plan, folder, jobs, scheduler, progress)
    if out is not None:
        write_report(plan, folder, rows)
    return result


@dataclass(frozen=True)
class Replay:
    """A row that was decided again. `data` is the file to check its certificate against."""

    trial: Trial
    verdict: str
    recorded: str | None
    data: Path


def replay_row(
    folder: Path, row: int, certificate: Path, data: str | None, budget: Budget
) -> Replay:
    """Draw a row's network again, decide it afresh, and save the certificate."""
    plan = load_plan(folder, data)
    trial = find_trial(plan, row)
    name, reading = trial.job.curve.data, plan.spec.reading
    kept = [folder / output for output in OUTPUTS]
    check_output(certificate, [name, reading.get("labels", name), *kept])
    if is_built_in(name) or plan.spec.random_labels:
        path, text = certificate.with_suffix(".data.csv"), "".join(trial.data_lines())
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError(f"{path} holds other data and would be lost; choose another name")
        write_text(path, text)
        name, reading = os.path.abspath(path), {"label": "label"}
    else:
        path = Path(name)
    problem = read_problem(name, reading)
    positive, negative = problem.labels
    table = replace(problem.table, warnings=())  # the sweep gave them
    result = verify(
        table, positive=positive, negative=negative, network=trial.network(), time_limit=budget
    )
    result.certificate(budget).save(certificate)
    return Replay(trial, result.verdict, recorded_verdict(folder, row), path)
