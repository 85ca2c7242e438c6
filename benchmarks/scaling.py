"""Time and memory as rows or trials grow tenfold, under a memory cap that the data exceeds.

The files take about 7 GB. The cap is RLIMIT_DATA, which Linux applies to all private memory. The
tables go to docs/performance.md.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.report import duration, markdown, put_table
from benchmarks.timing import COMMAND

COLUMNS, BLOCK = 20, 500_000
SIZES = (2_000_000, 20_000_000)
CAP = SIZES[-1] * COLUMNS * 8 // 3


def write(folder: Path, rows: int) -> None:
    """Separable Gaussian rows as .npy and Parquet, and other labels that differ in one row."""
    rng = np.random.default_rng(0)
    normal, labels = rng.standard_normal(COLUMNS), np.empty(rows, np.int8)
    schema = pa.schema([*((f"x{j}", pa.float64()) for j in range(COLUMNS)), ("label", pa.int8())])
    with (
        open(folder / "X.npy", "wb") as array,
        pq.ParquetWriter(folder / "X.parquet", schema, use_dictionary=False) as table,
    ):
        header = {"descr": "<f8", "fortran_order": False, "shape": (rows, COLUMNS)}
        np.lib.format.write_array_header_1_0(array, header)
        for start in range(0, rows, BLOCK):
            values = rng.standard_normal((BLOCK, COLUMNS))
            labels[start : start + BLOCK] = own = values @ normal > 0.1
            values.tofile(array)
            table.write_table(pa.table([*values.T, own.astype(np.int8)], schema=schema))
    np.save(folder / "separable.npy", labels)
    labels[-2] ^= 1
    np.save(folder / "inseparable.npy", labels)


def run(arguments: list[object], threads: int) -> tuple[bytes, str, str]:
    """The output, the time and the peak resident memory of the whole command."""
    start = time.perf_counter()
    with subprocess.Popen(
        [COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": str(threads)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{arguments} failed")
    return output, duration(seconds), f"{usage.ru_maxrss / 1024:.0f} MB"


def trials_table() -> str:
    lines = []
    for trials in (1000, 10_000):
        with tempfile.TemporaryDirectory() as name:
            sweep = ["sweep", "rings", "--width", "1:100", "--jobs", 1, "--out", f"{name}/out"]
            lines.append([f"{trials:,}", *run([*sweep, "--trials", trials], 1)[1:]])
    return markdown(["Trials", "Time", "Peak resident memory"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, help="where the files go while it runs")
    scratch, lines = parser.parse_args().scratch, []
    for rows in SIZES:
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            folder = Path(name)
            # In a process of its own, as a child starts with its parent's peak memory.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write, (folder, rows))
            array = [folder / "X.npy", "--labels"]
            for file, arguments, threads in (
                (".npy", [*array, folder / "separable.npy"], 1),
                (".npy", [*array, folder / "separable.npy"], 2),
                (".npy", [*array, folder / "inseparable.npy"], 2),
                ("Parquet", [folder / "X.parquet"], 1),
                ("Parquet", [folder / "X.parquet"], 2),
            ):
                output, *costs = run(["verify", *arguments, "--no-margin", "--json"], threads)
                verdict = json.loads(output)["verdict"]
                lines.append([f"{rows:,}", file, str(threads), verdict, *costs])
                print(*lines[-1], sep="\t", flush=True)
    header = ["Rows", "File", "Threads", "Verdict", "Time", "Peak resident memory"]
    put_table("scaling", markdown(header, lines))
    put_table("trials", trials_table())


if __name__ == "__main__":
    main()
