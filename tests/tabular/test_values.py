"""What a model remembers of how its table was written, and what it keeps to itself."""

import multiprocessing
import pickle
import re
import sys
from datetime import date, timedelta

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exported import check_exports, open_onnx
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MoonletError
from moonlet.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::moonlet.MoonletWarning")
WORTH = {">20": 40.0, "<1": -10.0, "n/a": 5.0}


def regressor():
    return moonlet.TabularRegressor("fast", random_state=0, n_jobs=1)


@pytest.fixture(scope="module")
def careers():
    random = np.random.default_rng(0)
    years = random.choice([*map(str, range(1, 21)), *WORTH], 600).astype(object)
    city = random.choice(["Oslo ", "Rome\xa0", "Bern"], 600).astype(object)
    y = np.array([WORTH.get(cell) or float(cell) for cell in years]) + 9 * (city == "Oslo ")
    return pd.DataFrame({"years": years, "city": city, "y": y})


@pytest.mark.parametrize("route", ["frame", "file"])
def test_words_and_spellings_are_learned_saved_and_exported(route, careers, tmp_path):
    X, y = careers.drop(columns="y"), careers["y"]
    careers.to_csv(tmp_path / "t.csv", index=False)
    model = regressor().fit(X, y) if route == "frame" else regressor().fit(tmp_path / "t.csv", "y")
    model.save(tmp_path / "m.moonlet")
    model = moonlet.load(tmp_path / "m.moonlet")
    assert np.std(model.predict(X) - y) < 1
    assert_array_equal(model.predict(tmp_path / "t.csv"), model.predict(X))
    assert model.unfamiliar({"years": [">20", "many", "3"], "city": ["Bern"] * 3})["unseen"] == 1
    numbers = pd.to_numeric(X["years"], errors="coerce").to_numpy()
    words = np.where(np.isnan(numbers), X["years"], "").astype(object)
    rows = {"years": numbers, "city": X["city"].to_numpy(object), "years_word": words}
    check_exports(model, X, tmp_path, rows, tolerance=1e-3)


@pytest.mark.parametrize("route", ["file", "dask"])
def test_a_stream_learns_words_that_its_first_rows_lack(route, careers, tmp_path, monkeypatch):
    rows = careers.sort_values("years", key=lambda cells: ~cells.str.isdecimal(), kind="stable")
    if route == "file":
        rows.to_csv(tmp_path / "t.csv", index=False)
        monkeypatch.setattr("moonlet.io.blocks.BLOCK_BYTES", 1000)
        train = ["train", str(tmp_path / "t.csv"), "--target", "y", "--preset", "fast", "--stream"]
        with pytest.raises(SystemExit, match="0"):
            main([*train, "--jobs", "1", "--out", str(tmp_path / "m.moonlet")])
        model = moonlet.load(tmp_path / "m.moonlet")
    else:
        monkeypatch.setattr("moonlet.distributed.frames._GLIMPSE_CELLS", 1)
        frame = pytest.importorskip("dask.dataframe").from_pandas(rows.reset_index(drop=True), 2)
        model = regressor().fit(frame[["years", "city"]], frame["y"])
    assert model.model_.encoder.words["years"].spellings == ["<1", ">20"]
    assert np.std(model.predict(careers) - careers["y"]) < 1


def test_a_class_is_not_dropped_for_being_a_word():
    table = {"x": [*range(61)], "y": [*map(str, [*range(12)] * 5), "other"]}
    with pytest.raises(MoonletError, match=r"'other'.*categorical="):
        moonlet.TabularClassifier("fast").fit(table, "y")


@pytest.mark.parametrize("trained", [("no", "yes"), (0, 1), (False, True)])
def test_yes_and_no_are_one_thing_however_written(trained):
    smokes = np.random.default_rng(0).integers(2, size=100)
    model = regressor().fit({"smoker": [trained[n] for n in smokes]}, 10.0 * smokes)
    for cells in ["No", "Yes"], ["n", "y"], [False, True], ["FALSE", "TRUE"], [0, 1]:
        assert_array_equal(model.predict({"smoker": cells}), model.predict({"smoker": trained}))


