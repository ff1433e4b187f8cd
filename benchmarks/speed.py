"""Time training and prediction beside the peers, on one core and on two. Linux only.

python benchmarks/speed.py                      # the six workloads, two more, and prediction
python benchmarks/speed.py --sets awkward --peers jax
"""

import argparse
import warnings
from statistics import geometric_mean

import numpy as np
import prediction
from contenders import CONTENDERS
from timing import best_time, on_cores, print_table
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


def measure(contender: str, names: list[str], cores: int) -> dict[str, tuple[float, float]]:
    """Seconds and final loss for each workload that the contender can run."""
    warnings.simplefilter("ignore")
    results = {}
    for name in names:
        if run := CONTENDERS[contender](WORKLOADS[name], cores):
            results[name] = best_time(run)
    # Afterwards, since NumPy's threads spin on for a while after a product.
    return {
        name: (seconds, WORKLOADS[name].loss(found)) for name, (seconds, found) in results.items()
    }


def race(workloads: list[Workload], peers: list[str], peak: float) -> None:
    names = [w.name for w in workloads]
    runs = {
        (c, cores): on_cores(cores, measure, c, names, cores)
        for c in ["moonlet", *peers]
        for cores in (1, 2)
    }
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
    options = parser.parse_args()
    peak = peak_flops()
    print(f"Peak of one core ({INSTRUCTION_SET}): {peak / 1e9:.0f} float32 GFLOP/s")
    for name in options.sets:
        prediction.race() if name == "prediction" else race(SETS[name], options.peers, peak)
