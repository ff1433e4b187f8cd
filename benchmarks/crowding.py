"""Do threads cost anything when there are more of them than free cores?"""

import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

from contenders import network_for
from timing import print_table
from workloads import WORKLOADS

from moonlet import SGD, Adam

CORES = len(os.sched_getaffinity(0))


def fit(name: str, n_jobs: int) -> None:
    w = WORKLOADS[name]
    options = {"epochs": 3 * w.epochs, "batch_size": w.batch, "n_jobs": n_jobs}
    network_for(w).fit(*w.data, optimizer=(SGD if w.classic else Adam)(w.rate), **options)


def slowdown(pool, name: str) -> str:
    """A fit per core, each with a thread per core, against each with one thread."""
    times = {1: [], CORES: []}
    for n_jobs in [1, CORES] * 4:
        began = time.perf_counter()
        list(pool.map(partial(fit, name), [n_jobs] * CORES))
        times[n_jobs].append(time.perf_counter() - began)
    return f"{sum(times[CORES][1:]) / sum(times[1][1:]):.2f}x"


if __name__ == "__main__":
    names = ["circles", "default", "wide-input", "deep", "powers-of-2"]
    with ProcessPoolExecutor(CORES) as processes, ThreadPoolExecutor(CORES) as threads:
        print_table(
            [f"{CORES} fits at once: time against n_jobs=1", *names],
            [
                [label, *(slowdown(pool, name) for name in names)]
                for label, pool in [("in processes", processes), ("in threads", threads)]
            ],
        )
