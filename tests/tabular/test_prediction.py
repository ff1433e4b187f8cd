"""The compiled call, and the short way to it for one record."""

import datetime
import multiprocessing
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from moonlet import Dense, Network, TabularRegressor
from moonlet.data.frames import as_table
from moonlet.features.encoder import Encoder
from moonlet.features.record import RecordReader
from moonlet.layers import NumberEmbedding
from moonlet.tabular.fitted.ensemble import Ensemble

NUMBERS = [
    *[5, -999, 2.5, 10**17 + 1, 10**400, np.float32(0.1), np.int64(3), np.nan, np.inf, True, None],
    *["5", "-0", "007", "1.500", "0.25", "-999", "-999.0", "1e-05", "1,5", "", "n/a", "12%", "x"],
]
CELLS = {
    "plain": NUMBERS,
    "weight": [*NUMBERS, "5 kg"],
    "share": NUMBERS,
    "city": ["Oslo", "OSLO", " Oslo", "Kyiv", "", "NA", "-999", None, np.nan, 1, True, b"Oslo"],
    "code": [1, 1.0, "1", "01", 7, np.float32(2), np.int64(2), True, None],
    "sold": [
        *["2021-03-04", "2021-03-04T05:06", "2021-03-04 05:06:07", "2021-02-30", "13/04/2021", ""],
        *["2021-03-04T05:06:07+02:00", datetime.date(2021, 3, 4), None, 44000, np.nan],
        *[datetime.datetime(2021, 3, 4, 5, 6, 7, 891), pd.Timestamp("2021-03-04", tz="UTC")],
    ],
}


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"missing": ["-999"]},
        {"decimal": "comma", "date_order": "day"},
        {"thousands": ["plain"], "date_order": "month"},
        {"time_zones": {"sold": "Europe/Oslo"}},
    ],
    ids=str,
)
def test_a_record_is_read_as_a_table_is_or_left_to_it(given):
    table = as_table(
        {
            "plain": [1.5, 2, 3],
            "weight": ["1 kg", "2 kg", "3 kg"],
            "share": ["1%", "2%", "3%"],
            "city": ["Oslo", "Rome", None],
            "code": [1, 2, 3],
            "sold": ["2020-01-01", "2021-06-01", "2022-01-01"],
        },
        categorical=["code"],
    )
    encoder, conventions, read = Encoder.fit(table), table.conventions | given, 0
    reader = RecordReader(encoder, conventions)
    usual = dict.fromkeys(CELLS) | {"plain": 1, "unused": "x"}
    for record in (usual | {name: cell} for name, cells in CELLS.items() for cell in cells):
        if (values := reader.values(record)) is not None:
            table, read = as_table(record, encoder.types, conventions), read + 1
            expected = np.hstack([each[:] for each in encoder.inputs(table)])
            assert_array_equal(values, expected[0], str(record))
            assert not table.notes, record
    assert read > 50


def test_one_row_gets_the_same_bits_in_every_form_as_among_many(regressor, classifier, houses):
    frame = houses(300, seed=1)[0]
    record = frame.assign(sold=frame.sold.astype(str)).to_dict("records")[7]
    as_text = {name: "" if cell != cell else str(cell) for name, cell in record.items()}
    for model, predict in (regressor, regressor.predict), (classifier, classifier.predict_proba):
        expected = predict(frame)
        for one in record, [record], as_text, [list(record.values())]:
            assert model.model_.predict_record(one)
            assert_array_equal(predict(one), expected[7:8], strict=True)
        for rows in 0, 1, 4, 5, 17, 129:
            assert_array_equal(
                model.model_.predict(frame[:rows]).outputs.ravel(), expected[:rows].ravel()
            )


def test_it_is_the_weighted_mean_of_the_networks(classifier, houses):
    model = classifier.model_
    ensemble, X = model.ensemble, model.encoder.transform(model.table_of(houses(300, seed=1)[0]))
    mean = np.average([network.predict(X) for network in ensemble.networks], 0, ensemble.weights)
    assert_allclose(ensemble.predict(X), ensemble.with_floor(mean), atol=2e-6)


def test_arrays_of_every_layout_and_any_number_of_threads():
    X = np.random.default_rng(0).integers(-50, 50, (6000, 5))
    model = TabularRegressor("fast", random_state=0, n_jobs=1).fit(X[:200], X[:200].sum(axis=1))
    expected, spaced = model.predict(X), np.repeat(X.astype(float), 2, axis=1)[:, ::2]
    for other in X.astype("f4"), np.asfortranarray(X, "f8"), spaced, X.astype(">f8"):
        assert_array_equal(model.set_params(n_jobs=3).predict(other), expected)
        assert_array_equal(model.predict(other[::-1]), expected[::-1])
        assert_array_equal(model.predict(other[3:4]), expected[3:4])


def test_threads_copies_and_forked_children_share_a_model(regressor, houses):
    frame = houses(200, seed=2)[0]
    records = frame.assign(sold=frame.sold.astype(str)).to_dict("records")
    expected = regressor.predict(frame)

    def one_by_one(model):
        assert_array_equal([model.predict(record)[0] for record in records], expected)
        assert_array_equal(model.predict(frame), expected)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one_by_one, [regressor] * 8))
    for bare in deepcopy(regressor.model_), pickle.loads(pickle.dumps(regressor.model_)):
        one_by_one(regressor.from_model(bare))
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(target=one_by_one, args=[regressor])
        with warnings.catch_warnings(action="ignore"):  # Python warns of a fork among threads.
            child.start()
        child.join(120)
        child.kill()
        assert child.exitcode == 0


def test_the_command_needs_no_numba_once_its_kernels_are_cached(regressor, houses, tmp_path):
    regressor.save(tmp_path / "model")
    houses(20)[0].to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import atexit, sys; from moonlet.cli import main\n"
        "atexit.register(lambda: print('numba' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, "predict", tmp_path / "model", tmp_path / "rows.csv"]
    first, second = (subprocess.check_output(command, text=True).split() for _ in range(2))
    assert second == [*first[:-1], "False"]


@pytest.mark.parametrize("size", [1, 16, 33, 70])
def test_any_ramps_give_what_the_layer_gives(size):
    """They may overlap, fall, lie end to end or be unused."""
    random, layers = np.random.default_rng(size), [NumberEmbedding(4, "ramp", size), Dense(3)]
    network = Network(5, layers, random_state=0)
    frequency, phase = (network.layers[0].values(name) for name in ("frequency", "phase"))
    frequency[1], frequency[2, ::2] = 0, 0
    frequency[3], phase[3] = size / 2, size - 1 - 2 * np.arange(size)
    X = np.vstack([random.normal(0, 2, (500, 5)), np.full((2, 5), [[-2], [2]])]).astype("f4")
    assert_allclose(Ensemble([network], [1]).predict(X), network.predict(X), atol=2e-5)
