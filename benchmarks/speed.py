"""Time training and prediction beside the peers, on one core and on two. Linux only.

python benchmarks/speed.py                      # the six workloads, two more, and prediction
python benchmarks/speed.py --sets awkward --peers jax
PYTHONPATH=benchmarks/avx2 python benchmarks/speed.py   # with AVX-512 hidden from all
"""

import argparse
import warnings
from contextlib import ExitStack
from functools import cache
from itertools import product
from statistics import geometric_mean

import numpy as np
import prediction
from contenders import CONTENDERS
from threadpoolctl import threadpool_limits
from timing import best_time, print_table, process_on
from workloads import AWKWARD, PUBLISHED, SIX, WORKLOADS, Workload

from moonlet.engine import allocate, inline, kernel, zero
from moonlet.engine.machine import INSTRUCTION_SET

SETS = {"six": SIX, "published": PUBLISHED, "awkward": AWKWARD}


@inline
def _three_chains(sums, x):
    return sums[0] * x + x, sums[1] * x + x, sums[2] * x + x


@kernel
def _multiply_adds(work, values):
    """Independent chains of multiply-adds, as many as fit in the registers, and no loads."""
    x = values[0, 0]
    a, b, c, d = (
        (x, x + 1, x + 2),
        (x + 3, x + 4, x + 5),
        (x + 6, x + 7, x + 8),
        (x + 9, x - 1, x - 2),
    )
    for _ in range(work.rows):
        a, b = _three_chains(a, x), _three_chains(b, x)
        if _TWELVE_CHAINS:
            c, d = _three_chains(c, x), _three_chains(d, x)
    sums = zero(values)
    for chain in a + b + c + d:
        sums += chain
    values[1, 0] = sums


_TWELVE_CHAINS = INSTRUCTION_SET == "avx512"


def peak_flops() -> float:
    """What one core's float32 multiply-add units can do."""
    values, rounds = allocate(2, 16, np.dtype("f4")), 5_000_000
    values[0] = 0.5
    seconds, _ = best_time(lambda: _multiply_adds(values).run(rounds), 0.5)
    return 2 * 16 * (12 if _TWELVE_CHAINS else 6) * rounds / seconds


@cache
def _prepared(contender: str, name: str, cores: int):
    warnings.simplefilter("ignore")
    return CONTENDERS[contender](WORKLOADS[name], cores)


def one_turn(contender: str, name: str, cores: int) -> tuple[float, float] | None:
    """Seconds and final loss, or None if the contender cannot run the workload."""
    if run := _prepared(contender, name, cores):
        seconds, found = best_time(run, 0.2)
        with threadpool_limits(1):  # Otherwise NumPy's threads would spin on into the next turn.
            return seconds, WORKLOADS[name].loss(found)
    return None


def measure(names: list[str], contenders: list[str], turns: int) -> dict[tuple[str, int], dict]:
    """Contenders take turns, so that a noisy spell on the machine falls on all of them alike."""
    runs: dict[tuple[str, int], dict] = {(c, cores): {} for c in contenders for cores in (1, 2)}
    with ExitStack() as stack:
        processes = {key: stack.enter_context(process_on(key[1])) for key in runs}
        for turn, name, (contender, cores) in product(range(turns), names, runs):
            best = runs[contender, cores]
            if turn and contender != "moonlet":  # One far behind the best peer needs no more.
                peers = [run.get(name) for (c, _), run in runs.items() if c != "moonlet"]
                if name not in best or best[name][0] > 2 * min(filter(None, peers))[0]:
                    continue
            task = processes[contender, cores].submit(one_turn, contender, name, cores)
            if result := task.result():
                best[name] = min(result, best.get(name, result))
    return runs


def race(workloads: list[Workload], peers: list[str], peak: float, turns: int) -> None:
    runs = measure([w.name for w in workloads], ["moonlet", *peers], turns)
    for cores in 1, 2:
        rows, ratios = [], []
        for w in workloads:
            # Given two cores, a peer may use just one where that is faster.
            best = {
                p: min(
                    (runs[p, n][w.name] for n in (1, cores) if w.name in runs[p, n]), default=None
                )
                for p in peers
            }
            ours = runs["moonlet", cores][w.name]
            ratios.append(min(result[0] for result in best.values() if result) / ours[0])
            cells = [f"{r[0] * 1e3:,.1f} ({r[1]:.3f})" if r else "" for r in (ours, *best.values())]
            rows.append(
                [w.name, *cells, f"{ratios[-1]:.2f}x", f"{w.flops / ours[0] / cores / peak:.0%}"]
            )
        rows.append(
            ["geometric mean", *[""] * (len(peers) + 1), f"**{geometric_mean(ratios):.2f}x**", ""]
        )
        print_table(
            [f"{cores} core(s): ms (final loss)", "moonlet", *peers, "lead", "of peak"], rows
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--sets",
        nargs="+",
        choices=[*SETS, "prediction"],
        default=["six", "published", "prediction"],
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=list(CONTENDERS)[1:],
        default=["jax", "torch", "sklearn", "numpy"],
    )
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    peak = peak_flops()
    print(f"Peak of one core ({INSTRUCTION_SET}): {peak / 1e9:.0f} float32 GFLOP/s")
    for name in options.sets:
        if name == "prediction":
            prediction.race()
        else:
            race(SETS[name], options.peers, peak, options.turns)
