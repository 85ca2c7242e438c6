"""Embeddings in a list column, beside the same numbers in a NumPy file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import feather, parquet

import separability as sep
from benchmarks.shapes import warm_up
from benchmarks.timing import Contest, measure
from tests import workloads

CAP = 60.0
NPY = "the same .npy"
WRITERS = {"Parquet": parquet.write_table, "Feather": feather.write_feather}


def _is_separable(path: Path, **reading: Any) -> bool | None:
    return {"separable": True, "inseparable": False}.get(sep.verify(path, **reading).verdict)


def files() -> Iterator[Contest]:
    warm_up()
    X, y = workloads.unit_length(0, rows=100_000, columns=384)
    offsets = np.arange(len(X) + 1, dtype=np.int32) * X.shape[1]
    table = pa.table({"embedding": pa.ListArray.from_arrays(offsets, X.ravel()), "label": y})
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "X.npy", X)
        np.save(folder / "y.npy", y)
        from_npy = partial(_is_separable, folder / "X.npy", labels=folder / "y.npy")
        for kind, write in WRITERS.items():
            write(table, folder / kind)
            ours = measure("separability", partial(_is_separable, folder / kind), False, CAP)
            peer = measure(NPY, from_npy, False, CAP)
            yield Contest("files", f"100,000 x 384, {kind} lists", ours, [peer], {NPY: 1 / 2})
