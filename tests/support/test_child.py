"""A long compiled call can be ended, and leaves no process behind."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from separability.support import child
from separability.support.budget import Budget, LimitReached

linux = pytest.mark.skipif(not child.CAN_FORK, reason="needs a fork")


@pytest.fixture
def alone(monkeypatch):
    """Hides the idle threads that other tests may have left."""
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread()])


def call(function, *arguments, seconds=None):
    return Budget(seconds).call(function, *arguments, expected_seconds=10)


@pytest.mark.parametrize("fork", [pytest.param(True, marks=linux), False])
def test_results_errors_deaths_and_the_limit(fork, alone, monkeypatch):
    monkeypatch.setattr(child, "CAN_FORK", fork)
    assert call(bytes, 1_000_000) == bytes(1_000_000)
    with pytest.raises(ZeroDivisionError):
        call(divmod, 1, 0)
    with pytest.raises(LimitReached, match="without an answer"):
        call(os._exit, 1)
    with pytest.raises(LimitReached, match="time limit"):
        call(time.sleep, 3600, seconds=0.1)


@linux
def test_the_child_imports_nothing_again(alone):
    assert call(lambda: set(sys.modules)) >= set(sys.modules)


@linux
def test_ctrl_c_ends_the_child(alone, tmp_path):
    def interrupt_and_go_on():
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(0.1)
        os.kill(os.getppid(), signal.SIGINT)
        threading.Event().wait(60)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        call(interrupt_and_go_on)
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@linux
def test_a_solver_whose_threads_ran_in_the_parent_works_in_the_child(alone):
    import highspy

    def knapsack():
        weights, solver = np.random.default_rng(0).integers(10, 99, (3, 20)), highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("threads", 4)
        taken = solver.addBinaries(20)
        for row in weights[1:]:
            solver.addConstr((row * taken).sum() <= 400)
        solver.maximize((weights[0] * taken).sum())
        return solver.getObjectiveValue()

    highspy.Highs.resetGlobalScheduler(True)
    assert knapsack() == call(knapsack, seconds=20) > 0
    highspy.Highs.resetGlobalScheduler(True)


@linux
def test_there_is_no_fork_among_worker_threads(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("forked"))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(call, abs, -1).result() == call(abs, -1) == 1


@linux
def test_the_child_ends_with_a_parent_that_is_killed():
    # The child holds a copy of the parent's output, which therefore ends only when both have.
    program = """
import os, time
from separability.support.child import in_child
os.dup(1)
in_child(lambda: (os.kill(os.getppid(), 9), time.sleep(60)), None)
"""
    ended = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=40)
    assert ended.returncode == -signal.SIGKILL


@linux
@pytest.mark.slow
def test_a_child_of_a_thread_ends_with_a_parent_that_is_killed(tmp_path):
    # The child holds this pipe open, so reading it ends only when the child does.
    os.mkfifo(pipe := tmp_path / "pipe")
    work = (
        f"import os, time; f = open({str(pipe)!r}, 'w'); os.kill(os.getppid(), 9); time.sleep(50)"
    )
    program = f"""
from functools import partial
from threading import Thread
from separability.support.child import in_child
Thread(target=in_child, args=(partial(exec, {work!r}, {{}}), None)).start()
"""
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert select.select([reader], [], [], 20)[0]
    os.close(reader)
