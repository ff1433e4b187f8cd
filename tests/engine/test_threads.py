"""Threads change how long a fit takes and nothing else."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from scipy import sparse

from moonlet import SGD, Adam, Dense, Dropout, MoonletError, Network
from moonlet.engine.threads import Crowding, allowed_threads
from moonlet.network.wiring.plan import plan_training


@pytest.fixture(autouse=True)
def _threads_even_on_a_busy_machine(monkeypatch):
    monkeypatch.setattr("moonlet.engine.tape.crowding.room_for", lambda threads, now: threads)


def trained(n_jobs, widths=(20, 100), batch=600, optimizer=None, form=np.asarray):
    random = np.random.default_rng(0)
    X, y = form(random.normal(size=(2 * batch + 9, widths[0]))), random.normal(size=2 * batch + 9)
    layers = [Dense(units, "relu") for units in widths[1:]]
    net = Network(widths[0], [*layers, Dropout(0.1), Dense(1)], random_state=0, n_jobs=n_jobs)
    assert plan_training(net.stack, batch, sparse.issparse(X)).tasks > 1
    options = {"optimizer": optimizer, "epochs": 4, "batch_size": batch, "l2": 0.01}
    history = net.fit(X, y, validation=(X, y), **options)
    return np.concatenate([net.stack.flat, *history.values(), net.predict(X)[:, 0]])


@pytest.mark.parametrize("optimizer", [SGD(0.01, 0.9), Adam()], ids=["sgd", "adam"])
@pytest.mark.parametrize(
    "case",
    [
        {"batch": 200},
        {"batch": 3000},
        {"widths": (300, 64), "batch": 200},
        {"widths": (30, 400, 400), "batch": 50},
        {"widths": (30, 400, 400), "batch": 3},
        {"widths": (3000, 40), "batch": 50, "form": sparse.csr_array},
        {"widths": (4000, 40), "batch": 50},
    ],
    ids=["two chunks", "many chunks", "in place", "parts", "few rows", "sparse", "by rows"],
)
def test_results_are_bit_identical_at_any_thread_count(optimizer, case):
    alone = trained(1, optimizer=optimizer, **case)
    for n_jobs in 2, 3, 7:
        assert_array_equal(trained(n_jobs, optimizer=optimizer, **case), alone)


def test_several_fits_at_once():
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(trained, [2] * 12):
            assert_array_equal(result, trained(1))


def test_one_network_predicts_for_several_threads_at_once():
    net = Network(20, [Dense(100, "relu"), Dense(1)], random_state=0)
    X = np.random.default_rng(0).normal(size=(5000, 20))
    expected, places = net.predict(X), [slice(i, i + n) for i in range(300) for n in (1, 4000)]
    with ThreadPoolExecutor(4) as pool:
        for place, found in zip(places, pool.map(lambda p: net.predict(X[p]), places), strict=True):
            assert_array_equal(found, expected[place])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_trains_with_threads_of_its_own():
    expected, context = trained(2), get_context("fork")
    child = context.Process(target=lambda: assert_array_equal(trained(2), expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_the_allowance_follows_a_containers_quota(files, threads, monkeypatch, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("moonlet.engine.threads._CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    assert allowed_threads(None) == threads


def test_the_allowance_follows_affinity_and_joblib(monkeypatch):
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    assert Parallel(max(2, cores))([delayed(allowed_threads)(None)]) == [1]
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("moonlet.engine.threads._quota", lambda _: [])
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 4, 5}, raising=False)
    assert [allowed_threads(n) for n in (None, -1, -2, -9, 8)] == [3, 3, 2, 1, 8]
    with pytest.raises(MoonletError, match="n_jobs"):
        allowed_threads(0)


def test_threads_retreat_from_a_crowded_machine_and_return():
    crowding = Crowding()
    for cpu_seconds in 0.05, 0.1, 0.05:  # Disturbances that pass.
        crowding.observe(8, began=0, now=0.1, cpu_seconds=cpu_seconds)
    assert crowding.room_for(8, now=0.1) == 8
    crowding.observe(8, began=0.1, now=0.2, cpu_seconds=0.05)
    crowding.observe(4, began=0.2, now=0.3, cpu_seconds=0.05)
    assert [crowding.room_for(8, now) for now in (0.3, 1.3, 2.2, 1e9)] == [2, 4, 8, 8]


INTERRUPTED = """
import time, numpy as np
from moonlet import Dense, Network

X = np.random.default_rng(0).normal(size=(200_000, 20))
net = Network(20, [Dense(500, "relu"), Dense(500, "relu"), Dense(1)], n_jobs=2)
net.fit(X, X[:, 0], time_limit=0.01)
try:
    print("ready", flush=True)
    net.fit(X, X[:, 0], epochs=10**6)
except KeyboardInterrupt:
    stopped = time.process_time()
    time.sleep(0.5)
    print(np.isfinite(net.stack.flat).all(), time.process_time() - stopped < 0.25)
"""


def test_ctrl_c_stops_a_long_batch_and_leaves_no_thread_spinning():
    child = subprocess.Popen([sys.executable, "-c", INTERRUPTED], stdout=subprocess.PIPE, text=True)
    try:
        assert child.stdout.readline() == "ready\n"
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "True True\n"
    finally:
        child.kill()
