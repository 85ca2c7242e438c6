"""`replay`: from one row of a sweep's `trials.csv` to a certificate."""

import csv
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from separability.errors import InputError
from separability.evidence.numerals import decimal_text
from separability.features.networks.standardize import StandardizedPoints
from separability.questions.folder import RECORD, read_record
from separability.questions.sweep import report
from separability.questions.sweep.execution import OUTPUTS, SPEC
from separability.questions.sweep.function import trial_seed
from separability.questions.sweep.plan import SweepPlan, Trial, make_plan
from separability.questions.sweep.result import Replay
from separability.questions.sweep.sources import read_table
from separability.questions.sweep.spec import ARRAYS, make_spec
from separability.questions.sweep.tables import TRIALS
from separability.questions.synthetic import is_built_in
from separability.questions.verify.run import verify
from separability.support.answer import TimeLimit, as_budget
from separability.support.files import PathLike, check_output, write_text


def replay(
    folder: PathLike,
    row: int,
    *,
    certificate: PathLike | None = None,
    data: PathLike | None = None,
    time_limit: TimeLimit = None,
) -> Replay:
    """Draw the network of a `row` of a sweep's `trials.csv` again, and decide it afresh.

    The `certificate` is saved, as `row-ROW.json` in the folder by default. Built-in data and random
    labels are written beside it. `data` is the sweep's data file, if it has moved.
    """
    folder, budget = Path(folder), as_budget(time_limit)
    plan = _load_plan(folder, data, row)
    trial, target = plan.find_trial(row), Path(certificate or folder / f"row-{row}.json")
    name, spec, reading = trial.job.curve.data, plan.spec, plan.spec.reading
    check_output(target, [name, reading.get("labels", name), *(folder / kept for kept in OUTPUTS)])
    data_file = Path(name)
    if is_built_in(name) or plan.spec.random_labels:
        data_file = target.with_suffix(".data.csv")
        _write_data(data_file, trial)
        name, reading = os.path.abspath(data_file), {"label": "label"}
        spec = replace(spec, reading=reading, groups=None, folds=None)
    table = replace(read_table(name, spec), warnings=())  # the sweep has issued them already
    positive, negative, network = reading.get("positive"), reading.get("negative"), trial.network()
    result = verify(table, positive=positive, negative=negative, network=network, time_limit=budget)
    result.certificate(budget).save(target)
    return Replay(
        row=int(row),
        verdict=result.verdict,
        recorded=_recorded(folder, row).get("verdict"),
        certificate=target,
        data=data_file,
        data_name=trial.job.source.name,
        trial=trial.number,
        network=network,
    )


def _load_plan(folder: Path, data: PathLike | None, row: int) -> SweepPlan:
    """The plan that made this folder. `data` is its data file, if that has moved since."""
    record = read_record(folder)
    if not (folder / SPEC).exists():
        raise InputError(f"{folder} holds no sweep; name the folder that {TRIALS} is in")
    if record is None:
        raise InputError(f"{folder / RECORD} is damaged or missing; repeat the sweep to restore it")
    spec = make_spec(folder / SPEC, {"data": data})
    if spec.network:
        cells = _recorded(folder, row)
        if not (cells.get("trial") or "").isdecimal():
            raise InputError(f"{folder / TRIALS} has no row {row}")
        seed = trial_seed(spec.seed, int(cells["trial"]))
        raise InputError(report.function_needed(row, cells["width"], seed))
    if ARRAYS in spec.data:
        raise InputError(
            "this sweep ran on arrays, so replay it in Python: "
            "verify(X, y, network=sweep(...).network(row)).certificate()"
        )
    plan = make_plan(spec)
    if changed := [key for key, value in plan.identity.items() if record.get(key) != value]:
        what = "the data" if "data" in changed else SPEC
        raise InputError(f"{what} has changed since the sweep in {folder}; restore it")
    return plan


def _write_data(path: Path, trial: Trial) -> None:
    """Write the trial's data for `check` to read, unless that would replace other data."""
    text = "".join(_data_lines(trial))
    if path.is_file() and path.read_bytes() != text.encode():
        raise InputError(f"{path} holds other data and would be lost; choose another name")
    write_text(path, text)


def _data_lines(trial: Trial) -> Iterator[str]:
    """The points and the trial's labels as lines of CSV, with every number written exactly."""
    points, labels = trial.job.source.points, trial.job.labels(trial.number)
    points = points.given if isinstance(points, StandardizedPoints) else points
    yield ",".join([*(f"x{j + 1}" for j in range(points.shape[1])), "label"]) + "\n"
    rows = points.exact(np.arange(len(labels))).fractions()
    for row, label in zip(rows, labels, strict=True):
        # A terminating decimal p/q has fewer digits than p and q have bits.
        digits = [x.numerator.bit_length() + x.denominator.bit_length() for x in row]
        yield ",".join([*map(decimal_text, row, digits), str(label)]) + "\n"


def _recorded(folder: Path, row: int) -> dict[str, str]:
    """The cells that `trials.csv` has in this row; none if the row cannot be read."""
    try:
        with (folder / TRIALS).open(encoding="utf-8", newline="") as file:
            found = (line for line in csv.DictReader(file) if line.get("row") == str(row))
            return next(found, {})
    except (OSError, ValueError, csv.Error):
        return {}
