"""Table models: both exports, given raw rows, against `predict`."""

import datetime
import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from exported import check_exports, open_onnx, raw_columns, run_c, run_onnx

from moonlet import TabularClassifier, TabularRegressor, to_onnx
from moonlet.features.encoder import Encoder
from moonlet.features.numeric import DAY_OF_MONTH
from moonlet.features.target import Quantities
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile
from moonlet.tabular.fitted.ensemble import Ensemble

HOSTILE = ["*/ x /*", "a??/", "back\\", 'say "hi"', "nul\0end", "nul", "Größe 😀", "a\nb", "%s"]


def strange(frame):
    """With new categories, gaps where training had none, and wild numbers."""
    rows = frame.copy()
    rows.loc[0:19, "colour"], rows.loc[20:39, "shop"] = "mauve", "shop 999"
    rows.loc[40:59, "region"], rows.loc[60:79, "region"] = "zz", None
    rows.loc[80:99, "far"], rows.loc[100:103, "size"] = np.nan, [1e300, -1e30, np.inf, -np.inf]
    rows.loc[110:114, "colour"] = ["NA", "?", "n/a", "NaN", "#N/A"]
    rows.loc[120, "when"] = pd.Timestamp("1901-02-03 04:05:06")
    return rows


def test_the_export_knows_every_part_of_a_table_model():
    """If this fails, see whether export/models.py and export/formulas.py need the new part."""
    assert [[field.name for field in fields(part)] for part in (Ensemble, Quantities, Encoder)] == [
        ["networks", "weights", "floor", "trend"],
        [
            "names",
            "mean",
            "center",
            "scale",
            "low",
            "high",
            "is_flat",
            "quantile",
            "tame",
            "at_quantile",
        ],
        ["types", "sources", "numbers", "categories", "words", "spellings", "texts", "derived"],
    ]


def test_a_classifier(classifier, frame, tmp_path):
    rows = strange(frame)
    assert classifier.unfamiliar(rows)["unseen"] == 60
    check_exports(classifier, rows, tmp_path, raw_columns(rows))


def test_a_regressor_with_several_targets_and_bounds(frame, signal, tmp_path):
    y = np.column_stack([1e9 + signal, signal * 1e-6, signal])
    model = TabularRegressor("fast", bounds=([None, None, 0], [None, 3e-6, 2]), random_state=0)
    rows = strange(frame)
    check_exports(model.fit(frame, y), rows, tmp_path, raw_columns(rows))
    for run in run_onnx, run_c:
        found = run(model, raw_columns(rows), tmp_path)["prediction"]
        np.testing.assert_allclose(found[:, 0] - 1e9, model.predict(rows)[:, 0] - 1e9, atol=1e-4)
        assert (found[:, 2].min(), found[:, 2].max()) == (0, 2)


@pytest.mark.parametrize("targets", [1, 3])
def test_intervals(targets, frame, signal, tmp_path):
    # The bound of the last makes many predictions equal, and so several knots.
    y = np.column_stack([np.exp(signal), signal * 1e-6, signal])[:, :targets].squeeze()
    bounds = ([0, None, 1][:targets], None)
    model = TabularRegressor("fast", bounds=bounds, random_state=0).fit(frame, y)
    rows = strange(frame)
    expected = model.predict_interval(rows, 0.8)
    for run in run_onnx, run_c:
        found = run(model, raw_columns(rows), tmp_path, interval=0.8)
        assert run is run_c or found["lower"].shape == expected.shape[:-1]
        ends = np.stack([found["lower"], found["upper"]], -1).reshape(expected.shape)
        np.testing.assert_allclose(ends / expected.std(0), expected / expected.std(0), 1e-4, 1e-4)


def test_only_a_regressor_exports_intervals(classifier, tmp_path):
    with pytest.raises(ValueError, match="Only a TabularRegressor has intervals"):
        to_onnx(classifier, tmp_path / "m.onnx", interval=0.9)


@pytest.mark.parametrize("names", [["far"], ["switch"], ["colour"], ["region"]], ids=str)
def test_a_table_of_one_column(names, frame, signal, tmp_path):
    model = TabularRegressor("fast", random_state=0).fit(frame[names], signal + 10)
    check_exports(model, frame[names], tmp_path, raw_columns(frame[names]))


@pytest.mark.parametrize("targets", [1, 2])
def test_a_trend_and_the_day_of_the_month(targets, tmp_path):
    days = pd.date_range("2020-01-01", periods=900)
    y = 0.1 * np.arange(900) + 20 * (days.day <= 2)
    model = TabularRegressor("fast", random_state=0).fit({"day": days}, np.c_[y, -y][:, :targets])
    assert (
        model.model_.ensemble.trend.slope.all()
        and DAY_OF_MONTH in model.model_.encoder.numbers.kind
    )
    odd = pd.to_datetime(
        ["1900-03-01 00:00:00", "1969-12-31 23:59:59", "2100-03-01 00:00:00", None]
    )
    rows = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=800).append(odd)})
    check_exports(model, rows, tmp_path, raw_columns(rows))


