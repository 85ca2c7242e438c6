"""Compare the solver with an exact simplex on random degenerate problems: `make differential`.

The exit status is 1 after a disagreement, a crash or a refused certificate, and if some proof was
never reached. Each failure is printed with the arguments that repeat it.
"""

import argparse
import itertools
import sys
import time

from tests.differential.harness import REACHED, run_case
from tests.differential.paths import COUNT, PATHS


def passes(path, seed, seconds):
    """Run cases of one path for this much CPU time, and print what they have shown."""
    COUNT.clear()
    REACHED.clear()
    end = time.process_time() + seconds
    for case in itertools.takewhile(lambda _: time.process_time() < end, itertools.count()):
        try:
            run_case(path, seed, case)
        except Exception as error:
            COUNT["failed"] += 1
            print(f"FAILED {path.__name__} --seed {seed} --case {case}: {error!r:.200}")
    missed = [f"NEVER REACHED {label}" for label in PATHS[path] if not REACHED[label]]
    print(path.__name__, dict(+COUNT), "reached", dict(+REACHED), *missed, flush=True)
    return not (COUNT["failed"] or missed)


def main():
    by_name = {path.__name__: path for path in PATHS}
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("paths", nargs="*", help=f"some of {', '.join(by_name)}; by default all")
    parser.add_argument("--seconds", type=float, default=12, help="the CPU time for each path")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int, help="run only this case, and show its traceback")
    given = parser.parse_args()
    if unknown := given.paths - by_name.keys():
        parser.error(f"there is no path {min(unknown)!r}")
    failed = False
    for name in given.paths or by_name:
        if given.case is None:
            failed |= not passes(by_name[name], given.seed, given.seconds)
        else:
            run_case(by_name[name], given.seed, given.case)
    sys.exit(failed)


main()
