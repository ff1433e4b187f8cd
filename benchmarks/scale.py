"""Streaming and Dask beside training in memory: the figures in docs/benchmarks.md.

    python benchmarks/scale.py streaming [--rows 1000000 10000000] [--format csv]
    python benchmarks/scale.py workers [--rows 1000000] [--workers 1 2] [--kill]

The table is made up: 27 number columns, 2 of categories, and a target by which the rows are sorted.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import on_cores, print_table

CHUNK = 500_000
TEST_ROWS = 100_000
COSTS = "seconds", "CPU seconds", "peak MB"
WITH_REPLICAS = """
from moonlet.cli import main
from moonlet.distributed.executors import ClusterExecutor
ClusterExecutor.replicas = lambda *_: {}
main()
"""


def make_rows(rows: int, seed: int, has_classes: bool) -> pl.DataFrame:
    """Hard enough that a model still gains from its last steps, so that lost training shows."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(1234)
    X = random.standard_normal((rows, 27))
    shop, region = random.integers(500, size=rows), random.integers(8, size=rows)
    y = np.tanh(X[:, :20] @ fixed.normal(0, 0.4, (20, 16))) @ fixed.normal(0, 0.5, 16)
    y += X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + fixed.normal(0, 0.5, 500)[shop]
    y += fixed.normal(0, 0.5, 8)[region] * X[:, 3] + random.normal(0, 0.5, rows)
    return pl.DataFrame(X.round(4), [f"x{at}" for at in range(27)]).with_columns(
        shop="s" + pl.Series(shop).cast(pl.String),
        region="r" + pl.Series(region).cast(pl.String),
        y=pl.Series(np.digitize(y, [-1, 1]) if has_classes else y.round(4)),
    )


def write_tables(folder: Path, rows: int, suffix: str, has_classes: bool) -> tuple[Path, Path]:
    train, test = folder / f"{rows}.{suffix}", folder / "test.parquet"
    if not train.exists():
        sizes = [min(CHUNK, rows - start) for start in range(0, rows, CHUNK)]
        table = pl.concat(make_rows(size, at + 1, has_classes) for at, size in enumerate(sizes))
        getattr(table.sort("y"), f"write_{suffix}")(train)
        make_rows(TEST_ROWS, 0, has_classes).write_parquet(test)
    return train, test


def moonlet(*arguments: object, replicas: int | None = None) -> tuple[dict, list[str]]:
    """A command's result, and its `COSTS` from start to exit."""
    began = time.perf_counter()
    start = ["-c", WITH_REPLICAS.format(replicas)] if replicas else ["-m", "moonlet"]
    command = [sys.executable, *start, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return json.loads(output), [*(f"{s:.1f}" for s in seconds), f"{usage.ru_maxrss * 1.024e-3:.0f}"]


def train_and_test(train: Path, test: Path, *options: object, **how: int) -> list[str]:
    """The costs, and then the test loss: log loss or mean squared error."""
    model = train.with_suffix(".moonlet")
    _, costs = moonlet("train", train, "--target", "y", "--out", model, *options, **how)
    figures = moonlet("evaluate", model, test)[0]["score"]
    return [*costs, f"{figures.get('log_loss') or figures['rmse'] ** 2:.4f}"]


def streaming(train: Path, test: Path, options: argparse.Namespace) -> None:
    flags = {"memory": [], "streamed": ["--stream"]}
    results = (
        [train.name, way, *train_and_test(train, test, "--preset", options.preset, *flags[way])]
        for way in options.ways
    )
    print_table(["file", "way", *COSTS, "test loss"], results)


def workers(train: Path, test: Path, options: argparse.Namespace) -> None:
    from distributed import Client, LocalCluster

    results = []
    for count in options.workers:
        with (
            LocalCluster(
                host="127.0.0.1", dashboard_address=None, n_workers=count, threads_per_worker=1
            ) as cluster,
            Client(cluster) as client,
        ):
            client.run(_warm_up, options.preset, options.classes)
            rounds = RoundLog(cluster.scheduler)
            if options.kill:
                pid = min(client.run(os.getpid).values())
                threading.Thread(target=rounds.kill_after, args=(25, pid), daemon=True).start()
            flags = "--preset", options.preset, "--scheduler", cluster.scheduler_address
            figures = train_and_test(train, test, *flags, replicas=options.replicas)
        results.append([count, *figures, *rounds.figures()])
    header = ["seconds in rounds", "tasks", "ms a task", "kB back a task"]
    print_table(["workers", *(f"client's {c}" for c in COSTS), "test loss", *header], results)


class RoundLog:
    """What the scheduler hears of each finished task of training."""

    def __init__(self, scheduler) -> None:
        from distributed import SchedulerPlugin

        self.tasks: list[tuple[float, float, int]] = []
        plugin = SchedulerPlugin()
        plugin.transition = self._note
        scheduler.add_plugin(plugin)

    def _note(self, key, start, finish, *_, startstops=(), nbytes=0, **__) -> None:
        if str(key).startswith("round") and (start, finish) == ("processing", "memory"):
            work = next(each for each in startstops if each["action"] == "compute")
            self.tasks.append((work["start"], work["stop"], nbytes))

    def kill_after(self, tasks: int, pid: int) -> None:
        while len(self.tasks) < tasks:
            time.sleep(0.05)
        os.kill(pid, signal.SIGKILL)

    def figures(self) -> list[object]:
        starts, stops, sizes = np.array(self.tasks).T
        each = f"{1000 * np.mean(stops - starts):.0f}", f"{sizes.mean() / 1000:.0f}"
        return [f"{stops.max() - starts.min():.1f}", len(starts), *each]


def _warm_up(preset: str, has_classes: bool) -> None:
    """A cluster outlives a fit, so its workers' imports and kernels are left out of the time."""

    import moonlet.distributed.cluster  # noqa: F401
    from moonlet import TabularClassifier, TabularRegressor

    estimator = TabularClassifier if has_classes else TabularRegressor
    estimator(preset, time_limit=0.2).fit(make_rows(2000, 0, has_classes), "y")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["streaming", "workers"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--classes", action="store_true", help="a target of three classes")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--ways", nargs="*", default=["memory", "streamed"])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--replicas", type=int, help="average as a larger cluster would")
    parser.add_argument("--kill", action="store_true", help="kill a worker in mid-fit")
    parser.add_argument("--folder", type=Path, help="keep the tables here, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for rows in options.rows:
            # In a process of its own, since a child's peak counts from its parent's size.
            table = options.folder or Path(scratch), rows, options.format, options.classes
            files = on_cores(os.cpu_count(), write_tables, *table)
            (streaming if options.what == "streaming" else workers)(*files, options)


if __name__ == "__main__":
    main()
