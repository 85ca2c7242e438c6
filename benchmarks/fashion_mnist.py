"""Decide every pair of Fashion-MNIST's classes, and each class against the rest.

Each problem runs in a process of its own, which saves a certificate, loads it again and checks it.
The table goes to reports/fashion_mnist.csv. The images come with Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
import itertools
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import separability as sep
from benchmarks.report import ROOT
from separability.support.files import write_csv

CLASSES = [
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
]


def _load(folder: Path, name: str, header: int) -> np.ndarray:
    with gzip.open(folder / f"train-{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


def run(folder: Path, problem: tuple[int, int | None]) -> dict[str, object]:
    positive, negative = problem
    images = _load(folder, "images-idx3", 16).reshape(-1, 784)
    labels = _load(folder, "labels-idx1", 8)
    if negative is not None:
        kept = np.isin(labels, problem)
        images, labels = images[kept], labels[kept]
    labels = labels == positive
    sep.verify([[0], [1]], [0, 1])  # imports
    marks = [time.perf_counter()]
    result = sep.verify(images, labels)
    marks.append(time.perf_counter())
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "certificate.json")
        result.certificate().save(path)
        marks.append(time.perf_counter())
        sep.check(sep.load_certificate(path), images, labels)
        marks.append(time.perf_counter())
        size = path.stat().st_size
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    stages = ("verdict_seconds", "certificate_seconds", "check_seconds")
    return {
        "positive": CLASSES[positive],
        "negative": "the rest" if negative is None else CLASSES[negative],
        "rows": len(labels),
        "verdict": result.verdict,
        **{name: f"{seconds:.2f}" for name, seconds in zip(stages, np.diff(marks), strict=True)},
        "certificate_kb": round(size / 1000),
        "peak_mb": round(peak / 1024),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--jobs", type=int, default=1, help="problems at a time, one thread each")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    problems = [*itertools.combinations(range(10), 2), *((one, None) for one in range(10))]
    rows = []
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(partial(run, options.data), problems):
            print(*row.values(), sep="\t", flush=True)
            rows.append(row)
    write_csv(ROOT / "reports" / "fashion_mnist.csv", list(rows[0]), rows)


if __name__ == "__main__":
    main()
