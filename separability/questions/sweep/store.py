"""The store of finished trials, from which a run can resume after being killed at any moment.

SQLite commits each chunk of trials atomically, and the primary key keeps a trial from being
stored twice.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from separability.errors import InputError
from separability.support.workers import spread

FORMAT = 1
STORE_FILE = ".trials.sqlite"
Listener = Callable[[int, int], None]
"""A function that is called with the number of finished trials and the number of all trials."""

_SCHEMA = f"""
    PRAGMA cache_size = -512;
    PRAGMA synchronous = NORMAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS trials (
        job TEXT, trial INTEGER, result TEXT, seconds REAL, PRIMARY KEY (job, trial)
    ) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Job(Protocol):
    """Numbered trials, each with a result that JSON can hold.

    Two jobs with the same `key` must give the same results, since they share their stored rows.
    """

    @property
    def key(self) -> str: ...
    @property
    def trials(self) -> int: ...
    def run(self, trial: int) -> Any: ...


class Store:
    """The results of the trials that have finished, by job and trial number."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def results(self, job: Job) -> Iterator[Any]:
        """The job's results, in the order of its trials."""
        return (json.loads(text) for (text,) in self._select("result", job, "ORDER BY trial"))

    def trial_numbers(self, job: Job) -> list[int]:
        """The numbers of the job's stored trials, in order."""
        return [trial for (trial,) in self._select("trial", job, "ORDER BY trial")]

    def seconds(self, job: Job) -> float:
        """The CPU time that the job's trials took."""
        return self._select("total(seconds)", job).fetchone()[0]

    def counts(self) -> dict[str, int]:
        """For the key of each stored job, one more than the number of its last trial."""
        return dict(self._database.execute("SELECT job, max(trial) + 1 FROM trials GROUP BY job"))

    def complete(
        self,
        jobs: Sequence[Job],
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Listener | None = None,
    ) -> None:
        """Run and store the trials of these jobs that are not stored yet."""
        jobs = distinct(jobs)
        missing = [np.ones(job.trials, bool) for job in jobs]
        for job, flags in zip(jobs, missing, strict=True):
            flags[self.trial_numbers(job)] = False
        total, left = sum(job.trials for job in jobs), sum(map(np.count_nonzero, missing))
        report = progress or (lambda done, total: None)
        report(done := total - int(left), total)
        if not left:
            return
        units = _interleaved(missing)
        for chunk in spread(partial(_run, jobs), units, int(left), workers, scheduler):
            with self._database:
                self._database.executemany(
                    "INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?)",
                    [(jobs[j].key, trial, text, seconds) for (j, trial), text, seconds in chunk],
                )
            report(done := done + len(chunk), total)

    def _select(self, column: str, job: Job, order: str = "") -> sqlite3.Cursor:
        query = f"SELECT {column} FROM trials WHERE job = ? AND trial < ? {order}"
        return self._database.execute(query, (job.key, job.trials))


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Open the store of this folder, creating it if there is none."""
    path = folder / STORE_FILE
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] not in (0, FORMAT):
                raise InputError(f"{path} is from a later release; upgrade separability")
            database.executescript(_SCHEMA)
            yield Store(database)
    except sqlite3.Error as error:
        raise InputError(
            f"{path} cannot be used: {error}; free some space and run again, or delete it to "
            "start afresh"
        ) from None


def distinct(jobs: Sequence[Job]) -> list[Job]:
    """One job for each key: the one with the most trials."""
    return list({job.key: job for job in sorted(jobs, key=lambda job: job.trials)}.values())


def _interleaved(missing: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    """The missing (job index, trial) pairs, in an order that advances all jobs at the same rate.

    Slow and quick jobs are then mixed, which keeps the estimate of the remaining time steady.
    """
    steps = max(map(len, missing))
    for step in range(steps):
        for index, flags in enumerate(missing):
            trial = step * len(flags) // steps
            if flags[trial] and (step + 1) * len(flags) // steps > trial:
                yield index, trial


def _run(jobs: Sequence[Job], unit: tuple[int, int]) -> str:
    index, trial = unit
    return json.dumps(jobs[index].run(trial), separators=(",", ":"))
