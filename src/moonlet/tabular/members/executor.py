"""Where members are trained. This executor uses threads, and `moonlet.distributed` has Dask's."""

import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from moonlet.engine.threads import allowed_threads
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.schedule import Round
from moonlet.tabular.members.trainer import MemberTrainer

Result = TypeVar("Result")
MemberTask = Callable[[int, Budget], Result]
"""Trains the member of this number."""
OnProgress = Callable[[float], object]
"""Is given the share of the work done, about ten times a second, on the caller's thread."""

_LEAST_MEMBERS = 2  # Between them, two have learned from every row.
_LEAST_SECONDS = 0.05
_LEAST_SHARE = 0.4  # Of the time that a member needs. With less, the others make better use of it.


class Executor:
    """One member to a thread. Short of time, it hurries their schedules and leaves some out."""

    threads = 1
    """Of this process, for work that stays here."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.threads = allowed_threads(n_jobs)

    def replicas(self, members: int, rows: int) -> int:
        """How many copies of each member should learn at once."""
        return 1

    @staticmethod
    def run_round(shards: Any, member: MemberTrainer, round_: Round, budget: Budget) -> None:
        member.run_round(shards.load(round_.shards[0], member.fold), round_, budget)

    def map(
        self,
        task: MemberTask[Result],
        count: int,
        seconds: float,
        on_progress: OnProgress | None = None,
    ) -> list[Result]:
        """The results of `count` members, in order, apart from any that were left out."""
        return ThreadedRun(count, self.threads, seconds).run(task, on_progress)


class ThreadedRun:
    """One call of `Executor.map`."""

    def __init__(self, count: int, threads: int, seconds: float) -> None:
        self._count, self._threads, self._workers = count, threads, min(threads, count)
        self._whole = Budget(max(seconds, 1e-9))
        self._progress = np.zeros(count)
        self._needed = np.zeros(count)  # Seconds that each member would take unhurried.
        self._is_cancelled = False

    def run(self, task: MemberTask[Result], on_progress: OnProgress | None = None) -> list[Result]:
        with ThreadPoolExecutor(self._workers, "moonlet-member") as pool:
            try:
                futures = [pool.submit(self._member, task, at) for at in range(self._count)]
                waiting = set(futures)
                while waiting:
                    done, waiting = wait(waiting, 0.1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if on_progress:
                        on_progress(max(float(self._progress.mean()), self._whole.least_progress))
            finally:  # After Ctrl-C or an error, the members stop at their next reports.
                self._is_cancelled = True
        return [result for future in futures for result in future.result()]

    def _member(self, task: MemberTask[Result], at: int) -> list[Result]:
        began, seconds = time.perf_counter(), self._seconds_for(at)

        def on_progress(progress: float) -> None:
            if self._is_cancelled:
                raise CancelledError
            self._progress[at] = progress
            if progress > budget.least_progress:  # Not yet hurried, so its own pace shows.
                self._needed[at] = (time.perf_counter() - began) / max(progress, 0.05)
            else:
                self._needed[at] = max(self._needed[at], seconds / _LEAST_SHARE)

        # The last members share out the cores that the others have left.
        last = self._count % self._workers
        threads = self._threads // (last if at >= self._count - last else self._workers)
        budget = Budget(seconds or 1e-9, threads, on_progress)
        on_progress(0.0)
        results = [task(at, budget)] if seconds else []
        self._progress[at] = 1
        return results

    def _seconds_for(self, at: int) -> float:
        """This member's share of the time that is left, or 0 to leave it out."""
        left = self._whole.seconds_left
        if left == math.inf:
            return left
        turn = at // self._workers
        if at < _LEAST_MEMBERS:  # Nothing is known yet of how long a member takes.
            turns = -(-(min(self._count, 2 * _LEAST_MEMBERS) - turn) // self._workers)
            return max(left / turns, _LEAST_SECONDS)
        wanted = -(-self._count // self._workers) - turn
        turns = min(wanted, int(left / max(_LEAST_SHARE * self._needed.max(), _LEAST_SECONDS)))
        return left / max(turns, 1) if left > 2 * _LEAST_SECONDS else 0
