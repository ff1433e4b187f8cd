"""A column that matters and has drifted is named, and nothing else is."""

import warnings

import numpy as np
import pandas as pd
import pytest

from moonlet import TabularRegressor


def said(method, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        method(X)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("rows", [40, 5000])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"area": lambda X: X.area / 12}, "'area', which is much lower"),
        ({"area": lambda X: X.area * 10.8}, "'area', which is much higher"),
        ({"area": 80.0}, "'area', which is spread very differently"),
        ({"area": lambda X: X.area.where(X.index % 10 == 0)}, "'area', which is missing far more"),
        ({"city": "Oslo"}, "'city', which has a very different mix"),
        ({"garden": True}, "'garden', which has a very different mix"),
        ({"city": "Kyiv"}, "Every value of 'city'"),
        ({"area": np.nan}, "no value at all for 'area'"),
    ],
)
def test_a_change_is_named_once(regressor, houses, rows, change, words):
    (message,) = said(regressor.predict, houses(rows, seed=1)[0].assign(**change))
    assert words in message


def test_a_choice_of_rows_is_named_but_not_blamed_on_units(regressor, houses):
    assert said(regressor.predict, houses(2000, seed=1)[0].nlargest(200, "area")) == [
        "The model relies on 'area', which is much higher in these rows than in training."
    ]


def test_fresh_rows_and_a_few_odd_ones_raise_no_alarm(regressor, houses):
    X = houses(40_000, seed=1)[0]
    parts = [X[at * size :][:size] for size in (3, 10, 30, 60, 300) for at in range(40)]
    parts += [X, X.sort_values("area"), X.nlargest(20, "area")]
    assert not [message for part in parts for message in said(regressor.predict, part)]


@pytest.mark.parametrize("street", ["street 1", "another", None])
def test_columns_that_do_not_matter_may_change(regressor, houses, street):
    X = houses(500, seed=1)[0].assign(street=street, sold=pd.Timestamp("2030-01-01"))
    assert not said(regressor.predict, X)


def test_a_sorted_file_is_judged_as_a_whole(regressor, houses, tmp_path, monkeypatch):
    monkeypatch.setattr("moonlet.io.parquet.ParquetFile.BATCH_CELLS", 1200)
    X, path = houses(2000, seed=1)[0].sort_values("area"), tmp_path / "rows.parquet"
    X.to_parquet(path, index=False)
    assert not said(regressor.predict, path)
    X.assign(area=X.area / 12).to_parquet(path, index=False)
    assert ["much lower" in message for message in said(regressor.predict, path)] == [True]


@pytest.mark.parametrize("by", ["time", "groups"])
def test_one_season_or_one_group_is_no_drift(by):
    random, step = np.random.default_rng(0), np.arange(2400)
    warmth = np.sin(step // 100) + random.normal(0, 0.05, len(step))
    X = pd.DataFrame({"step": step, "warmth": warmth, "price": random.normal(size=len(step))})
    y, model = X.warmth + X.price, TabularRegressor("fast", random_state=0, ignore=["step"])
    if by == "time":
        model.set_params(time_column="step").fit(X[:2300], y[:2300])
    else:
        model.fit(X[:2300], y[:2300], groups=step[:2300] // 100)
    assert not said(model.predict, X[2300:])
    (message,) = said(model.predict, X[2300:].assign(price=X.price + 3))
    assert "'price'" in message
