"""The reported score comes from rows that neither taught nor chose anything."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from training import train

from moonlet import Dense, MoonletError, Network, TabularClassifier, TabularRegressor
from moonlet.data.frames import as_table
from moonlet.dataset.dataset import labelled_rows
from moonlet.dataset.examples import Examples
from moonlet.features.encoder import Encoder
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.selection import select
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.members.validation import ValidationHistory
from moonlet.tabular.splitting.copies import units_of
from moonlet.tabular.splitting.folds import make_folds


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("coarse", [False, True])
def test_noise_scores_no_better_than_the_baseline(repeats, coarse):
    random = np.random.default_rng(0)
    X = random.integers(4, size=(500, 4)) if coarse else random.normal(size=(500, 6))
    X, y = X.repeat(repeats, axis=0), random.normal(size=500).repeat(repeats)
    score = TabularClassifier("fast", random_state=0).fit(X, y > 0).validation_score_
    assert score.figures["log_loss"] > 0.99 * score.baseline["log_loss"]
    assert score.figures["accuracy"] < 0.56
    score = TabularRegressor("fast", random_state=0).fit(X, y).validation_score_
    assert 0.99 < score.figures["rmse"] / score.baseline["rmse"] < 1.1


def test_the_score_is_near_that_on_new_rows(regressor, houses):
    frame, price = houses(3000, seed=1)
    error = np.sqrt(np.mean((regressor.predict(frame) - price) ** 2))
    assert 0.97 * error < regressor.validation_score_.figures["rmse"] < 1.15 * error < 15


def patients():
    """40 groups of near-copies, with one random target for each."""
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 3)).repeat(10, axis=0) + random.normal(0, 0.01, (400, 3))
    return X, random.normal(size=40).repeat(10), np.arange(400) // 10


def test_groups_stay_together():
    (X, y, groups), model = patients(), TabularRegressor("fast", random_state=0)
    assert model.fit(X, y).validation_score_.figures["r2"] > 0.9
    assert model.fit(X, y, groups=groups.astype(str)).validation_score_.figures["r2"] < 0.2
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.validation_score_.rows == 100
    assert model.validation_score_.figures["r2"] < 0.3


def test_every_validation_row_counts():
    X = np.random.default_rng(0).normal(size=(3050, 2))
    model = TabularRegressor("fast").fit(X[:50], X[:50, 0], X_val=X[50:], y_val=X[50:, 0])
    assert model.validation_score_.rows == 3000


def test_a_group_column_is_no_input():
    X, y, groups = patients()
    table = as_table({"a": X[:, 0], "b": X[:, 1], "patient": groups, "y": y})
    model = train(table, "y", group="Patient").model
    assert list(model.encoder.used) == ["a", "b"]
    assert model.score.figures["r2"] < 0.2


def test_a_time_column_tests_on_the_future_and_then_learns_from_it():
    day = np.random.default_rng(0).permutation(500)
    table = as_table({"day": day, "sales": 20 * (day >= 400) + np.sin(day)})
    fitted = train(table, "sales", time="day")
    assert_array_equal(fitted.held_out.rows.lines, np.flatnonzero(day >= 400))
    assert fitted.model.score.figures["rmse"] > 15
    assert fitted.model.predict({"day": [450]}).values[0] > 15


def test_test_rows_are_scored_and_not_learned():
    x = np.linspace(0, 1, 100)
    table = as_table({"x": x, "y": [*np.where(x[1:] > 0.5, "high", "low"), None]})
    test = as_table({"y": ["low", "high", "other", None], "x": [0.1, 0.9, 0.9, 0.5]})
    fitted = train(table, "y")
    fitted = fitted.scored_on(labelled_rows(test, fitted.model.target))
    assert fitted.model.score.rows == 3
    assert fitted.model.score.figures["accuracy"] == pytest.approx(2 / 3)
    assert fitted.model.notes[0].text() == "Left out 1 row with no 'y'."
    alone = train(table, "y").model
    assert_array_equal(alone.predict(test).outputs, fitted.model.predict(test).outputs)


def test_held_out_rows_can_be_predicted_again(houses):
    frame, price = houses(300)
    held = train(as_table(frame.assign(price=price)), "price").held_out
    assert_array_equal(held.rows.truth[:, 0], price[held.rows.lines])
    again, origins = held.predict(held.rows.table), np.array([7, 7, 2])
    assert np.abs(again - held.outputs).mean() < 5
    assert_allclose(held.predict(held.rows.table.take(origins), origins), again[origins], rtol=1e-5)


def test_copies_never_straddle_a_fold_or_a_half():
    random = np.random.RandomState(0)
    origins = random.randint(300, size=1000)
    rows = Examples(random.normal(size=(300, 3)).astype("f")[origins], origins % 3)
    folds = make_folds(rows, units_of(rows), 5, random)
    assert len(set(zip(origins, folds.fold, folds.half, strict=True))) == len(set(origins))
    assert np.ptp(np.bincount(folds.fold)) < 30


def test_a_table_of_few_kinds_of_row_is_learned_and_scored():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1))
    model = TabularClassifier("fast", random_state=0).fit(X, X[:, 0] ^ X[:, 1])
    assert model.predict(X[:4]).tolist() == [0, 1, 1, 0]
    assert model.validation_score_.figures["accuracy"] == 1


def test_one_group_cannot_be_split():
    with pytest.raises(MoonletError, match="2 different rows or groups"):
        TabularRegressor("fast").fit([[0], [1], [2]], [0, 1, 2], groups=[5, 5, 5])


def test_a_held_out_row_does_not_save_its_own_level_from_the_pool():
    table = as_table({"w": [f"often {n}" for n in range(20)] * 4 + ["thrice"] * 3 + ["once"]})
    encoder = Encoder.fit(table)
    X = encoder.transform(table)
    assert X[-5:, 0].tolist() == [X[-5, 0], 20, 20, 20, 21]
    assert encoder.as_if_new(X[-5:])[:, 0].tolist() == [X[-5, 0], 21, 21, 21, 21]


def test_no_row_is_scored_on_a_choice_that_it_made():
    """Of two untrained checks, each half is given a liking for another. Both must be let down."""
    rows = Examples(np.zeros((40, 1), "f"), np.repeat([[-1.0], [1.0]], 20, axis=0))
    network = Network(1, [Dense(1)])
    history = ValidationHistory(rows, np.arange(40) // 20, network, None)
    for progress, answer in (0.5, -1), (1.0, 1):
        network.layers[0].bias = answer
        history.add(network, progress, np.nan)
    member = MemberTrainer(Recipe((), 0, 0, 1, 1), network, history, 0, np.arange(40))
    assert_array_equal(select([member]).out_of_fold.outputs, -rows.y)


def test_measurements_of_one_specimen_stay_together_although_they_differ():
    random = np.random.default_rng(0)
    specimens = np.arange(200).repeat(3)[5:]
    X, y = random.normal(size=(200, 4))[specimens], random.normal(size=(len(specimens), 1))
    assert_array_equal(units_of(Examples(X, y, None)), specimens - 1)


def test_copies_stay_together_where_many_rows_have_none():
    """Rounded measurements: some rows are frequent, but one new row in eight is unlike any."""
    random = np.random.default_rng(0)
    counts = np.r_[np.ones(120, int), np.full(250, 2), np.full(30, 12)]
    X = random.integers(30, size=(len(counts), 6)).repeat(counts, axis=0).astype(np.float32)
    units = units_of(Examples(X, random.integers(3, size=len(X))))
    assert_array_equal(units, np.arange(len(counts)).repeat(counts))
