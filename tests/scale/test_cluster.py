import json
import os
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from moonlet import Dense, MoonletError, Network, TabularClassifier, TabularRegressor, load
from moonlet.cli import main
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.io.reading import TableFile
from moonlet.tabular.members.trainer import MemberTrainer

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

from moonlet.distributed.cluster import ClusterStream  # noqa: E402
from moonlet.distributed.executors import ClusterExecutor, Replica, average  # noqa: E402


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        host="127.0.0.1", dashboard_address=None, n_workers=2, threads_per_worker=1
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def frame(sales):
    return sales(6000).to_pandas()


@pytest.fixture(scope="module")
def loss(sales, frame):
    """A model's squared error on new rows, over that of one trained in memory."""
    test = sales(5000, seed=1).to_pandas()
    in_memory = regressor().fit(frame.drop(columns="price"), frame.price)
    return lambda model: (
        (1 - model.score(test, test.price)) / (1 - in_memory.score(test, test.price))
    )


def regressor():
    return TabularRegressor("fast", random_state=0)


def tasks_by_worker(stream, prefix):
    return pd.Series(
        [task["worker"] for task in stream.data if prefix in str(task["key"])]
    ).value_counts()


def test_two_workers_match_memory_and_one_killed_in_mid_fit_changes_nothing(
    client, frame, loss, saved, in_small_doses, monkeypatch
):
    monkeypatch.setattr("moonlet.distributed.cluster.SHARD_SCALE", 2)
    rows = dd.from_pandas(frame, npartitions=5)
    with distributed.get_task_stream(client) as stream:
        model = regressor().fit(rows.drop(columns="price"), rows.price)
    assert len(tasks_by_worker(stream, "round")) == 2
    assert loss(model) < 1.03

    def check(member, *loss):
        if member.progress > 0.3 and victims:
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        real(member, *loss)

    real, victims = MemberTrainer.check, [min(client.run(os.getpid).values())]
    monkeypatch.setattr(MemberTrainer, "check", check)
    assert saved(regressor().fit(rows.drop(columns="price"), rows.price)) == saved(model)
    assert not victims


def test_averaged_replicas_match_memory_and_resume(
    client, frame, loss, saved, monkeypatch, tmp_path
):
    monkeypatch.setattr(ClusterExecutor, "replicas", lambda *_: 2)
    rows = dd.from_pandas(frame, npartitions=3)
    model = regressor().fit(rows, "price", checkpoint=tmp_path / "state")
    assert loss(model) < 1.03
    monkeypatch.setattr(ClusterExecutor, "replicas", lambda *_: 3)  # The cluster grew.
    assert saved(regressor().fit(rows, "price", checkpoint=tmp_path / "state")) == saved(model)


def test_the_average_is_by_rows():
    networks = [Network(2, [Dense(3)], random_state=seed) for seed in (0, 1)]
    first, second = (network.layers[0].weights for network in networks)
    results = Replica(*networks[0].describe(), 1.0, 30), Replica(*networks[1].describe(), 5.0, 10)
    mean, loss = average(results)
    np.testing.assert_allclose(mean.layers[0].weights, 0.75 * first + 0.25 * second, atol=1e-6)
    assert loss == 2


def test_prediction_is_lazy_and_keeps_the_index(client, frame):
    frame = frame[::20].assign(price=lambda rows: rows.price > 2)
    rows = dd.from_pandas(frame, npartitions=4)
    rows = rows.map_partitions(lambda part: part[part.index // 1500 != 1])  # One is now empty.
    model = TabularClassifier("fast", random_state=0).fit(rows.drop(columns="price"), rows.price)
    assert model.classes_.dtype == bool
    assert model.predict(rows.map_partitions(lambda _: 1 / 0, meta=rows._meta)).npartitions == 4
    here = rows.compute()
    labels, chances = model.predict(rows).compute(), model.predict_proba(rows).compute()
    pd.testing.assert_series_equal(
        labels, pd.Series(model.predict(here), here.index, name="prediction")
    )
    np.testing.assert_allclose(chances.iloc[:, 1], model.predict_proba(here)[:, 1], atol=1e-5)
    assert model.unfamiliar(rows.assign(a=1e9)) == {"unseen": 0, "far_out": len(here)}
    with pytest.raises(MoonletError, match="no column 'b'"):
        model.predict(rows.drop(columns="b"))


def test_the_command_has_the_workers_read_the_files(cluster, frame, loss, tmp_path, capsys):
    (tmp_path / "rows").mkdir()
    frame[:3000].to_csv(tmp_path / "rows" / "low.csv", index=False)
    frame[3000:].to_csv(tmp_path / "rows" / "high.csv", index=False)
    options = f"--target price --preset fast --json --scheduler {cluster.scheduler_address}".split()
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["train", str(tmp_path / "rows"), "--out", str(tmp_path / "m"), *options])
    assert json.loads(capsys.readouterr().out)["rows"] == 6000
    assert loss(load(tmp_path / "m")) < 1.03


def test_the_workers_faults_are_named(client, tmp_path, monkeypatch):
    monkeypatch.setattr("moonlet.io.blocks.BLOCK_BYTES", 100)  # The client sees no fault.
    (path := tmp_path / "a.csv").write_text("a,y\n" + "1,2\n" * 500 + "1,2,3\n")
    file = TableFile(path)
    with pytest.raises(MoonletError, match="line 502 has 3 cells"):
        Dataset.of_stream(ClusterStream.of_file(client, file), Roles(["y"]))
    path.unlink()
    with pytest.raises(MoonletError, match="Not every worker can find"):
        ClusterStream.of_file(client, file)


def test_members_and_grid_searches_spread_through_joblib(client, frame, saved):
    X, y = frame[::20].drop(columns="price"), frame.price[::20]
    alone = regressor().fit(X, y)
    search = GridSearchCV(
        regressor(), {"ignore": [None, ["a"]]}, cv=[(range(0, 300, 2), range(1, 300, 2))]
    )
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        spread = regressor().fit(X, y)
        search.set_params(n_jobs=-1, refit=False).fit(X, y)
    assert saved(spread) == saved(alone)
    assert tasks_by_worker(stream, "train_member").sum() == len(alone.curves_)
    assert tasks_by_worker(stream, "fit_and_score").sum() > 0
    assert search.best_params_ == {"ignore": None}


def test_with_no_cluster_a_dask_frame_is_streamed(frame, tmp_path):
    frame = frame[::10].assign(
        price=lambda rows: pd.Categorical(np.where(rows.price > 2, 7, 3)),
        note=[None] * 590 + ["late"] * 10,
    )
    rows = dd.from_pandas(frame, npartitions=3)
    model = TabularClassifier("fast", random_state=0).fit(rows.drop(columns="price"), rows.price)
    assert model.classes_.tolist() == [3, 7]
    assert model.model_.types["note"] == "category"
    assert model.score(frame, frame.price) > 0.8


def test_rows_that_do_not_pair_up_are_refused(frame):
    X = dd.from_pandas(frame[:100].drop(columns="price"), npartitions=2)
    for y, message in [
        (dd.from_pandas(frame.price[50:150], npartitions=2), "do not pair up"),
        (dd.from_pandas(frame.price[:100], npartitions=3).clear_divisions(), "do not pair up"),
        (frame.price[:100], "must be a Dask Series"),
    ]:
        with pytest.raises(MoonletError, match=message):
            regressor().fit(X, y)
