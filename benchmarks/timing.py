"""Timings, each in a process of its own that a cap can end."""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from operator import attrgetter
from pathlib import Path
from typing import Any

RIGHT, WRONG, NO_ANSWER, CAPPED, SKIPPED = "right", "wrong", "no answer", "capped", "skipped"
COMMAND = str(Path(sys.executable).with_name("separability"))


@dataclass(frozen=True)
class Timing:
    """For a method that was capped, `seconds` is the cap. `peak` is resident memory, in bytes."""

    method: str
    seconds: float | None
    outcome: str
    note: str = ""
    peak: int | None = None


@dataclass(frozen=True)
class Contest:
    """Our time on one piece of work, the peers' times, and the targets.

    A target says how many times faster than a peer we are to be; below 1, it allows us to be
    slower. It holds against the fastest of the methods whose names start with its key.
    `most_memory` is a target for our peak, in bytes.
    """

    table: str
    work: str
    ours: Timing
    peers: list[Timing]
    targets: dict[str, float]
    most_memory: float | None = None


def judge(answer: object, truth: object) -> str:
    return NO_ANSWER if answer is None else RIGHT if answer == truth else WRONG


def _usage() -> tuple[float, int]:
    """CPU seconds and peak resident bytes so far, of this process and its finished children."""
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = time.process_time() + children.ru_utime + children.ru_stime
    return seconds, 1024 * max(own.ru_maxrss, children.ru_maxrss)


def _repeat(
    work: Callable[..., Any], prepare: Callable[[], Any] | None, most_runs: int, pipe: Connection
) -> None:
    times: list[float] = []
    while len(times) < most_runs and (sum(times) < 1 or (len(times) < 3 and sum(times) < 3)):
        given = () if prepare is None else (prepare(),)
        start, _ = _usage()
        answer = work(*given)
        end, peak = _usage()
        times.append(end - start)
        pipe.send((answer, statistics.median(times), peak))


def measure(
    method: str,
    work: Callable[..., Any],
    truth: object,
    cap: float,
    *,
    prepare: Callable[[], Any] | None = None,
    most_runs: int = 9,
) -> Timing:
    """The median CPU time of several runs, fewer for slow work, and whether it was right.

    If there is a `prepare`, it is called before each run and not timed, and `work` gets its result.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_repeat, args=(work, prepare, most_runs, theirs))
    child.start()
    theirs.close()
    timing = Timing(method, cap, CAPPED)
    try:
        while ours.poll(cap):
            answer, seconds, peak = ours.recv()
            timing = Timing(method, seconds, judge(answer, truth), peak=peak)
    except EOFError:
        if timing.outcome == CAPPED:
            timing = Timing(method, None, NO_ANSWER, "it crashed")
    finally:
        child.kill()
        child.join()
    return timing


def command_seconds(*command: object) -> tuple[float, str]:
    """The time of a whole command, and its output."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def in_turns(play: Callable[[], list[Timing]], rounds: int = 5) -> list[Timing]:
    """Each method's median. They take turns, so that a change in the machine's speed meets all."""
    runs = zip(*(play() for _ in range(rounds)), strict=True)
    return [sorted(each, key=attrgetter("seconds"))[rounds // 2] for each in runs]
