"""Seeded sweeps of widths and batches, through 1 and both sides of every vector and tile edge."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from textbook import Textbook, flatten, parameters_of

from moonlet import SGD, Adam, Dense, Network
from moonlet.engine.machine import HAS_FAST_BFLOAT16
from moonlet.network.wiring.plan import plan_training

EDGES = sorted(
    {*range(1, 14), *(edge + side for edge in (16, 24, 32, 48, 64, 128) for side in (-1, 0, 1))}
)
TOLERANCE = {"float32": 2e-5, "float64": 1e-12}


def build(widths, dtype, bias=True):
    layers = [Dense(units, "tanh", bias) for units in widths[1:]]
    net = Network(widths[0], layers, dtype, random_state=0)
    for layer in net.layers if bias else ():
        layer.bias = np.linspace(-0.2, 0.3, layer.units)
    return net


def assert_trains_like_the_textbook(widths, rows, batch, dtype, bias=True, form=np.asarray):
    random = np.random.default_rng([*widths, rows, batch])
    X, y = random.normal(size=(rows, widths[0])), random.normal(size=(rows, widths[-1]))
    X[random.uniform(size=X.shape) < 0.3] = 0
    net, orders = build(widths, dtype, bias), [random.permutation(rows) for _ in range(2)]
    oracle, draw = Textbook(net), iter(orders)
    where = f"widths {widths}, {rows} rows in batches of {batch}"
    assert_allclose(net.predict(form(X)), oracle.predict(X), 0, TOLERANCE[dtype], err_msg=where)
    history = net.fit(
        form(X),
        y,
        optimizer=SGD(0.01),
        epochs=2,
        batch_size=batch,
        shuffle=lambda _: next(draw),
        validation=(form(X), y),
    )
    for order in orders:
        for start in range(0, rows, batch):
            oracle.descend(X[order[start : start + batch]], y[order[start : start + batch]], 0.01)
    assert_allclose(
        flatten(parameters_of(net)), flatten(oracle.parameters), 0, TOLERANCE[dtype], err_msg=where
    )
    loss = ((oracle.predict(X) - y) ** 2).sum(axis=1).mean() / 2
    assert_allclose(history.val_loss[-1], loss, TOLERANCE[dtype], err_msg=where)
    # All that is not a parameter is padding, and must still be zero.
    assert np.count_nonzero(net.stack.flat) == np.count_nonzero(flatten(parameters_of(net)))


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_every_edge_in_every_position(dtype):
    random = np.random.default_rng(0)
    for _ in range(6):
        for *widths, batch in zip(
            *(random.permutation(EDGES).tolist() for _ in range(5)), strict=True
        ):
            rows = 2 * batch + int(random.integers(batch))  # A short batch follows full ones.
            assert_trains_like_the_textbook(widths, rows, batch, dtype, bias=bool(rows % 3))


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_input(form):
    random = np.random.default_rng(1)
    for *widths, batch in zip(*(random.permutation(EDGES).tolist() for _ in range(4)), strict=True):
        assert_trains_like_the_textbook(widths, 2 * batch + 1, batch, "float64", form=form)
    assert_trains_like_the_textbook([3000, 40, 2], 150, 70, "float64", form=form)
    assert_trains_like_the_textbook([30000, 3], 50, 20, "float64", form=form)


@pytest.mark.parametrize(
    ("widths", "rows", "batch", "uses"),
    [
        ([20, 100, 3], 1030, 1000, lambda plan: plan.chunks > 2),
        ([20, 100, 3], 9000, 9000, lambda plan: plan.chunks * plan.capacity < 9000),
        ([70, 300, 300, 5], 230, 100, lambda plan: plan.parts > 1),
        ([70, 300, 300, 5], 7, 3, lambda plan: plan.parts > 1),
        ([70, 300, 300, 5], 7100, 7000, lambda plan: plan.piece < 7000),
        ([1500, 1100, 2], 520, 500, lambda plan: plan.piece < 500 and plan.parts > 1),
    ],
    ids=["chunks", "passes", "parts", "parts of few rows", "pieces", "pieces of parts"],
)
def test_every_way_of_cutting_a_batch(widths, rows, batch, uses):
    assert uses(plan_training(build(widths, "float64").stack, batch, sparse=False))
    assert_trains_like_the_textbook(widths, rows, batch, "float64")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("batch", [1, 5, 16, 70, 300])
def test_wide_rows_read_in_place_and_products_of_several_panels(dtype, batch):
    assert_trains_like_the_textbook([131, 33, 2], 2 * batch + 3, batch, dtype)
    assert_trains_like_the_textbook([1030, 150, 2], batch + 3, batch, dtype)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch", [2, 5, 37])
def test_a_first_layer_of_few_units_in_many_parts(form, batch):
    assert plan_training(build((4000, 21, 2), "float64").stack, batch, sparse=False).parts == 4
    assert_trains_like_the_textbook((4000, 21, 2), 2 * batch + 1, batch, "float64", form=form)


@pytest.mark.skipif(not HAS_FAST_BFLOAT16, reason="this CPU multiplies only float32")
@pytest.mark.parametrize(
    ("widths", "rows", "batch"),
    [
        ([32, 33, 47, 32], 65, 32),
        ([49, 64, 65, 33], 100, 49),
        ([33, 128, 128, 2], 515, 256),
        ([35, 40, 35], 1500, 1500),
        ([71, 301, 300, 5], 110, 77),
    ],
)
def test_rounded_products_follow_the_textbook_to_their_precision(widths, rows, batch):
    random = np.random.default_rng(rows)
    X, y = random.normal(size=(rows, widths[0])), random.normal(size=(rows, widths[-1]))
    net = build(widths, "float32")
    oracle, before = Textbook(net), flatten(parameters_of(net))
    for layer in net.layers:
        layer.may_round = True
    net.fit(X, y, optimizer=SGD(0.01), epochs=1, batch_size=batch, shuffle=np.arange)
    for start in range(0, rows, batch):
        oracle.descend(X[start : start + batch], y[start : start + batch], 0.01)
    found, expected = flatten(parameters_of(net)) - before, flatten(oracle.parameters) - before
    assert 1e-4 < abs(found - expected).max() / abs(expected).max() < 1e-2
    assert np.count_nonzero(net.stack.flat) == len(found)
    assert_allclose(net.predict(X), Textbook(net).predict(X), atol=TOLERANCE["float32"])


def test_the_sweeps_pass_without_vector_extensions():
    """The other CPUs' tile table, and no fused multiply-add."""
    chosen = "every_edge and float32 or never_leak"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", __file__, "-k", chosen, "-p", "no:cacheprovider"],
        env={**os.environ, "NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("rows", [1, 3, 5, 17, 33])
def test_padding_lanes_never_leak(rows):
    """Huge values left in the buffers, and NaN just past the input, change nothing."""
    random = np.random.default_rng(rows)
    surrounded = np.full((rows + 40, 21), np.nan)
    X, y = surrounded[20:-20], random.normal(size=(rows, 9))
    X[:] = random.normal(size=X.shape)
    clean, used = build([21, 19, 9], "float64"), build([21, 19, 9], "float64")
    used.predict(np.full((4, 21), 1e30)), used.predict(np.full((64, 21), 1e30))
    assert_array_equal(used.predict(X), clean.predict(X.copy()))
    options = {"epochs": 1, "batch_size": rows + 1, "shuffle": lambda n: np.arange(n)}
    for net, filler in (clean, 0.0), (used, 1e30):
        first = np.full((rows + 1, 21), filler)
        weights = np.r_[np.zeros(rows + 1), np.ones(rows)]  # So only the short last batch counts.
        net.fit(
            np.r_[first, X],
            np.r_[first[:, :9], y],
            sample_weight=weights,
            optimizer=Adam(),
            **options,
        )
    assert_array_equal(used.stack.flat, clean.stack.flat)


def test_a_row_gets_the_same_prediction_in_any_company_and_layout():
    net, X = build([21, 40, 3], "float32"), np.random.default_rng(0).integers(-3, 3, (70_000, 21))
    expected = net.predict(X)
    assert_allclose(expected, Textbook(net).predict(X), atol=1e-5)
    wide = np.repeat(X, 2, axis=1).astype("f4")
    for form in (
        X.astype("f4"),
        np.asfortranarray(X, "f8"),
        wide[:, ::2],
        X.astype(">f4"),
        X.astype("f2"),
    ):
        assert_array_equal(net.predict(form), expected)
        for rows in slice(0), slice(1), slice(4), slice(17), slice(None, None, -5):
            assert_array_equal(net.predict(form[rows]), expected[rows])
