"""One call in a child process, which can be ended at any moment.

On Linux the child is a fork, which takes milliseconds and shares the arguments. Elsewhere system
libraries do not survive a fork, so a fresh interpreter starts, which takes about a second.
"""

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

_WORKER = """\
import os, pickle, sys
from separability.support.child import answer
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


def _serve(work: Callable[[], Any], pipe: int) -> NoReturn:
    """The whole life of a fork. It must run none of the parent's finalisers or exit handlers."""
    try:
        gc.freeze()
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        # HiGHS and OpenMP keep a pool for each calling thread, whose workers a fork has lost.
        # A new thread gets new pools, where the old one would wait for ever.
        thread = threading.Thread(target=answer, args=(work, pipe))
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
                _serve(work, writer)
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
    try:
        result, error = pickle.loads((_in_fork if CAN_FORK else _in_interpreter)(work, timeout))
    except TimeoutError:
        raise
    except (EOFError, pickle.UnpicklingError, OSError) as failure:
        raise ChildProcessError from failure
    if error is not None:
        raise error
    return result
