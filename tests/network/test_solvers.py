"""L-BFGS and Levenberg-Marquardt, as optimisers of `Network.fit`."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import PoissonRegressor, Ridge
from textbook import finite_differences, flatten, parameters_of
from threadpoolctl import threadpool_info, threadpool_limits

from moonlet import (
    LBFGS,
    Dense,
    DivergenceError,
    Dropout,
    EarlyStopping,
    LevenbergMarquardt,
    MoonletError,
    Network,
)
from moonlet.network.job import check_job
from moonlet.network.solvers.curvature import Curvature

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (700, 2))
Y = np.column_stack([np.sin(3 * X[:, 0]) * X[:, 1], X[:, 0] ** 2])
WEIGHTS = RNG.uniform(0, 2, len(X))

solvers = pytest.mark.parametrize("solver", [LBFGS, LevenbergMarquardt])


def network(dtype="float64"):
    return Network(2, [Dense(9, "tanh"), Dense(2)], dtype, random_state=0)


def loss_of(net, rows=slice(None)):
    return ((net.predict(X[rows]) - Y[rows]) ** 2).sum(axis=1).mean() / 2


@solvers
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalty", ["l2", "per_batch", "weight_decay"])
def test_a_linear_network_reaches_ridge_regression(solver, form, penalty):
    net, strength = Network(2, [Dense(2)], "float64", 0), 50 / WEIGHTS.sum()
    history = net.fit(
        form(X),
        Y,
        optimizer=solver(tolerance=1e-9, weight_decay=strength * (penalty == "weight_decay")),
        sample_weight=WEIGHTS,
        l2={"l2": strength, "per_batch": 50, "weight_decay": 0}[penalty],
        per_batch=penalty == "per_batch",
    )
    assert history.stopped_by == "converged"
    assert_allclose(net.predict(X), Ridge(50).fit(X, Y, WEIGHTS).predict(X), atol=1e-4)


@pytest.mark.parametrize("rows", [1, 7, 700])
def test_curvature_is_the_jacobian_times_itself(rows):
    layers = [Dense(40, "silu"), Dropout(0), Dense(9, "tanh", bias=False), Dense(2, "sigmoid")]
    net, weights = Network(2, layers, "float64", 0), WEIGHTS[:rows] / WEIGHTS[:rows].mean()
    job = check_job(net.stack, X[:rows], Y[:rows], loss="squared_error", sample_weight=weights)
    jacobian = finite_differences(net, lambda: net.predict(X[:rows]).ravel())
    wanted = jacobian * np.repeat(weights, 2) @ jacobian.T / rows
    assert_allclose(Curvature(net.stack, job)(lambda: None), np.triu(wanted), atol=1e-8)


@solvers
def test_the_history_describes_the_weights_after_each_iteration(solver):
    net, seen = network(), []
    history = net.fit(
        X[:500],
        Y[:500],
        optimizer=solver(),
        epochs=12,
        validation=(X[500:], Y[500:]),
        callbacks=[lambda _: seen.append([loss_of(net, s) for s in np.s_[:500, 500:]])],
    )
    assert (history.epochs, history.stopped_by) == (12, "epochs")
    assert_allclose(np.column_stack([history.loss, history.val_loss]), seen)
    assert (np.diff(history.loss) < 0).all()


@solvers
def test_early_stopping_restores_the_best_iteration(solver):
    net, stopping, noisy = network(), EarlyStopping(3), Y[:20] + RNG.normal(0, 0.3, (20, 2))
    history = net.fit(X[:20], noisy, optimizer=solver(), validation=(X, Y), callbacks=[stopping])
    assert (history.stopped_by, history.epochs) == ("callback", stopping.best_epoch + 3)
    assert loss_of(net) == pytest.approx(history.val_loss.min())


@solvers
def test_a_callback_may_change_the_weights(solver):
    def restart(progress):
        if progress.epoch == 20:
            net.stack.flat[:] = network().stack.flat

    net = network()
    history = net.fit(X, Y, optimizer=solver(), epochs=22, callbacks=[restart])
    assert history.epochs == 22
    assert history.loss[20] > 3 * history.loss[19]


@solvers
def test_ctrl_c_in_a_trial_leaves_the_last_accepted_weights(solver, monkeypatch):
    def interrupted(self):
        raise KeyboardInterrupt

    def arm(progress):
        if progress.epoch == 5:
            monkeypatch.setattr("moonlet.network.train.gradient.Gradient.__call__", interrupted)

    net, twin = network(), network()
    twin.fit(X, Y, optimizer=solver(), epochs=5)
    with pytest.raises(KeyboardInterrupt):
        net.fit(X, Y, optimizer=solver(), callbacks=[arm])
    assert_array_equal(net.predict(X), twin.predict(X))


@solvers
def test_the_time_limit_stops_it(solver):
    net = network()
    assert net.fit(X, Y, optimizer=solver(), time_limit=0).stopped_by == "time_limit"
    assert_array_equal(net.predict(X), network().predict(X))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_levenberg_marquardt_continues_exactly(dtype):
    whole, parts = network(dtype), network(dtype)
    whole.fit(X, Y, optimizer=LevenbergMarquardt(), epochs=15)
    for _ in range(3):
        parts = pickle.loads(pickle.dumps(parts))
        parts.fit(X, Y, optimizer=LevenbergMarquardt(), epochs=5)
    assert_array_equal(flatten(parameters_of(parts)), flatten(parameters_of(whole)))


def test_levenberg_marquardts_memory_does_not_grow_with_the_jacobian():
    def peak(copies):
        net, data = network(), (np.tile(X, (copies, 1)), np.tile(Y, (copies, 1)))
        tracemalloc.start()
        net.fit(*data, optimizer=LevenbergMarquardt(), epochs=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(10)  # Compiles.
    whole_jacobian = 100 * Y.size * network().stack.count * 8
    assert peak(100) - peak(10) < whole_jacobian / 10


def test_lbfgs_steps_back_from_an_overflow():
    inputs, counts = 1000 * X[:, :1] + 1000, RNG.poisson(np.exp(2 + X[:, 0]))
    net = Network(1, [Dense(1, "exp")], "float64")
    net.layers[0].weights = 0  # The first step has length 1, and gives exp(2000).
    net.fit(inputs, counts, optimizer=LBFGS(), epochs=200)
    wanted = PoissonRegressor(alpha=0, tol=1e-9).fit(X[:, :1], counts).predict(X[:, :1])
    assert_allclose(net.predict(inputs)[:, 0], wanted, rtol=1e-3)


@solvers
def test_what_a_solver_cannot_do_is_refused(solver):
    with pytest.raises(MoonletError, match="all rows at once"):
        network().fit(X, Y, optimizer=solver(), batch_size=10)
    with pytest.raises(MoonletError, match="no dropout"):
        Network(2, [Dense(3), Dropout(0.1), Dense(2)]).fit(X, Y, optimizer=solver())
    with pytest.raises(DivergenceError, match="Scale X and y"):
        network().fit(X, Y * 1e200, optimizer=solver())


def test_levenberg_marquardt_refuses_other_losses_and_large_networks():
    with pytest.raises(MoonletError, match="not huber"):
        network().fit(X, Y, optimizer=LevenbergMarquardt(), loss="huber")
    with pytest.raises(MoonletError, match=r"has 10,002\. Use fewer or narrower"):
        Network(2, [Dense(2000), Dense(2)]).fit(X, Y, optimizer=LevenbergMarquardt())


def test_overlapping_solvers_hand_back_the_blas_threads():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def inner_fit(_):
        network().fit(X, Y, optimizer=LBFGS(), epochs=1)
        during.update(counts())

    during = set()
    with threadpool_limits(2, "blas"):
        network().fit(X, Y, optimizer=LevenbergMarquardt(), epochs=1, callbacks=[inner_fit])
        assert (min(during), counts()) == (1, {2})
        during.clear()
        with ThreadPoolExecutor(1) as other:
            solver = {"optimizer": LevenbergMarquardt(), "epochs": 1, "callbacks": [inner_fit]}
            other.submit(network().fit, X, Y, **solver).result()
        assert (min(during), counts()) == (1, {2})
