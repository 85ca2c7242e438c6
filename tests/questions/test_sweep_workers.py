"""A sweep writes identical files on one core, on two, on a cluster, and after being killed."""

import sqlite3
import subprocess
import sys
import time
import tracemalloc
import warnings
from contextlib import closing, suppress

import pytest

import separability as sep
from separability.errors import Option, in_shell
from separability.questions.sweep.execution import run_sweep
from separability.questions.sweep.plan import make_plan
from separability.questions.sweep.spec import make_spec
from separability.questions.sweep.store import STORE_FILE
from separability.support.workers import spread

DATA = "rings:2,points=60"
SETTINGS = {"width": "8:32:8", "depth": "1,2", "metrics": "accuracy", "trials": 150}
FILES = ("trials.csv", "summary.csv", "spec.toml", "run.json")


def contents(folder):
    return [(folder / name).read_bytes() for name in FILES]


def sweep_into(folder, jobs=1, scheduler=None, progress=None):
    run_sweep(
        make_plan(make_spec(None, SETTINGS | {"data": DATA})), folder, jobs, scheduler, progress
    )
    return contents(folder)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return sweep_into(tmp_path_factory.mktemp("one-core"))


def stored(folder):
    uri = f"{(folder / STORE_FILE).as_uri()}?mode=rw"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]
    return 0


@pytest.mark.slow
def test_a_killed_run_on_two_cores_resumes(tmp_path, expected):
    flags = [f"--{key}={value}" for key, value in SETTINGS.items()]
    command = [sys.executable, "-m", "separability", "sweep", DATA, *flags, "--jobs=2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--out", tmp_path], **pipes) as child:
        while child.poll() is None and stored(tmp_path) < 20:
            time.sleep(0.01)
        child.kill()
        child.communicate(timeout=60)  # the pipes close only when the workers have ended too
    kept, reports = stored(tmp_path), []
    assert kept >= 20
    assert sweep_into(tmp_path, progress=lambda *counts: reports.append(counts)) == expected
    assert (reports[0], reports[-1]) == ((kept, 300), (300, 300))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_bytes(tmp_path, expected):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert sweep_into(tmp_path, scheduler=cluster.scheduler_address) == expected
        assert cluster.scheduler.n_tasks > 1


@pytest.mark.slow
def test_work_without_a_worker_says_that_it_waits():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    in_process = {"processes": False, "protocol": "tcp://", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **local, **in_process) as cluster:
        said = []

        async def scale(workers):
            await cluster.scale(workers)
            await cluster

        def start_another(message, *_):
            if "no workers; waiting" in str(message):
                said.append(message)
                cluster.sync(scale, 1)

        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = start_another
            chunks = spread(abs, iter(range(-20, 0)), 20, scheduler=cluster.scheduler_address)
            first = next(chunks)
            cluster.sync(scale, 0)
            results = [result for chunk in (first, *chunks) for _, result, _ in chunk]
    assert (len(said), sorted(results)) == (1, list(range(1, 21)))


def refuse(unit):
    raise sep.InputError("too slow", remedies=[Option("time_limit", 60)])


@pytest.mark.slow
def test_an_error_from_a_worker_process_names_options_for_the_caller():
    with in_shell(), pytest.raises(sep.InputError, match=r"pass --time-limit 60$") as caught:
        list(spread(refuse, iter(range(2)), 2, jobs=2))
    assert str(caught.value) == "too slow; pass time_limit=60"


def test_a_malformed_scheduler_address_is_refused(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(sep.InputError, match="no Dask scheduler"):
        sweep_into(tmp_path / "out", scheduler="nonsense://")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_memory_stays_flat_as_trials_grow(tmp_path, monkeypatch):
    monkeypatch.setattr("separability.support.workers.CHUNK_SECONDS", 0.01)

    def peak(trials):
        plan = make_plan(
            make_spec(None, {"data": "rings:2,points=9", "width": "1:60", "trials": trials})
        )
        tracemalloc.start()
        try:
            run_sweep(plan, tmp_path / str(trials), jobs=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(5)
    assert peak(300) < 1.5 * peak(30)
