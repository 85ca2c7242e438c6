"""Running one call in a child process, which can be ended at any moment.

On Linux the child is a fork, which takes milliseconds and shares the arguments' memory. Where a
fork is not safe, a new interpreter is started, which takes about a second.
"""

import ctypes
import gc
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

CAN_FORK = sys.platform == "linux"
"""Only Linux forks. Windows cannot, and the system libraries of macOS do not survive a fork."""
_PR_SET_PDEATHSIG = 1

_WORKER = """\
import os, pickle, sys
from separability.support.child import end_with_parent, send_outcome
end_with_parent(int(sys.argv[1]))
pipe = os.dup(1)
os.dup2(2, 1)
send_outcome(pickle.load(sys.stdin.buffer), pipe)
"""


def send_outcome(work: Callable[[], Any], pipe: int) -> None:
    """Do the work in the child, and write its result or its exception to the pipe."""
    outcome: tuple[Any, Exception | None]
    try:
        outcome = work(), None
    except Exception as error:
        outcome = None, error
    with open(pipe, "wb") as file:
        pickle.dump(outcome, file)


def watch_parent(parent: int) -> None:
    """Start a thread that ends this process once its parent is gone.

    On Windows this does nothing, since a process there keeps the id of a parent that has ended.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def end_with_parent(parent: int) -> None:
    """Make this process end when its parent does. A parent that is killed cannot see to that."""
    if sys.platform == "linux":
        # The kernel sends the signal even while compiled code keeps Python's threads from running.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:  # The parent ended before the request was made.
            os._exit(1)
    else:
        watch_parent(parent)


def _may_fork() -> bool:
    """Whether a fork is safe at this moment.

    A fork ends OpenBLAS's threads in the parent too, and hangs if another thread is using them. So
    only the main thread forks, and only if all other threads are daemons, as a notebook's are.
    """
    working = {thread for thread in threading.enumerate() if not thread.daemon}
    return CAN_FORK and working == {threading.main_thread()} == {threading.current_thread()}


def _run_as_fork(work: Callable[[], Any], parent: int, reader: int, writer: int) -> NoReturn:
    """Do the work in the fork and exit, without the parent's finalisers or exit handlers."""
    try:
        gc.freeze()
        end_with_parent(parent)
        os.close(reader)
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        # HiGHS and OpenMP keep a pool of workers for each calling thread, and a fork has lost
        # those workers. This thread would wait for them for ever; a new thread gets new pools.
        thread = threading.Thread(target=send_outcome, args=(work, writer))
        thread.start()
        thread.join()
    finally:
        os._exit(0)


def _in_fork(work: Callable[[], Any], timeout: float | None) -> bytes:
    """The pickled outcome of the work, from a fork."""
    parent, (reader, writer) = os.getpid(), os.pipe()
    with open(reader, "rb") as answers:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # warns of other threads
                child = os.fork()
            if not child:
                _run_as_fork(work, parent, reader, writer)
        finally:
            os.close(writer)
        try:
            waiting = select.poll()
            waiting.register(answers, select.POLLIN)
            if not waiting.poll(None if timeout is None else 1000 * timeout):
                raise TimeoutError
            return answers.read()
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # if SIGCHLD is ignored
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _in_interpreter(work: Callable[[], Any], timeout: float | None) -> bytes:
    """The pickled outcome of the work, from a new interpreter."""
    try:
        return subprocess.run(
            [sys.executable, "-P", "-c", _WORKER, str(os.getpid())],
            input=pickle.dumps(work),
            capture_output=True,
            timeout=timeout,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        ).stdout
    except subprocess.TimeoutExpired:
        raise TimeoutError from None


def in_child(work: Callable[[], T], timeout: float | None) -> T:
    """Call `work`, which must be picklable, in a child process, and return its result.

    Raises `TimeoutError` after `timeout` seconds, and `ChildProcessError` if the child ends without
    an answer. An exception from `work` is raised again here.
    """
    run = _in_fork if _may_fork() else _in_interpreter
    try:
        result, error = pickle.loads(run(work, timeout))
    except TimeoutError:
        raise
    except (EOFError, pickle.UnpicklingError, OSError) as failure:
        raise ChildProcessError from failure
    if error is not None:
        raise error
    return result
