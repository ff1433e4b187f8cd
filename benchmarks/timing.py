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


def process_on(cores: int) -> ProcessPoolExecutor:
    """A new process, held to `cores` cores, to which it sizes its pools of threads."""
    allowed, process = os.sched_getaffinity(0), ProcessPoolExecutor(1, get_context("spawn"))
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        process.submit(int).result()  # It starts with its first task.
    finally:
        os.sched_setaffinity(0, allowed)
    return process


def on_cores(cores: int, function: Callable[..., Any], *args: Any) -> Any:
    with process_on(cores) as process:
        return process.submit(function, *args).result()


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print()
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
