"""Passes over data that run on the workers of a Dask cluster, and Dask arrays as sources.

The data stays on the workers; only the small result of each task comes back.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points.streamed import Pieces, Task
from separability.support.parallel import CONNECT_SECONDS, connect, single_threaded_blas
from separability.tables.cells.arrays import is_native
from separability.tables.formats.content import optional
from separability.tables.matrix_source import MatrixSource, check_shape, streamed_matrix

T = TypeVar("T")

_connect = cache(connect)


def _client(address: str) -> Any:
    """A running client of the scheduler at this address, with at least one worker."""
    if _connect(address).status != "running":
        _connect.cache_clear()
    client = _connect(address)
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError(f"the scheduler at {address} has no workers; start some") from None
    return client


@dataclass(frozen=True)
class _Call:
    """A task in a wrapper, so that Dask does not search its arguments for parts of a graph."""

    task: Any

    def __call__(self, content: Any) -> Any:
        with single_threaded_blas():
            return self.task(content)


class OnCluster(Pieces):
    """Pieces whose tasks Dask runs: at the scheduler's `address`, or on its current scheduler."""

    def __init__(self, pieces: Pieces, address: str | None) -> None:
        self.pieces, self.address, self.sizes = pieces, address, pieces.sizes

    def content(self, index: int) -> Any:
        return self.pieces.content(index)

    def run(self, tasks: Sequence[Task[T]]) -> Iterator[T]:
        dask = optional("dask", "dask")
        scheduler = _client(self.address) if self.address else None
        calls = [dask.delayed(_Call(task), pure=False)(self.content(i)) for i, task in tasks]
        try:
            return iter(dask.compute(*calls, scheduler=scheduler, optimize_graph=False))
        except (OSError, ImportError, CancelledError) as error:
            raise InputError(
                f"a pass over the data failed ({error!r}); keep the cluster running, with "
                "separability installed on its workers and the files at the same path"
            ) from None


class _Chunks(Pieces):
    """The chunks of a Dask array, each with whole rows."""

    def __init__(self, array: Any) -> None:
        array = array.rechunk({1: -1})
        chunks = zip(array.to_delayed()[:, 0], array.chunks[0], strict=True)
        self.chunks = [chunk for chunk, size in chunks if size]
        self.sizes = [size for size in array.chunks[0] if size]

    def content(self, index: int) -> Any:
        return self.chunks[index]


def dask_source(array: Any, address: str | None) -> MatrixSource:
    """A Dask array as a source. Its chunks must give the same values whenever they are computed."""
    array = array[:, None] if array.ndim == 1 else array
    if np.isnan(array.shape).any():
        raise InputError("the Dask array's length is unknown; call X.compute_chunk_sizes() first")
    check_shape(array.shape, "X")
    if not is_native(array.dtype) or not array.size:
        raise InputError(f"X has type {array.dtype} and shape {array.shape}; give rows of numbers")
    pieces = OnCluster(_Chunks(array), address)
    return streamed_matrix(pieces, ReadSpec("arrays", array.shape[1]), array.dtype)
