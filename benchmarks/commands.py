"""The whole command, from starting Python to the last line of output."""

import csv
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import problems
from benchmarks.timing import COMMAND, Contest, Timing, command_seconds, judge

IMPORTS = "import pandas, sklearn.svm"


def _verify(path: Path, separable: bool, *flags: str, runs: int = 3) -> Timing:
    seconds, output = command_seconds(COMMAND, "verify", path, "--json", *flags, runs=runs)
    truth = "separable" if separable else "inseparable"
    return Timing("separability", seconds, judge(json.loads(output)["verdict"], truth))


def _python(name: str, script: str) -> Timing:
    return Timing(name, command_seconds(sys.executable, "-c", script)[0], "")


def _write(path: Path, values: np.ndarray, labels: np.ndarray) -> Path:
    pd.DataFrame(values).add_prefix("x").assign(label=labels).to_csv(path, index=False)
    return path


def _slowest_hard_case(folder: Path, *flags: str) -> tuple[str, Timing]:
    with open(folder / "TRUTH.csv", newline="") as file:
        truths = {row["file"]: row["separable"] == "true" for row in csv.DictReader(file)}
    # Only the larger files can be the slowest; the others cost little more than starting.
    large = sorted(truths, key=lambda name: -(folder / name).stat().st_size)[:24]
    name = max(large, key=lambda n: _verify(folder / n, truths[n], *flags, runs=1).seconds)
    return name.removesuffix(".csv"), _verify(folder / name, truths[name], *flags)


def commands() -> Iterator[Contest]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, imports = Path(scratch), _python(IMPORTS, IMPORTS)
        small = _write(folder / "small.csv", *problems.gaussian(200, 60, True))
        yield Contest("commands", "200 x 60 CSV", _verify(small, True), [imports], {IMPORTS: 1})

        generator = Path(__file__).parents[1] / "tests" / "hard_cases.py"
        command_seconds(sys.executable, generator, folder / "hard", runs=1)
        for flags, allowed in ((("--no-margin",), 2), ((), 5)):
            name, ours = _slowest_hard_case(folder / "hard", *flags)
            work = f"slowest hard case ({name}), {'no' if flags else 'with'} margin"
            yield Contest("commands", work, ours, [imports], {IMPORTS: 1 / allowed})

        for separable in (True, False):
            large = _write(folder / "large.csv", *problems.gaussian(1_000_000, 20, separable))
            reading = _python("pandas.read_csv", f"import pandas; pandas.read_csv({str(large)!r})")
            work = f"1,000,000 x 20 CSV, {'separable' if separable else 'inseparable'}, no margin"
            ours = _verify(large, separable, "--no-margin")
            yield Contest("commands", work, ours, [reading], {"pandas.read_csv": 1 / 2})
