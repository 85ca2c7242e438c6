"""The whole command, from starting Python to the last line of output."""

import csv
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import problems
from benchmarks.timing import COMMAND, Contest, Timing, command_seconds, in_turns, judge

IMPORTS = "import pandas, sklearn.svm"


def _verify(path: Path, separable: bool, *flags: str) -> Timing:
    seconds, output = command_seconds(COMMAND, "verify", path, "--json", *flags)
    truth = "separable" if separable else "inseparable"
    return Timing("separability", seconds, judge(json.loads(output)["verdict"], truth))


def _python(name: str, script: str) -> Timing:
    return Timing(name, command_seconds(sys.executable, "-c", script)[0], "")


def _write(path: Path, values: np.ndarray, labels: np.ndarray) -> Path:
    pd.DataFrame(values).add_prefix("x").assign(label=labels).to_csv(path, index=False)
    return path


def _contest(
    work: str, verify: Callable[[], Timing], peer: str, script: str, allowed: float
) -> Contest:
    ours, theirs = in_turns(lambda: [verify(), _python(peer, script)], rounds=9)
    return Contest("commands", work, ours, [theirs], {peer: 1 / allowed})


def _slowest_hard_case(folder: Path, *flags: str) -> tuple[str, Callable[[], Timing]]:
    with open(folder / "TRUTH.csv", newline="") as file:
        truths = {row["file"]: row["separable"] == "true" for row in csv.DictReader(file)}
    # Only the larger files can be the slowest; the others cost little more than starting.
    large = sorted(truths, key=lambda name: -(folder / name).stat().st_size)[:24]
    runs = {name: partial(_verify, folder / name, truths[name], *flags) for name in large}
    timings = in_turns(lambda: [run() for run in runs.values()], rounds=3)
    _, name = max(zip((timing.seconds for timing in timings), runs, strict=True))
    return name.removesuffix(".csv"), runs[name]


def commands() -> Iterator[Contest]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = _write(folder / "small.csv", *problems.gaussian(200, 60, True))
        yield _contest("200 x 60 CSV", partial(_verify, small, True), IMPORTS, IMPORTS, 1)

        generator = Path(__file__).parents[1] / "tests" / "hard_cases.py"
        command_seconds(sys.executable, generator, folder / "hard")
        for flags, allowed in ((("--no-margin",), 2), ((), 5)):
            name, verify = _slowest_hard_case(folder / "hard", *flags)
            work = f"slowest hard case ({name}), {'no' if flags else 'with'} margin"
            yield _contest(work, verify, IMPORTS, IMPORTS, allowed)

        for separable in (True, False):
            large = _write(folder / "large.csv", *problems.gaussian(1_000_000, 20, separable))
            work = f"1,000,000 x 20 CSV, {'separable' if separable else 'inseparable'}, no margin"
            verify = partial(_verify, large, separable, "--no-margin")
            reading = f"import pandas; pandas.read_csv({str(large)!r})"
            yield _contest(work, verify, "pandas.read_csv", reading, 2)
