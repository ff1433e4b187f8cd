"""Time every feature through every interface, beside the peer that would otherwise be picked.

    python benchmarks/sweep.py                      # every case, on one core and on all
    python benchmarks/sweep.py "MLP.*sparse" --cores 1
    python benchmarks/sweep.py "Tabular predict" --profile
    python benchmarks/sweep.py --growth             # ten times the rows: time and memory

On one core the clock is CPU time, which other programs hardly disturb. On more it is the wall's.
Linux only.
"""

import argparse
import cProfile
import os
import pstats
import re
import resource
import time
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sweep_commands  # noqa: F401  Each of these three adds its cases.
import sweep_networks  # noqa: F401
import sweep_tables  # noqa: F401
from sweep_cases import CASES, GROWING, OURS, Extrapolated, Once
from timing import best_time, on_cores, print_table


def cpu_time():
    """Of this process and of those that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds_for(call, clock):
    if clock is not cpu_time:
        time.sleep(0.3)  # The last contender's threads, and those of BLAS, spin on for a while.
    if isinstance(call, Extrapolated):
        one, few = (seconds_for(Once(partial(call.call, n)), clock) for n in (1, call.few))
        return one + (few - one) * (call.all - 1) / (call.few - 1)
    if isinstance(call, Once):
        start = clock()
        call.call()
        return clock() - start
    return best_time(call, 0.15, clock)[0]


def in_scratch_folder(function, *args):
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder, chdir(folder):
        return function(*args)


def race(names, cores):
    """Print each case's row as soon as it is known."""
    clock = cpu_time if cores == 1 else time.perf_counter

    def rows():
        for name in names:
            times = {who: seconds_for(call, clock) for who, call in CASES[name]().items()}
            ours, peer = times.pop(OURS), min(times, key=times.get)
            milliseconds = (f"{float(f'{1e3 * t:.3g}'):,g}" for t in (times[peer], ours))
            yield name, peer, *milliseconds, f"{times[peer] / ours:.2f}x"

    print_table([f"case, cores: {cores}", "best peer", "its ms", "Moonlet, ms", "lead"], rows())


def profile(names):
    for name in names:
        call, profiler = CASES[name]()[OURS], cProfile.Profile(time.process_time)
        call = call.call if isinstance(call, Once) else call
        call()
        profiler.runcall(best_time, call, 0.5)
        print(name)
        pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(45)


def cost_of(name, rows):
    """CPU seconds, and the megabytes by which one call raises the process's memory."""

    def megabytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3

    GROWING[name].make(500)()  # Loads the libraries and kernels.
    call = GROWING[name].make(rows)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before, start = megabytes("VmRSS"), cpu_time()
    call()
    return cpu_time() - start, megabytes("VmHWM") - before


def growth(names):
    def rows():
        for name in names:
            sizes = GROWING[name].rows, 10 * GROWING[name].rows
            (few, little), (many, much) = (
                on_cores(1, in_scratch_folder, cost_of, name, size) for size in sizes
            )
            times = f"{few:.2g}", f"{many:.2g}", f"{many / few:.1f}x"
            yield name, f"{sizes[0]:,}", *times, f"{little:.0f}", f"{much:.0f}"

    print_table(["case", "rows", "s", "s at 10x", "growth", "MB", "MB at 10x"], rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--cores", type=int, nargs="+", default={1, len(os.sched_getaffinity(0))})
    parser.add_argument("--profile", action="store_true", help="show where Moonlet's time goes")
    parser.add_argument("--growth", action="store_true", help="compare with ten times the rows")
    asked = parser.parse_args()
    names = [n for n in (GROWING if asked.growth else CASES) if re.search(asked.pattern, n)]
    if asked.growth:
        growth(names)
    elif asked.profile:
        on_cores(1, in_scratch_folder, profile, names)
    else:
        for cores in sorted(asked.cores):
            on_cores(cores, in_scratch_folder, race, names, cores)


if __name__ == "__main__":
    main()