def test_times_and_a_code_for_missing(tmp_path):
    random = np.random.default_rng(0)
    minutes, depth = random.integers(1440, size=200), random.choice([-999, 1, 2, 3, 5], 200)
    kind = random.choice(["a", "b", "void"], 200)
    times = [datetime.time(*divmod(m, 60)) for m in minutes]
    frame = pd.DataFrame({"at": times, "depth": depth, "kind": kind})
    frame.to_csv(tmp_path / "t.csv", index=False)
    table = TableFile(tmp_path / "t.csv", ReadOptions(missing=["-999", "void"])).read().table
    model = TabularRegressor("fast", random_state=0).fit(table, minutes + 300 * (depth < 0) + 500)
    assert dict(model.model_.types) == {"at": "time", "depth": "number", "kind": "category"}
    rows = {"at": 60.0 * minutes, "depth": depth.astype(float), "kind": kind.astype(object)}
    check_exports(model, table, tmp_path, rows)


def test_none_is_missing(classifier, frame, tmp_path):
    rows = raw_columns(frame)
    rows["colour"][rows["colour"] == ""] = None
    check_exports(classifier, frame, tmp_path, rows)


def test_hostile_text_stays_text(tmp_path):
    random = np.random.default_rng(0)
    clashing = ["prediction", "prediction_input", "probabilities", "t0", "t1", "é", "è", "漢"]
    names = HOSTILE + clashing
    frame = pd.DataFrame({name: random.normal(size=200) for name in names})
    frame[names[0]] = frame["t1"] = labels = random.choice(np.array(HOSTILE, object), 200)
    model = TabularClassifier("fast", random_state=0).fit(frame, pd.Series(labels, name="*/ y"))
    assert set(model.predict(frame)) == set(HOSTILE)
    check_exports(model, frame, tmp_path, raw_columns(frame))
    assert (tmp_path / "m.h").read_bytes().isascii()
    renamed = {"prediction": "prediction_input_input", "probabilities": "probabilities_input"}
    inputs = [x.name for x in open_onnx(tmp_path / "m.onnx").get_inputs()]
    assert inputs == [renamed.get(name, name) for name in names]


def test_the_onnx_file_says_what_it_takes(classifier, frame, tmp_path):
    to_onnx(classifier, tmp_path / "m.onnx")
    session = open_onnx(tmp_path / "m.onnx")
    used = [name for name in frame if name != "constant"]
    texts = "colour", "shop", "member", "region"
    assert [(x.name, x.type, x.shape) for x in session.get_inputs()] == [
        (name, "tensor(string)" if name in texts else "tensor(double)", ["rows", 1])
        for name in used
    ]
    assert [(y.name, y.shape) for y in session.get_outputs()] == [
        ("prediction", ["rows"]),
        ("probabilities", ["rows", 3]),
    ]
    metadata = session.get_modelmeta().custom_metadata_map
    columns = {column["input"]: column for column in json.loads(metadata["columns"])}
    assert columns["colour"]["levels"] == ["Blå", "green", "red"]
    counts = frame["shop"].value_counts()  # Rarer shops are pooled, and so not named.
    assert set(columns["shop"]["levels"]) == set(counts.index[counts >= 3])
    assert columns["when"]["unit"].startswith("seconds since 1970")
    assert json.loads(metadata["classes"]) == ["high", "low", "mid"]


@pytest.mark.parametrize("count", [0, 1])
def test_onnx_takes_any_number_of_rows(count, classifier, frame, tmp_path):
    found = run_onnx(classifier, raw_columns(frame[:count]), tmp_path)
    assert found["prediction"].tolist() == classifier.predict(frame[:1]).tolist()[:count]
    assert found["probabilities"].shape == (count, 3)


@pytest.mark.parametrize("noise", [0.3, 0], ids=["prices", "simulation"])
def test_members_with_an_exp_link_or_from_the_solver(noise, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.random(400), "kind": random.choice([*"abcdefghij"], 400)})
    y = np.exp(5 * frame.a + (frame.kind == "c") + noise * random.normal(size=400))
    model = TabularRegressor("fast", random_state=0).fit(frame, y)
    assert "exp" in {network.layers[-1].activation for network in model.model_.ensemble.networks}
    check_exports(model, frame, tmp_path, raw_columns(frame))
