"""Derived inputs, repeated rows, and the race among recipes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exported import check_exports, raw_columns
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import Dense, Network, TabularClassifier, TabularRegressor
from moonlet.features.derived import OPERATIONS
from moonlet.features.parts import NO_PART
from moonlet.features.search.target_means import cross_of, fit_means
from moonlet.layers import Select
from moonlet.tabular.members.trainer import MemberTrainer


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def ledgers(rows, seed):
    """The target turns on a small difference of two large columns, and on a pair of codes."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(12, 12))
    assets, (shop, item) = random.lognormal(8, 1, rows), random.integers(12, size=(2, rows))
    gap = random.normal(size=rows)
    X = pd.DataFrame({"assets": assets, "debts": assets - gap, "noise": random.random(rows)})
    X = X.assign(shop=[f"s{n}" for n in shop], item=[f"i{n}" for n in item])
    return X, 2 * np.sign(gap) + effects[shop, item] + random.normal(0, 0.2, rows)


@pytest.fixture(scope="module")
def model():
    return TabularRegressor(random_state=0).fit(*ledgers(1500, 0))


def test_a_difference_and_a_cross_are_found_and_scored_honestly(model):
    encoder = model.model_.encoder
    operation, *sources = encoder.derived.formulas[0]
    assert (OPERATIONS[operation], sorted(sources)) == ("subtract", [0, 1])
    crossed = [sorted(lookup.cross.inputs) for lookup in encoder.derived.lookups]
    assert list(encoder.plain.category_outputs) in crossed
    error = rmse(model, *ledgers(3000, 1))
    assert 0.9 * error < model.validation_score_.figures["rmse"] < 1.4 * error < 0.8


def test_a_saved_model_derives_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    X = ledgers(50, 1)[0].assign(shop=["new", None, *["s1"] * 48])
    assert_array_equal(moonlet.load(tmp_path / "model").predict(X), model.predict(X))


def test_the_gradient_passes_through_the_arithmetic():
    X = np.random.default_rng(0).lognormal(0, 1, (600, 3))
    y = np.tanh(3 * (X[:, 0] - X[:, 1])) + np.random.default_rng(1).normal(0, 0.3, 600)
    model = TabularRegressor(random_state=0).fit(X, y)
    assert len(model.model_.encoder.derived.formulas)
    rows = np.column_stack([np.linspace(1, 2, 200), np.linspace(1, 2, 200), np.ones(200)])
    assert_allclose(model.input_gradient(rows).mean(axis=0), [3, -3, 0], atol=1.2)


def test_noise_gives_nothing_to_derive():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(1000, 12)), random.integers(40, size=(1000, 6))])
    model = TabularClassifier(random_state=0).fit(X, random.random(1000) < 0.3)
    assert model.model_.encoder.derived is None
    assert model.validation_score_.figures["auc"] < 0.56


def test_a_row_gets_the_target_mean_of_the_other_parts():
    X, parts = np.repeat([[0.0], [1.0], [2.0]], [6, 6, 1], axis=0), np.arange(13) % 6
    y = np.random.default_rng(0).normal(size=(13, 1))
    lookup = fit_means(cross_of(X, [(0, 1.0)]), X, y, np.ones(13), parts)
    means = lookup(X, parts)[:, 0]
    others = [
        y[(x == X)[:, 0] & (parts != p)].sum() / (5 + 3) for x, p in zip(X, parts, strict=True)
    ]
    assert np.corrcoef(means, others)[0, 1] == pytest.approx(1)
    # The one row with the value 2 left no trace.
    assert_array_equal(lookup(X[-1:], np.array([NO_PART])), lookup(np.array([[7.0]])))


def test_select_picks_inputs_and_passes_gradients_back():
    network = Network(5, [Select([3, 4, 0]), Dense(1)], "float64", random_state=0)
    X, weights = np.random.default_rng(0).normal(size=(40, 5)), network.layers[1].weights
    assert_allclose(network.predict(X).ravel(), X[:, [3, 4, 0]] @ weights.ravel())
    expected = np.r_[weights[2], 0, 0, weights[0], weights[1]]
    assert_allclose(network.input_gradient(X).reshape(40, 5), np.tile(expected, (40, 1)))


@pytest.mark.parametrize("has_classes", [False, True])
def test_rows_that_repeat_get_their_copies_answer_and_new_rows_are_scored(has_classes, tmp_path):
    random = np.random.default_rng(0)
    patients, answers = random.normal(size=(300, 4)), random.normal(size=300)
    answers = answers > 0 if has_classes else answers
    known = random.integers(300, size=900)
    model = (TabularClassifier if has_classes else TabularRegressor)("fast", random_state=0)
    model.fit(patients[known], answers[known]).save(tmp_path / "model")
    assert not model.validation_score_.beats_guessing
    share = np.mean(np.bincount(known)[known] > 1)
    assert f"{share:.1%} of the rows repeat" in model.notes_[-1]
    assert moonlet.load(tmp_path / "model").score(patients[known], answers[known]) > 0.99
    alone = replace(model.model_, repeats=None)
    assert_array_equal(model.predict(patients + 0.01), alone.predict(patients + 0.01).values)


def test_copies_whose_targets_differ_as_much_as_any_are_not_looked_up():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3)).repeat(4, axis=0)
    model = TabularRegressor("fast", random_state=0).fit(X, X[:, 0] + random.normal(size=800))
    assert model.model_.repeats is None


def test_only_a_table_that_rewards_long_training_gets_it(monkeypatch):
    def spy(member, *arguments):
        steps.append(member.recipe.steps * bool(member.recipe.hidden))
        real(member, *arguments)

    steps, real = [], MemberTrainer.train
    monkeypatch.setattr(MemberTrainer, "train", spy)
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    TabularClassifier(random_state=0).fit({"a": a, "b": b}, a + noise > 0)
    brief = max(steps)
    TabularClassifier(random_state=0).fit({"a": a, "b": b}, np.sin(4 * a) * np.cos(3 * b) > 0)
    assert max(steps) > 3 * brief


def test_both_exports_derive_the_same(model, tmp_path):
    X = ledgers(200, 1)[0]
    X.loc[:5, "shop"], X.loc[5:9, "assets"], X.loc[9:12, "debts"] = "new", np.nan, 0
    check_exports(model, X, tmp_path, raw_columns(X))


def test_both_exports_know_the_repeated_rows(tmp_path):
    X, y = ledgers(200, 0)
    model = TabularClassifier("fast", random_state=0).fit(pd.concat([X] * 3), np.tile(y > 0, 3))
    assert model.model_.repeats
    X = pd.concat([X[:50], ledgers(50, 1)[0]], ignore_index=True)
    check_exports(model, X, tmp_path, raw_columns(X))


def test_only_best_stores_the_levels_of_single_rows_and_says_so():
    random = np.random.default_rng(0)
    shop, item = (2000 * random.random(3000) ** 3).astype(int), random.integers(3, size=3000)
    X = {"shop": [f"s{n}" for n in shop], "item": item}
    y = random.normal(size=(2000, 3))[shop, item]
    for preset in "default", "best":
        model = TabularRegressor(preset, time_limit=0, random_state=0).fit(X, y)
        is_whole = len(model.model_.encoder.categories[0].levels) == len(set(shop))
        assert is_whole == any("every level" in note for note in model.notes_) == (preset == "best")
