"""Members on threads, one each, under a shared time limit and progress figure."""

import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

import numpy as np

from moonlet.engine.threads import allowed_threads
from moonlet.tabular.trainee import Pace

Result = TypeVar("Result")
OnProgress = Callable[[float], object]
"""Is given the share of the work done, about ten times a second, on the caller's thread."""

_LEAST_MEMBERS = 2  # Between them, two have learned from every row.
_LEAST_SECONDS = 0.05
_LEAST_SHARE = 0.4  # Hurried more than this, a member is not worth its time if others can have it.
_SLACK = 0.1  # How far the clock may run ahead of a member, before it sets the pace.


class Allowance(NamedTuple):
    """What a member may use: the last arguments of `Trainee.learn`."""

    pace: Pace
    time_limit: float | None
    n_jobs: int


class Crew:
    """Runs `count` members. Short of time, it hurries their schedules and leaves some out."""

    def __init__(self, count: int, n_jobs: int | None, deadline: float = math.inf) -> None:
        self.count, self.deadline = count, deadline
        self._cores = allowed_threads(n_jobs)
        self._workers = min(self._cores, count)
        self._progress = np.zeros(count)
        self._is_cancelled = False
        self._needed = np.zeros(count)  # Seconds that each member would take unhurried.

    def run(
        self, train: Callable[[int, Allowance], Result], on_progress: OnProgress | None = None
    ) -> list[Result]:
        """The results of `train(member, allowance)`, in order."""
        began = time.perf_counter()
        with ThreadPoolExecutor(self._workers, "moonlet-member") as pool:
            try:
                futures = [pool.submit(self._member, train, at) for at in range(self.count)]
                waiting = set(futures)
                while waiting:
                    done, waiting = wait(waiting, 0.1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if on_progress:
                        spent = (time.perf_counter() - began) / max(self.deadline - began, 1e-9)
                        on_progress(min(1.0, max(float(self._progress.mean()), spent)))
            finally:  # After Ctrl-C or an error, the members stop at their next updates.
                self._is_cancelled = True
        return [result for future in futures for result in future.result()]

    def _member(self, train: Callable[[int, Allowance], Result], at: int) -> list[Result]:
        if self._is_cancelled:
            raise CancelledError
        began, seconds = time.perf_counter(), self._seconds_for(at)
        if seconds == 0:
            self._progress[at] = 1
            return []

        def pace(progress: np.ndarray) -> np.ndarray:
            if self._is_cancelled:
                raise CancelledError
            elapsed = time.perf_counter() - began
            self._needed[at] = elapsed / max(progress.min(), 0.05)
            by_clock = min(1.0, (elapsed / seconds - _SLACK) / (1 - _SLACK))
            progress = np.maximum(progress, by_clock)
            self._progress[at] = progress.max()
            return progress

        # The last members share out the cores that the others have left.
        in_last_round = at >= self.count - self.count % self._workers
        threads = self._cores // (self.count % self._workers if in_last_round else self._workers)
        result = train(at, Allowance(pace, seconds if seconds < math.inf else None, threads))
        self._progress[at] = 1
        return [result]

    def _seconds_for(self, at: int) -> float:
        """This member's share of the time that is left, or 0 to leave it out."""
        left = self.deadline - time.perf_counter()
        if left == math.inf:
            return left
        if at < _LEAST_MEMBERS:  # Nothing is known yet of how long a member takes.
            rounds = -(
                -(min(self.count, 2 * _LEAST_MEMBERS) - at // self._workers) // self._workers
            )
            return max(left / rounds, _LEAST_SECONDS)
        wanted = -(-self.count // self._workers) - at // self._workers
        rounds = min(wanted, int(left / max(_LEAST_SHARE * self._needed.max(), _LEAST_SECONDS)))
        return left / max(rounds, 1) if left > 2 * _LEAST_SECONDS else 0
