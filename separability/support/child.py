"""One call in a child process, which can be ended at any moment.

On Linux the child is a fork, which takes milliseconds and shares the arguments. Where a fork is
not safe, a fresh interpreter starts, which takes about a second.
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
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

CAN_FORK = sys.platform == "linux"
"""Elsewhere, system libraries do not survive a fork."""
_PR_SET_PDEATHSIG = 1

_WORKER = """\
import os, pickle, sys
pipe = os.dup(1)
os.dup2(2, 1)
answer(pickle.load(sys.stdin.buffer), pipe)
"""


def answer(work: Callable[[], Any], pipe: int) -> None:
    """In the child: send back the result, or the error."""
    outcome: tuple[Any, Exception | None]
    try:
        outcome = work(), None
    except Exception as error:
        outcome = None, error
    with open(pipe, "wb") as file:
        pickle.dump(outcome, file)


def _may_fork() -> bool:
    """A fork ends OpenBLAS's threads in the parent too, and hangs if another thread is using them.

    So the main thread forks only where no thread runs beside it but daemons, such as a notebook's.
    """
    working = {thread for thread in threading.enumerate() if not thread.daemon}
    return CAN_FORK and working == {threading.main_thread()} == {threading.current_thread()}


def _serve(work: Callable[[], Any], reader: int, writer: int) -> NoReturn:
    """The whole life of a fork. It must run none of the parent's finalisers or exit handlers."""
    try:
        gc.freeze()
        # A parent that is killed cannot end its child, so the kernel is asked to.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        os.close(reader)
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        # HiGHS and OpenMP keep a pool for each calling thread, whose workers a fork has lost.
        # A new thread gets new pools, where the old one would wait for ever.
        thread = threading.Thread(target=answer, args=(work, writer))
        thread.start()
        thread.join()
    finally:
        os._exit(0)


def _in_fork(work: Callable[[], Any], timeout: float | None) -> bytes:
    reader, writer = os.pipe()
    with open(reader, "rb") as answers:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # about other threads
                child = os.fork()
            if not child:
                _serve(work, reader, writer)
        finally:
            os.close(writer)
        try:
            waiting = select.poll()
            waiting.register(answers, select.POLLIN)
            if not waiting.poll(None if timeout is None else 1000 * timeout):
                raise TimeoutError
            return answers.read()
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _in_interpreter(work: Callable[[], Any], timeout: float | None) -> bytes:
    try:
        return subprocess.run(
            [sys.executable, "-P", "-c", _WORKER],
            input=pickle.dumps(work),
            capture_output=True,
            timeout=timeout,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        ).stdout
    except subprocess.TimeoutExpired:
        raise TimeoutError from None


def in_child(work: Callable[[], T], timeout: float | None) -> T:
    """The result of picklable `work`. Raises TimeoutError, or ChildProcessError without one."""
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