def test_a_pickle_holds_no_note_that_quotes_a_cell():
    model = regressor().fit({"age": [*map(str, range(60)), "ask Mrs Lind"]}, range(61))
    assert "Lind" in model.notes_[0] and b"Lind" not in pickle.dumps(model)


def test_a_model_file_holds_no_cell_that_the_model_does_not_use(tmp_path):
    random = np.random.default_rng(0)
    comments = ["fine", "bad"] * 50 + [f"secret {n} " for n in range(98)] + ["Secret", "SECRET"]
    amounts = [*map(str, range(199)), "secret amount"]
    X = {"comment": comments, "amount": amounts, "": random.normal(size=200)}
    model = regressor().fit(X, random.normal(size=200))
    model.save(tmp_path / "m.moonlet")
    moonlet.to_onnx(model, tmp_path / "m.onnx")
    moonlet.to_c(model, tmp_path / "m.h")
    assert not any(b"secret" in path.read_bytes().lower() for path in tmp_path.iterdir())
    loaded = moonlet.load(tmp_path / "m.moonlet")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.unfamiliar(X)["unseen"] == 0
    assert loaded.unfamiliar(X | {"comment": ["new", *comments[1:]]})["unseen"] == 1
    assert "column" in [each.name for each in open_onnx(tmp_path / "m.onnx").get_inputs()]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("keys", [[-(2**60) - 1, 9, 10], [2**63, 2**63 + 1, 10**19]])
@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_long_integer_classes_in_a_file_stay_integers(keys, options, tmp_path, capsys):
    path, out = str(tmp_path / "t.csv"), str(tmp_path / "m.moonlet")
    pd.DataFrame({"x": [0, 1, 2] * 40, "y": keys * 40}).to_csv(path, index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["train", path, "--target", "y", "--preset", "fast", "--out", out, *options])
    model = moonlet.load(out)
    assert model.classes_.tolist() == model.predict({"x": [0, 1, 2]}).tolist() == keys
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", out, path])
    assert re.search("accuracy +100%", capsys.readouterr().out.rpartition("Saved")[2])


def c_source(model, path):
    moonlet.to_c(model, path)
    return path.read_text()


def numbers_in(source):
    return np.array(re.findall(r"(-?[0-9][0-9.e+-]*)f?,", source), float).astype("f4").tolist()


def test_a_forked_child_takes_frames_and_refuses_files(tmp_path):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(600)]
    cells = {
        "price": [f"${n},000.50" for n in range(1, 601)],
        "written": [day.strftime("%d %b %Y") for day in days],
        "day": days,
        "city": ["Oslo", "Rome", None] * 200,
        "count": [*range(599), None],
    }
    y, path = np.arange(600.0), tmp_path / "t.csv"
    pl.DataFrame(cells).write_csv(path)
    frames = [cells, pd.DataFrame(cells), pl.DataFrame(cells), pa.table(cells)]
    frames += [pl.DataFrame(cells).to_dicts(), moonlet.read_table(path)]
    model = regressor().fit(cells, y)
    expected = model.predict(path)
    partitioned = dd.from_pandas(pd.DataFrame(cells | {"y": y}), 2)
    from_dask = regressor().fit(partitioned, "y").predict(cells)
    source = c_source(model, tmp_path / "m.h")

    def work():
        for frame in frames:
            assert_allclose(model.predict(frame), expected)
        assert_allclose(regressor().fit(frames[2], y).predict(cells), expected)
        assert_allclose(regressor().fit(partitioned, "y").predict(cells), from_dask)
        assert numbers_in(c_source(model, tmp_path / "m.h")) == numbers_in(source)
        with pytest.raises(MoonletError, match="spawn"):
            model.predict(path)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
