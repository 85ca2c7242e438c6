"""From one row of a sweep to a certificate."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from separability.errors import InputError
from separability.evidence.network import Network
from separability.questions.sweep.execution import OUTPUTS
from separability.questions.sweep.sources import read_table
from separability.questions.sweep.stored_trial import find_trial, load_plan, recorded_verdict
from separability.questions.synthetic import is_built_in
from separability.questions.verify.run import verify
from separability.support.answer import TimeLimit, as_budget
from separability.support.files import PathLike, check_output, write_text


@dataclass(frozen=True)
class Replay:
    """A row of `trials.csv` that was decided again."""

    row: int
    verdict: str
    recorded: str | None
    """The verdict in `trials.csv`, if it has the row."""
    certificate: Path
    data: Path
    """The file to check the certificate against."""
    data_name: str
    trial: int
    network: Network

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        facts = {"row": self.row, "verdict": self.verdict, "recorded": self.recorded}
        return facts | {"certificate": str(self.certificate), "data": str(self.data)}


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
    plan = load_plan(folder, data)
    trial, target = find_trial(plan, row), Path(certificate or folder / f"row-{row}.json")
    name, reading = trial.job.curve.data, plan.spec.reading
    check_output(target, [name, reading.get("labels", name), *(folder / kept for kept in OUTPUTS)])
    path = Path(name)
    if is_built_in(name) or plan.spec.random_labels:
        path, text = target.with_suffix(".data.csv"), "".join(trial.data_lines())
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError(f"{path} holds other data and would be lost; choose another name")
        write_text(path, text)
        name, reading = os.path.abspath(path), {"label": "label"}
    table = replace(read_table(name, reading), warnings=())  # the sweep gave them
    positive, negative, network = reading.get("positive"), reading.get("negative"), trial.network()
    result = verify(table, positive=positive, negative=negative, network=network, time_limit=budget)
    result.certificate(budget).save(target)
    recorded, source = recorded_verdict(folder, row), trial.job.source.name
    return Replay(int(row), result.verdict, recorded, target, path, source, trial.trial, network)
