"""Explanations against exact Shapley values, importances, and what the background gives away."""

import pickle
import sys
from itertools import product
from math import comb
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor, plot


def exact_shapley(predict, row, background):
    """By the definition, over every set of columns."""
    masks = np.array(list(product([False, True], repeat=len(row))))
    mixed = np.where(masks[:, None], row, background).reshape(-1, len(row))
    worths, sizes = predict(mixed).reshape(len(masks), -1).mean(axis=1), masks.sum(axis=1)
    weights = np.array([1 / (len(row) * comb(len(row) - 1, size)) for size in range(len(row))])
    return [
        worths[has] @ weights[sizes[has] - 1] - worths[~has] @ weights[sizes[~has]]
        for has in masks.T
    ]


def relative_error(found, expected):
    return np.abs(found - expected).sum() / np.abs(expected).sum()


@pytest.mark.filterwarnings("ignore:The model relies on")
@pytest.mark.parametrize(("kind", "columns"), [(TabularRegressor, 10), (TabularClassifier, 6)])
def test_values_are_near_the_exact_ones_for_the_real_training_rows(kind, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, columns)) + random.normal(size=(600, 1)) / 2
    y = X[:, 0] * X[:, 1] + 2 * np.sin(X[:, 2]) + X[:, 3] * (X[:, 4] > 0) * (X[:, 5] > 0) + X[:, 5]
    model = kind("fast", random_state=0).fit(X, y if kind is TabularRegressor else y > 0)

    def predict(rows):
        return model.model_.predict(rows).outputs[:, -1]

    found, background = model.explain(X[:6]).values, model.model_.profile.background.numbers
    assert relative_error(found, [exact_shapley(predict, row, background) for row in X[:6]]) < 0.07
    if columns < 10:
        assert relative_error(found, [exact_shapley(predict, row, X) for row in X[:6]]) < 0.1


def test_shares_add_up_in_the_users_columns_and_units(regressor, classifier, houses):
    X = houses(40, seed=1)[0]
    found = regressor.explain(X[X.columns[::-1]])
    assert (found.values.shape, found.feature_names) == ((40, 6), list(X))
    assert_allclose(found.base_values + found.values.sum(axis=1), regressor.predict(X))
    assert found.base_values[0] == pytest.approx(houses(1000)[1].mean(), rel=0.02)
    assert relative_error(found.values[:, 0], 3 * (X.area - 80)) < 0.1
    assert relative_error(found.values[:, 1], 80 * ((X.city == "Oslo") - 1 / 3)) < 0.1
    assert found.data[0, :5].tolist() == [*X.iloc[0, :3], "false", str(X.sold[0].date())]
    found = classifier.explain(X)
    assert_allclose(found.base_values + found.values.sum(axis=1), classifier.predict_proba(X)[:, 1])


def test_many_classes_or_targets_give_a_third_axis(houses):
    X, price = houses(300)
    X = X.assign(id=range(300))
    classes = TabularClassifier("fast", random_state=0).fit(X, np.digitize(price, [250, 350]))
    targets = TabularRegressor("fast", random_state=0).fit(X, np.c_[price, -price])
    for model, predict in (classes, classes.predict_proba), (targets, targets.predict):
        found, expected = model.explain(X[:5]), predict(X[:5])
        assert found.values.shape == (5, 7, expected.shape[1])
        assert_allclose(found.base_values + found.values.sum(axis=1), expected, atol=1e-12)
        assert not found.values[:, 6].any()
        assert model.explain(X[:0]).values.shape == (0, 7, expected.shape[1])
    with pytest.raises(MoonletError, match="with output="):
        plot.explanation(found[0])


def test_a_row_is_explained_alike_by_every_route(regressor, houses, tmp_path):
    X = houses(20, seed=1)[0]
    expected = regressor.explain(X)
    X.to_csv(tmp_path / "rows.csv", index=False)
    regressor.save(tmp_path / "model")
    loaded = moonlet.load(tmp_path / "model").set_params(n_jobs=1)
    assert_array_equal(loaded.explain(X).values, expected.values)
    assert_array_equal(loaded.feature_importances_, regressor.feature_importances_)
    assert_allclose(loaded.explain(tmp_path / "rows.csv").values, expected.values, atol=1e-3)
    assert_allclose(loaded.explain(X[7:8]).values[0], expected[7].values, atol=1e-3)
    assert_array_equal(pickle.loads(pickle.dumps(expected)).values, expected.values)


