"""Members on a Dask cluster's workers, for a fit inside `joblib.parallel_config("dask")`."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from moonlet.tabular.crew import Allowance, Crew, OnProgress, Result

WHOLE_MODELS_IN_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "2GB"}
"""Dask's advice is to scatter large arguments, but what is scattered dies with its worker."""


@dataclass(frozen=True)
class SpreadCrew:
    """Like `Crew`, with a joblib task for each member."""

    count: int
    client: Any
    deadline: float

    def run(
        self, train: Callable[[int, Allowance], Result], on_progress: OnProgress | None = None
    ) -> list[Result]:
        import dask
        from joblib import Parallel, delayed, effective_n_jobs

        turns = -(-self.count // effective_n_jobs(-1))
        seconds = (self.deadline - time.perf_counter()) / turns
        with dask.config.set(WHOLE_MODELS_IN_GRAPHS):  # The rows travel once, inside `train`.
            shared = self.client.submit(lambda: train, key=f"moonlet-rows-{time.time_ns()}")
        tasks = (delayed(_train_member)(shared, at, seconds) for at in range(self.count))
        results = Parallel(-1, batch_size=1, pre_dispatch="all")(tasks)
        if on_progress:
            on_progress(1.0)
        return results


def crew_for(count: int, n_jobs: int | None, deadline: float) -> Crew | SpreadCrew:
    """Threads, unless joblib's Dask backend is active and this is not already one of its tasks."""
    if "joblib" in sys.modules and "distributed" in sys.modules:
        from distributed import get_worker
        from joblib.parallel import get_active_backend

        if client := getattr(get_active_backend()[0], "client", None):
            try:
                get_worker()
            except ValueError:
                return SpreadCrew(count, client, deadline)
    return Crew(count, n_jobs, deadline)


def _train_member(train: Callable[[int, Allowance], Result], at: int, seconds: float) -> Result:
    crew = Crew(1, 1, time.perf_counter() + seconds)
    return crew.run(lambda _, allowance: train(at, allowance))[0]
