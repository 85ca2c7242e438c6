"""Find the network and the data behind one row of `trials.csv`."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from separability.errors import InputError
from separability.evidence.network import Network
from separability.evidence.numerals import decimal_text
from separability.features.networks.neurons import Neurons
from separability.questions.folder import RECORD, read_record
from separability.questions.sweep.execution import SPEC, TRIALS
from separability.questions.sweep.plan import SweepPlan, make_plan
from separability.questions.sweep.spec import ARRAYS, make_spec
from separability.questions.sweep.trials import CurveJob
from separability.support.files import PathLike
from separability.support.validation import require_int


@dataclass(frozen=True)
class Trial:
    """One row of `trials.csv`."""

    job: CurveJob
    trial: int
    width: int

    def network(self) -> Network:
        """The network that was drawn."""
        job = self.job
        neurons = Neurons(job.source.points.shape[1], job.spec.seed, self.trial)
        return neurons.network(job.curve.shape(self.width), job.curve.distribution)

    def data_lines(self) -> Iterator[str]:
        """The points and this trial's labels as CSV, in decimals that are exact."""
        points, labels = self.job.source.points, self.job.labels(self.trial)
        yield ",".join([*(f"x{j + 1}" for j in range(points.shape[1])), "label"]) + "\n"
        for row, label in zip(
            points.exact(np.arange(len(labels))).fractions(), labels, strict=True
        ):
            # A terminating decimal p/q has fewer digits than p and q have bits.
            digits = [x.numerator.bit_length() + x.denominator.bit_length() for x in row]
            yield ",".join([*map(decimal_text, row, digits), str(label)]) + "\n"


def find_trial(plan: SweepPlan, row: int) -> Trial:
    """Rows count from 0, by curve, then trial, then width."""
    rest = require_int("the row", row, 0)
    for job in plan.jobs:
        trial, index = divmod(rest, len(job.curve.widths))
        if trial < job.trials:
            return Trial(job, trial, job.curve.widths[index])
        rest -= job.trials * len(job.curve.widths)
    raise InputError(f"there is no row {row}; {TRIALS} has rows 0 to {row - rest - 1}")


def load_plan(folder: Path, data: PathLike | None = None) -> SweepPlan:
    """The plan that made this folder; with `data`, on a file that has moved since."""
    record = read_record(folder)
    if not (folder / SPEC).exists():
        raise InputError(f"{folder} holds no sweep; name the folder that {TRIALS} is in")
    if record is None:
        raise InputError(f"{folder / RECORD} is damaged or missing; repeat the sweep to restore it")
    spec = make_spec(folder / SPEC, {"data": data})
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


def recorded_verdict(folder: Path, row: int) -> str | None:
    """What `trials.csv` says of this row; None if it does not have it."""
    try:
        with (folder / TRIALS).open(encoding="utf-8", newline="") as file:
            found = (line for line in csv.DictReader(file) if line.get("row") == str(row))
            return next(found, {}).get("verdict")
    except (OSError, ValueError, csv.Error):
        return None
