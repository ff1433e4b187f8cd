"""Importance and effects, against scikit-learn's tools and against functions with known answers."""

import numpy as np
import pytest
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor

from moonlet.data.frames import as_table
from moonlet.data.words import tags_in
from moonlet.evaluation.columns import typical_row
from moonlet.evaluation.metrics import row_losses
from moonlet.evaluation.partial_dependence import cycles_of, partial_dependence
from moonlet.evaluation.permutation import permutation_importance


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


def test_importance_in_a_rare_class_is_not_lost_in_the_sample():
    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 2))

    def losses(table, rows):
        chances = 1 / (1 + np.exp(8 - 1.5 * table.numbers[:, 0]))
        return row_losses(np.c_[1 - chances, chances], y[rows])

    y = (random.random(len(X)) < 1 / (1 + np.exp(8 - 1.5 * X[:, 0]))).astype(int)
    used, idle = permutation_importance(losses, as_table(X), y)
    every = np.arange(len(X))
    exact = losses(as_table(random.permutation(X)), every) - losses(as_table(X), every)
    assert used.rise == pytest.approx(exact.mean(), rel=0.2)
    assert used.is_significant and not idle.is_significant


def test_many_useless_columns_seldom_give_a_significant_one():
    tables = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        table, y = as_table(random.normal(size=(200, 20))), random.normal(size=200)
        found = permutation_importance(
            lambda t, at, y=y: (t.numbers.mean(axis=1) - y[at]) ** 2, table
        )
        tables += any(each.is_significant for each in found)
    assert tables <= 2


@pytest.mark.parametrize("zone", ["", "+09:00"])
def test_a_date_s_trend_and_cycles_come_apart(zone):
    hours = np.arange(24 * 7 * 40)
    start = np.datetime64("2024-01-01T00:00")  # A Monday.
    table = as_table({"when": [f"{time}{zone}" for time in start + 60 * hours]})
    first = table.column("when")[0]

    def predict(rows):
        hour = (rows.column("when") - first) / 3600
        return hour / 100 + 500 * (hour % 24 == 8) + 100 * (hour // 24 % 7 == 6)

    assert cycles_of(table, "when") == ["week", "day"]
    trend, week, day = (
        partial_dependence(predict, table, "when", c) for c in (None, "week", "day")
    )
    elapsed = (trend.grid - start.astype("M8[s]").astype(float)) / 3600
    np.testing.assert_allclose(trend.means, elapsed / 100 + 500 / 24 + 100 / 7, atol=2)
    np.testing.assert_allclose(week.means - week.means[0], 100 * (week.grid == 6), atol=4)
    np.testing.assert_allclose(day.means - day.means[0], 500 * (day.grid == 8), atol=4)
    assert cycles_of(table.take(hours % 24 == 0), "when") == ["week"]
    assert not cycles_of(table.take(hours % 168 == 0), "when")


def test_gaps_and_words_among_numbers_have_their_own_effects():
    table = as_table({"dose": [*map(str, range(90)), *[">90"] * 4, *[None] * 6]})
    found = partial_dependence(lambda t: tags_in(t.column("dose")) >= 0, table, "dose")
    assert found.gaps == {"(missing)": 0, ">90": 1}
