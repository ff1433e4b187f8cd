"""Importance and effects, against scikit-learn's tools and against functions with known answers."""

import numpy as np
import pytest
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor

from moonlet.data.frames import as_table
from moonlet.evaluation.inspection import partial_dependence, permutation_importance, typical_row


@pytest.fixture(scope="module")
def forest():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = 3 * X[:, 0] + X[:, 1] ** 2
    return RandomForestRegressor(10, random_state=0).fit(X, y), X, y


def test_importance_agrees_with_scikit_learn(forest):
    model, X, y = forest
    theirs = inspection.permutation_importance(
        model, X, y, scoring="neg_mean_squared_error", n_repeats=20, random_state=0
    )
    ours = permutation_importance(
        lambda t, at: (model.predict(t.numbers) - y[at]) ** 2, as_table(X)
    )
    assert [found.column for found in ours] == ["column 1", "column 2", "column 3"]
    np.testing.assert_allclose([f.rise for f in ours], theirs.importances_mean, 0.06, 0.01)


def test_effect_agrees_with_scikit_learn(forest):
    model, X, _ = forest
    ours = partial_dependence(lambda t: model.predict(t.numbers), as_table(X), "column 2")
    theirs = inspection.partial_dependence(
        model, X, [1], custom_values={1: ours.grid}, method="brute"
    )
    np.testing.assert_allclose(ours.means, theirs["average"][0])


def test_a_wide_table_costs_few_predictions_and_still_shows_columns_that_only_interact():
    X, sizes = np.random.default_rng(0).normal(size=(500, 3000)), []

    def predict(table):
        sizes.append(len(table))
        return table.numbers[:, 1234] * table.numbers[:, 77] + 0.5 * table.numbers[:, 2999]

    y = predict(as_table(X))
    ranked = permutation_importance(lambda t, at: (predict(t) - y[at]) ** 2, as_table(X))
    assert {found.column for found in ranked[:3]} == {"column 1235", "column 78", "column 3000"}
    assert all(found.rise == 0 for found in ranked[3:])
    assert sum(sizes) < 30_000


def test_a_column_that_is_used_but_useless_is_seldom_called_clear():
    clear = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        table, y = as_table(random.normal(size=(60, 1))), random.normal(size=60)
        (found,) = permutation_importance(lambda t, at, y=y: (t.numbers[:, 0] - y[at]) ** 2, table)
        clear += found.is_significant
    assert clear <= 6


def test_categories_gaps_and_rare_values():
    table = as_table({"kind": ["a", "b", "b", None] * 50, "size": [1, np.inf, None, 5.0] * 50})
    found = partial_dependence(lambda t: 10.0 * t.column("kind"), table, "kind")
    assert (found.grid.tolist(), found.means.tolist()) == ([1, 0], [10, 0])
    assert partial_dependence(lambda t: t.column("size"), table, "size").means.tolist() == [1, 5]
    assert (typical_row(table).labels("kind")[0], typical_row(table).column("size")[0]) == ("b", 3)
    mostly_zero = as_table(np.r_[np.zeros(5000), 1:40][:, None])
    assert partial_dependence(lambda t: t.numbers[:, 0], mostly_zero, "column 1").grid.max() > 35
