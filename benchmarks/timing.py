"""What the benchmarks share: the stopwatch, the choice of cores, and Markdown tables."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from typing import Any


def best_time(
    run: Callable[[], Any], seconds: float = 1.0, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The least time and the last result, over a first call and `seconds` of further ones.

    Taking the least leaves out compiling, and other programs' noise.
    """
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        start = clock()
        result = run()
        times.append(clock() - start)
    return min(times), result


def on_cores(cores: int, function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` in a new process, held to `cores` cores so that its pools are that size."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(function, *args).result()
    finally:
        os.sched_setaffinity(0, allowed)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print()
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