def test_importances_are_the_columns_shares_of_variance(regressor):
    variances = np.array([9 * 100**2 / 12, 80**2 * 2 / 9, 0, 40**2 * 0.21, 0, 50**2 * 0.16])
    assert_allclose(regressor.feature_importances_, variances / variances.sum(), atol=0.04)
    assert regressor.feature_importances_.sum() == pytest.approx(1)


def test_a_wide_table():
    X = np.random.default_rng(0).normal(size=(400, 120))
    model = TabularRegressor("fast", random_state=0).fit(X, 3 * X[:, 5] + 2 * X[:, 110])
    assert model.feature_importances_.argsort()[-2:].tolist() == [110, 5]
    assert relative_error(model.explain(X[:3]).values[:, 5], 3 * X[:3, 5]) < 0.2


@pytest.fixture(scope="module")
def letters():
    """Text that decides the answer, names that are mostly rare, and words among numbers."""
    random, rows = np.random.default_rng(0), 500
    is_glad = random.random(rows) < 0.3
    notes = [
        f"secret{n} {'great thanks' if glad else 'awful mess'}" for n, glad in enumerate(is_glad)
    ]
    names = [f"Name{n if n % 2 else n % 20}" for n in range(rows)]
    dose = np.where(np.arange(rows) % 10, random.random(rows).astype(str), "none given")
    X = pd.DataFrame({"note": notes, "name": names, "dose": dose, "age": random.random(rows)})
    return X, TabularClassifier("fast", use=["name"], random_state=0).fit(X, is_glad)


def test_a_text_is_measured_against_typical_texts(letters):
    X, model = letters
    found, chances = model.explain(X[:20]), model.predict_proba(X[:20])[:, 1]
    assert found.base_values[0] == pytest.approx(0.3, abs=0.06)
    assert_allclose(found.values[:, 0], chances - found.base_values, atol=0.05)
    assert found.data[0, :3].tolist() == X.iloc[0, :3].tolist()
    assert model.feature_importances_[0] > 0.9


def test_the_file_holds_no_training_row_and_no_unused_text(letters, tmp_path):
    X, model = letters
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert not [text for text in ["secret", *X.name[21::2]] if text.encode() in content]
    assert not np.isin(model.model_.profile.background.table.column("age"), X.age).any()


@pytest.mark.parametrize("rows", [12, 64, 700])
def test_no_background_row_is_a_training_row(rows):
    X = np.random.default_rng(0).integers(7, size=(rows, 4))
    model = TabularRegressor("fast", random_state=0).fit(X, X.sum(axis=1) + np.arange(rows) % 3)
    background = model.model_.profile.background.numbers
    assert not {*map(tuple, X)} & {*map(tuple, background)}
    assert_allclose(background.mean(axis=0), X.mean(axis=0), atol=0.15)


def test_it_passes_for_shaps_own_once_shap_is_imported(regressor, houses, monkeypatch):
    class Theirs:
        def __init__(self, values, base_values, data, **others):
            self.abs = np.abs(values)

    found = regressor.explain(houses(3)[0])
    assert not hasattr(found, "abs")
    monkeypatch.setitem(sys.modules, "shap", SimpleNamespace(Explanation=Theirs))
    assert isinstance(found[0], Theirs)
    assert_array_equal(found.abs, np.abs(found.values))


def test_the_plot_leads_from_the_base_to_the_prediction(regressor, houses):
    X = houses(2, seed=1)[0]
    found = regressor.explain(X)
    ax = plot.explanation(found[1], top=3, ax=Figure().subplots())
    first, *_, last = ax.patches
    assert first.get_x() == pytest.approx(found.base_values[1])
    assert last.get_x() + last.get_width() == pytest.approx(regressor.predict(X)[1])
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert f"city = {X.city[1]}" in labels and labels[-2] == "3 other columns"
    with pytest.raises(MoonletError, match="one row"):
        plot.explanation(found)


def test_a_file_of_format_1_says_what_it_lacks():
    model = moonlet.load("tests/fixtures/v1/tabular_regressor.moonlet")
    row = {name: [None] for name in model.feature_names_in_}
    with pytest.raises(MoonletError, match=r"Moonlet 0\.1\.0.*explanations need\. Train it again"):
        model.explain(row)
    with pytest.raises(AttributeError, match="importances need"):
        _ = model.feature_importances_
