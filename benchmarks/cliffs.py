"""Sweep widths and batch sizes on one core, to find shapes much slower than their neighbours."""

import time

from contenders import network_for
from timing import best_time, print_table
from workloads import Workload

from moonlet import Adam

WIDTHS = [7, 8, 16, 17, 63, 64, 65, 127, 128, 129, 256, 257, 511, 512, 1024, 2048]
BATCHES = [1, 2, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 256, 1024]


def gigaflops(width: int, batch: int, spent_epochs: int = 0) -> float:
    """For a width-width-width-1 ReLU network with Adam, set-up left out."""
    steps = min(2000, max(3, 10**8 // (width**2 * max(batch, 16))))
    w = Workload("", batch * steps, (width, width, width, 1), batch, 1)
    network, options = network_for(w), {"optimizer": Adam(1e-4), "batch_size": batch, "n_jobs": 1}
    if spent_epochs:
        network.fit(*w.data, epochs=1, **options)
        network.layers[0].bias = -100  # Dead units: their moments now decay towards zero.
        network.fit(*w.data, epochs=spent_epochs, **options)
    seconds, _ = best_time(
        lambda: network.fit(*w.data, epochs=1, **options), 0.03, time.thread_time
    )
    return w.flops / seconds / 1e9


if __name__ == "__main__":
    print_table(
        ["GFLOP/s: width \\ batch", *BATCHES],
        [[width, *(f"{gigaflops(width, batch):.0f}" for batch in BATCHES)] for width in WIDTHS],
    )
    print(f"\nWidth 64, batch 16, after 100,000 steps with dead units: {gigaflops(64, 16, 66):.0f}")
