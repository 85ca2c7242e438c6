"""Spread many small units of work over processes or a Dask cluster, in chunks.

A worker does not know whether the command or a Python caller started it. An error that it raises
must therefore keep its options as values, in `remedies`, so that the parent can word them.
"""

import os
import pickle
import queue
import secrets
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from separability.support.budget import LimitReached
from separability.support.child import watch_parent
from separability.support.parallel import connect, core_count, single_threaded_blas
from separability.support.validation import require_int

Finished: TypeAlias = list[tuple[Any, Any, float]]
"""A finished chunk: each of its units, with the unit's result and CPU seconds."""

CHUNK_SECONDS = 0.25
"""The time that a chunk should take: more than sending it does, yet little to lose in a crash."""
_CLUSTER_POLL_SECONDS = 1.0
_FINISHED = "finished_units"
"""The attribute in which an exception carries the finished part of its chunk to the parent."""
_unpacked: dict[str, Callable[[Any], Any]] = {}
"""In a worker, the function of the current run, under the random token that names that run."""


def worker_count(jobs: int | None) -> int:
    """How many processes to use: `jobs`, or one for each usable core if it is None or -1."""
    if jobs is None or jobs == -1:
        return core_count()
    return require_int("jobs", jobs)


def spread(
    work: Callable[[Any], Any],
    units: Iterator[Any],
    count: int,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Finished]:
    """Call the picklable `work` on `count` units, and yield chunks as they finish, in any order.

    If a unit raises, the units that its chunk finished before it are yielded first.
    """
    workers = min(worker_count(jobs), count)
    chunks = _Chunker(units, count, workers)
    if scheduler is not None:
        results = _on_cluster(work, chunks, scheduler)
    elif workers > 1:
        results = _on_cores(work, chunks, workers)
    else:
        results = (_run(work, chunk) for chunk in chunks)
    try:
        for finished in results:
            chunks.learn(finished)
            yield finished
    except Exception as error:
        if finished := vars(error).pop(_FINISHED, []):
            yield finished
        raise


class _Chunker:
    """Cuts units into chunks that take about `CHUNK_SECONDS`, and less towards the end."""

    def __init__(self, units: Iterator[Any], count: int, workers: int) -> None:
        self.units, self.left, self.workers = units, count, workers
        self._done, self._seconds = 0.0, 1e-9

    def learn(self, finished: Finished) -> None:
        """Update the estimate of the speed from a finished chunk."""
        # Earlier chunks count less, since the first ones are slowed by imports and compilation.
        self._done = 0.8 * self._done + len(finished)
        self._seconds = 0.8 * self._seconds + sum(seconds for _, _, seconds in finished)

    def __iter__(self) -> Iterator[list[Any]]:
        while self.left:
            by_speed = CHUNK_SECONDS * self._done / self._seconds
            fair_share = self.left / 2 / self.workers  # so that the workers finish together
            cautious = 2 * self._done  # the speed of a few units says little about many
            chunk = list(islice(self.units, max(int(min(by_speed, fair_share, cautious)), 1)))
            self.left -= len(chunk)
            yield chunk


def _run(work: Callable[[Any], Any], chunk: list[Any]) -> Finished:
    finished = []
    with single_threaded_blas():
        for unit in chunk:
            start = time.thread_time()
            try:
                finished.append((unit, work(unit), time.thread_time() - start))
            except Exception as error:
                vars(error)[_FINISHED] = finished
                raise
    return finished


def _run_packed(token: str, packed: Any, chunk: list[Any]) -> Finished:
    """Run a chunk. Each worker unpickles the work only once, so its caches last between chunks."""
    if (work := _unpacked.get(token)) is None:
        _unpacked.clear()
        work = _unpacked[token] = pickle.loads(packed)
    return _run(work, chunk)


def _start_worker(parent: int) -> None:
    """Make a worker ignore Ctrl-C, and exit when its parent is gone, even if that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watch_parent(parent)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Block Ctrl-C in this thread for a moment, and so in the workers that it starts meanwhile.

    A terminal sends Ctrl-C to the workers too. One that is still starting would print a traceback.
    """
    if os.name != "posix":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    # joblib would start these two processes inside the block, and each start lifts the blocking.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _on_cores(work: Callable[[Any], Any], chunks: _Chunker, workers: int) -> Iterator[Finished]:
    from joblib import Parallel, delayed, parallel_config

    # joblib hands a large array to its workers as one memory-mapped file.
    token, packed = secrets.token_hex(), np.frombuffer(pickle.dumps(work), np.uint8)
    parent = os.getpid()
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(parent,)
    ):
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1)
    try:
        with _ctrl_c_held_back():
            results = pool(delayed(_run_packed)(token, packed, chunk) for chunk in chunks)
        yield from results
    except BrokenExecutor:
        raise LimitReached(
            "a worker was killed, most often for lack of memory; run again with fewer jobs"
        ) from None


def _on_cluster(work: Callable[[Any], Any], chunks: _Chunker, address: str) -> Iterator[Finished]:
    with connect(address) as client:
        from distributed import KilledWorker

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Sent as a task, which Dask recomputes if its worker dies. Scattered data is lost.
            token, packed = secrets.token_hex(), client.submit(bytes, pickle.dumps(work))
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        waiting, running, had_workers = iter(chunks), set[Any](), True
        try:
            while chunks.left or running:
                if client.status != "running":
                    raise OSError("its scheduler is gone")
                threads = sum(client.nthreads().values())
                if had_workers and not threads:
                    message = f"the cluster at {address} has no workers; waiting for one to start"
                    warnings.warn(message, stacklevel=1)
                had_workers, chunks.workers = threads > 0, max(threads, 1)
                for chunk in islice(waiting, max(2 * chunks.workers - len(running), 0)):
                    task = client.submit(_run_packed, token, packed, chunk, pure=False)
                    running.add(task)
                    task.add_done_callback(ended.put)
                with suppress(queue.Empty):
                    running.remove(task := ended.get(timeout=_CLUSTER_POLL_SECONDS))
                    yield task.result()
        except (KilledWorker, OSError, CancelledError) as error:
            raise LimitReached(f"the cluster failed ({error}); run again to resume") from None
