"""How many threads a call may use, and the helper threads that join in a tape's work."""

import math
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from queue import SimpleQueue

from moonlet.errors import MoonletError

_CGROUP = Path("/sys/fs/cgroup")


def allowed_threads(n_jobs: int | None) -> int:
    """The most threads that `n_jobs` permits. None and -1 mean every allowed core, -2 all but one.

    The allowance follows the process's CPU affinity, its container's CPU quota, and the variables
    by which joblib and Dask limit their workers. A positive `n_jobs` is taken at its word.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise MoonletError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limits = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    cores = min([cores, *_quota(_CGROUP), *(int(limit) for limit in limits if limit.isdecimal())])
    return max(1, cores + 1 + (n_jobs or -1))


@cache
def _quota(cgroup: Path) -> list[int]:
    """The container's CPU quota in whole cores, if it has one, by cgroups version 2 or 1.

    `joblib.cpu_count` reads the same files, but importing joblib would slow every start.
    """
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # With no quota, the file says "max" or -1.
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return [math.ceil(quota / period)]
    return []


class Crowding:
    """Halves the number of threads for a while, when other work keeps taking their cores.

    A thread that loses its core in mid-task holds up the rest. The sign of that is a caller that
    gets much less CPU time than the wall clock shows, twice in a row. Once is no sign: a helper
    may wake on the caller's own core, or a virtual machine may stall.
    """

    SAMPLE_SECONDS = 0.1 if sys.platform == "win32" else 0.04  # Its CPU clock ticks every 16 ms.
    LEAST_SHARE = 0.75
    SHORTEST_RETREAT, LONGEST_RETREAT = 0.1, 2.0  # A passing disturbance should cost little.

    def __init__(self) -> None:
        self._limit, self._since, self._wall, self._cpu = 1, -math.inf, 0.0, 0.0
        self._retreat, self._was_short = self.SHORTEST_RETREAT, False

    def room_for(self, threads: int, now: float) -> int:
        doublings = int(min(abs(now - self._since) / self._retreat, 30))
        return min(threads, self._limit << doublings)

    def observe(self, threads: int, began: float, now: float, cpu_seconds: float) -> None:
        self._wall, self._cpu = self._wall + now - began, self._cpu + cpu_seconds
        if self._wall >= self.SAMPLE_SECONDS:
            is_short = self._cpu < self.LEAST_SHARE * self._wall
            if is_short and self._was_short:
                self._limit, self._since = threads // 2, now
                self._retreat = min(3 * self._retreat, self.LONGEST_RETREAT)
            else:
                self._retreat = max(self._retreat / 2, self.SHORTEST_RETREAT)
            self._wall, self._cpu, self._was_short = 0.0, 0.0, is_short


class _Helpers:
    """Threads that sleep between jobs, shared by all fits. No caller depends on their help."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._started = 0

    def offer(self, jobs: list[Callable[[], None]]) -> None:
        while self._started < len(jobs):
            self._started += 1
            threading.Thread(target=self._serve, name="moonlet-helper", daemon=True).start()
        if self._jobs.empty():  # Otherwise the helpers are behind, and more would only pile up.
            for job in jobs:
                self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get()()


crowding, helpers = Crowding(), _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=helpers.forget)  # A child inherits no threads.
