"""`separability theory rings` with 1,000 trials, against 100 trials of the study's SVM.

    python benchmarks/theory_command.py [--svm-trials 100]

The target is a ratio of at most 1. Both sides get one core. The command's time includes starting
Python and drawing the figure; the SVM's is its fits alone, at every width from 1 to 80.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from threadpoolctl import threadpool_limits

from separability.networks.law import Law, data_radius
from separability.networks.neurons import Neurons
from separability.networks.synthetic import rings
from separability.points import ArrayPoints
from separability.studies.svm import svm_correct

TARGET_TRIALS = 100
WIDEST = 80


def command_seconds(*options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "separability", "theory", "--out", folder, "--jobs", "1"]
        threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        start = time.perf_counter()
        subprocess.run(
            [*command, *options], check=True, capture_output=True, env=os.environ | threads
        )
        return time.perf_counter() - start


def svm_seconds(trials: int) -> float:
    values, signs = rings()
    points = ArrayPoints(values)
    law, total = Law(data_radius(points), data_radius(points)), 0.0
    svm_correct(values, signs)  # its import is not timed
    with threadpool_limits(1):
        for trial in range(trials):
            neurons = Neurons(2, 0, trial)
            for width in range(WIDEST, 0, -1):
                features = np.array(neurons.features(points, [width], law).floats(slice(None)))
                start = time.perf_counter()
                svm_correct(features, signs)
                total += time.perf_counter() - start
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--svm-trials", type=int, default=TARGET_TRIALS, help="fewer are scaled up")
    trials = parser.parse_args().svm_trials
    command_seconds("rings:points=12", "--trials", "2", "--effort", "0.01")  # compiles, once ever
    ours = command_seconds("rings", "--trials", "1000")
    theirs = svm_seconds(trials) * TARGET_TRIALS / trials
    scaled = "" if trials == TARGET_TRIALS else f" (scaled up from {trials})"
    print(f"separability theory rings --trials 1000: {ours:.1f} s")
    print(f"SVM, {TARGET_TRIALS} trials of widths 1-{WIDEST}{scaled}: {theirs:.1f} s")
    print(f"ratio {ours / theirs:.2f}; the target is at most 1")
    return int(ours > theirs)


if __name__ == "__main__":
    sys.exit(main())
