"""Time another copy of the project, such as a release, beside this one.

Each copy runs its own benchmark without the peers, in a process of its own. They take turns row by
row on one core, so that a change in the machine's speed affects both. Every time is CPU time, with
that of child processes. Nothing is written. The exit status is 1 if a row is clearly slower here,
or is answered rightly only there.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).parents[1]
PARTS = (
    *("verdicts", "margins", "dense", "sparse", "classes", "probe", "checking", "files"),
    *("regressions", "real", "commands", "sweeps"),
)
NOISE = 1.25
"""Two timings of the same code often differ by up to this factor."""
CAP = 600.0
"""A row is stopped after this many seconds on the clock, which allows for a busy machine."""


def serve(part: str, data: str) -> None:
    """Time one row of the current folder's benchmark for each line of input, and print it."""
    from benchmarks import peers, timing

    measure = timing.measure

    def without_peers(method: str, work: object, truth: object, _: float) -> timing.Timing:
        if method == "separability":
            return measure(method, work, truth, CAP)
        return timing.Timing(method, None, timing.SKIPPED)

    # The parts import these by name, so they must be replaced before the parts are loaded.
    timing.measure, peers.has_soplex = without_peers, lambda: False
    from benchmarks import commands, real, shapes, sweeps, workloads

    sweeps._peer_timings = lambda *_: []
    commands._python = lambda name, _: timing.Timing(name, 0.0, timing.SKIPPED)
    # These parts read the wall clock, and so need many rounds. CPU time is steadier.
    clock = SimpleNamespace(perf_counter=lambda: timing._usage()[0], process_time=time.process_time)
    timing.time = real.time = sweeps.time = clock
    commands.in_turns = sweeps.in_turns = lambda play, rounds=9: timing.in_turns(play, rounds // 3)
    contests = {
        "verdicts": lambda: shapes.verdicts(0),
        "margins": lambda: shapes.margins(0),
        **workloads.SECTIONS,
        "real": lambda: real.real_data(Path(data)),
        "commands": commands.commands,
        "sweeps": sweeps.sweeps,
    }[part]()
    for _, contest in zip(sys.stdin, contests, strict=False):
        is_right = contest.ours.outcome in (timing.RIGHT, "")
        print(json.dumps([contest.work, contest.ours.seconds if is_right else None]), flush=True)


def _timings(folder: Path, part: str, data: Path | None) -> Iterator[tuple[str, float]]:
    """Each row's name and its time in this copy, which is infinite if it got no right answer."""
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    program = f"import runpy; runpy.run_path({__file__!r})['serve']({part!r}, {str(data)!r})"
    with subprocess.Popen(
        [sys.executable, "-c", program],
        cwd=folder,
        env=os.environ | threads | {"PYTHONPATH": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        while print(file=server.stdin, flush=True) or (line := server.stdout.readline()):
            work, seconds = json.loads(line)
            yield work, math.inf if seconds is None else seconds
    if server.returncode:
        raise SystemExit(f"the part {part!r} failed in {folder}")


def _compare(other: Path, part: str, data: Path | None, rounds: int) -> int:
    """Print each row's best time in both copies, and return how many are clearly slower here."""
    best: list[dict[str, float]] = [{}, {}]
    for _ in range(rounds):
        for turn in zip_longest(*(_timings(folder, part, data) for folder in (other, ROOT))):
            for times, timing in zip(best, turn, strict=True):
                if timing is not None:
                    # A name in brackets, such as that of the slowest hard case, may differ.
                    work = re.sub(r" \(.*\)", "", timing[0])
                    times[work] = min(times.get(work, math.inf), timing[1])
    slower = 0
    for work, here in best[1].items():
        there = best[0].get(work, math.nan)
        mark = "slower" if here > NOISE * there else ""
        print(part, work, f"{there:.3g}", f"{here:.3g}", f"{here / there:.2f}", mark, sep="\t")
        slower += bool(mark)
    return slower


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("other", type=Path, help="folder of the other copy, with its benchmarks/")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=1, help="times to measure each row")
    parser.add_argument("--data", type=Path, help="folder of classic data sets, with TRUTH.csv")
    options = parser.parse_args()
    if not (options.other / "benchmarks" / "workloads.py").is_file():
        parser.error(f"{options.other} is not a copy of the project with its benchmarks")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    data = options.data and options.data.resolve()
    print("part", "work", "seconds there", "seconds here", "ratio", sep="\t")
    slower = 0
    for part in options.only:
        if part == "real" and data is None:
            print("skipped: the real data sets; pass --data", file=sys.stderr)
            continue
        start = sum(os.times()[2:4])
        slower += _compare(options.other.resolve(), part, data, options.rounds)
        print(f"{part} took {sum(os.times()[2:4]) - start:.0f} s of CPU time", flush=True)
    sys.exit(f"slower here by more than a factor of {NOISE}: {slower} rows" if slower else 0)


if __name__ == "__main__":
    main()
