"""Run the benchmark; write reports/benchmark.csv and the tables of docs/performance.md."""

import argparse
import os
import sys
from pathlib import Path


def main() -> None:
    # One thread for everyone. This must be set before NumPy loads.
    os.environ |= dict.fromkeys(
        ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
    )
    from benchmarks import commands, hinge, real, report, shapes, sweeps, whole_job, workloads

    parts = {
        "verdicts": lambda: shapes.verdicts(options.cap),
        "margins": lambda: shapes.margins(options.cap),
        **workloads.SECTIONS,
        "whole-job": whole_job.whole_job,
        "hinge-loss": hinge.hinge_losses,
        "real": lambda: real.real_data(options.data),
        "commands": commands.commands,
        "sweeps": sweeps.sweeps,
        "workers": sweeps.workers,
        "theory": sweeps.theory,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--cap", type=float, default=5, help="least seconds that a peer is given")
    parser.add_argument("--data", type=Path, help="folder of classic data sets, with TRUTH.csv")
    options = parser.parse_args()
    cores = os.sched_getaffinity(0)
    for name in options.only:
        # Parsers start threads of their own, whatever the settings above say.
        os.sched_setaffinity(0, cores if name == "workers" else {max(cores)})
        if name == "real" and options.data is None:
            print("skipped: the real data sets; pass --data", file=sys.stderr)
            continue
        rows = []
        for contest in parts[name]():
            for row in report.rows_of(contest):
                print(*(row[column] for column in report.COLUMNS[1:]), sep="\t", flush=True)
                rows.append(row)
        report.publish(rows)


main()
