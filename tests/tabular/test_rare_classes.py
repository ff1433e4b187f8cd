"""A table with a rare class: every row is scored, and a threshold makes the decision."""

import pickle

import numpy as np
import pandas as pd
import pytest
from exported import raw_columns, run_c, run_onnx
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.metrics import balanced_accuracy_score as balanced_accuracy

import moonlet
from moonlet import MoonletError, TabularClassifier
from moonlet.features.target import Classes
from moonlet.tabular.targets.threshold import with_threshold


def frauds(rows, seed=0, offset=4.5):
    """About 4% are frauds, and the third value is each row's true chance of being one."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["amount", "hour", "noise"])
    chance = 1 / (1 + np.exp(offset - 1.5 * X.amount - X.hour))
    return X, np.where(random.random(rows) < chance, "fraud", "ok"), chance


@pytest.mark.parametrize(("offset", "scored"), [(4.5, 4200), (0, 1800)])
def test_every_row_is_scored_only_if_a_class_is_rare(offset, scored):
    X, y, _ = frauds(4200, offset=offset)
    assert TabularClassifier("fast", random_state=0).fit(X, y).validation_score_.rows == scored


@pytest.fixture(scope="module")
def plain():
    return TabularClassifier("fast", random_state=0).fit(*frauds(3000)[:2])


@pytest.fixture(scope="module")
def by_f1():
    return TabularClassifier("fast", threshold="f1", random_state=0).fit(*frauds(3000)[:2])


def test_the_held_out_rows_give_the_score(by_f1):
    held, figures, y = by_f1.held_out_, by_f1.validation_score_.figures, frauds(3000)[1]
    assert_array_equal(held.truth, y[held.rows])
    is_fraud, chances = held.truth == "fraud", held.probabilities[:, 0]
    assert figures["auc"] == pytest.approx(roc_auc_score(is_fraud, chances))
    assert figures["average_precision"] == pytest.approx(average_precision_score(is_fraud, chances))
    assert figures["f1"] == pytest.approx(f1_score(is_fraud, held.predictions == "fraud"))
    assert figures["accuracy"] == pytest.approx(np.mean(held.truth == held.predictions))


def test_the_held_out_rows_of_a_regressor(regressor, houses):
    held = regressor.held_out_
    assert_array_equal(held.truth, houses(1000)[1][held.rows])
    error = np.abs(held.predictions - held.truth).mean()
    assert regressor.validation_score_.figures["mae"] == pytest.approx(error)


def test_a_threshold_changes_the_decisions_and_not_the_probabilities(plain, by_f1):
    X, y, _ = frauds(20_000, seed=1)
    assert_array_equal(by_f1.predict_proba(X), plain.predict_proba(X))
    assert_array_equal(by_f1.predict(X) == "ok", by_f1.predict_proba(X)[:, 1] >= by_f1.threshold_)
    before, after = (f1_score(y, model.predict(X), pos_label="fraud") for model in (plain, by_f1))
    assert after > before + 0.1
    assert plain.threshold_ is None


@pytest.mark.parametrize(("goal", "metric"), [("f1", f1_score), ("balanced", balanced_accuracy)])
def test_no_other_threshold_does_better_on_the_held_out_rows(goal, metric):
    X, y, _ = frauds(200, offset=2)
    model = TabularClassifier("fast", threshold=goal, random_state=0).fit(X, y == "fraud")
    truth, chances = model.held_out_.truth, model.held_out_.probabilities[:, 1]
    best = max(metric(truth, chances >= cut) for cut in chances)
    assert metric(truth, chances >= model.threshold_) == pytest.approx(best)


def test_choosing_a_threshold_does_not_flatter_the_score():
    random, target = np.random.default_rng(0), Classes(["y"], np.arange(2), np.array([0.9, 0.1]))
    truth, halves, scores = np.repeat([1, 0], [10, 90]), np.arange(100) % 2, []
    for chances in random.dirichlet([1, 1], (100, 100)):
        _, decided = with_threshold(target, "balanced", chances, truth, np.ones(100), halves)
        scores.append(balanced_accuracy(truth, decided))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.025)  # Their own choice would give 0.59.


@pytest.mark.parametrize("split", ["time", "validation"])
def test_a_threshold_comes_from_any_kind_of_held_out_rows(split):
    (X, y, _), (X_val, y_val, _) = frauds(1500), frauds(1500, seed=1)
    model = TabularClassifier("fast", threshold="balanced", random_state=0)
    if split == "time":
        model.set_params(time_column="noise").fit(X, y)
    else:
        model.fit(X, y, X_val=X_val, y_val=y_val)
    assert model.validation_score_.figures["balanced_accuracy"] > 0.65


def test_class_weights_do_not_inflate_precision():
    X, y, _ = frauds(1500)
    model = TabularClassifier("fast", class_weight="balanced", random_state=0).fit(X, y)
    held = model.held_out_
    expected = average_precision_score(held.truth == "fraud", held.probabilities[:, 0])
    assert model.validation_score_.figures["average_precision"] == pytest.approx(expected)


def test_the_threshold_is_saved_and_the_held_out_rows_are_not(by_f1, tmp_path):
    X = frauds(500, seed=1)[0]
    by_f1.save(tmp_path / "model")
    for model in moonlet.load(tmp_path / "model"), pickle.loads(pickle.dumps(by_f1)):
        assert (model.threshold, model.validation_score_) == ("f1", by_f1.validation_score_)
        assert_array_equal(model.predict(X), by_f1.predict(X))
        with pytest.raises(AttributeError, match="not saved"):
            _ = model.held_out_


def test_both_exports_apply_the_threshold(by_f1, plain, tmp_path):
    X = frauds(300, seed=1)[0]
    assert (by_f1.predict(X) != plain.predict(X)).any()
    for run in run_onnx, run_c:
        given = run(by_f1, raw_columns(X), tmp_path)["prediction"]
        assert_array_equal(given.astype(str), by_f1.predict(X))


@pytest.mark.parametrize("threshold", [0, 1, 30, "F1", True, float("nan"), [0.3]])
def test_a_bad_threshold_is_refused(threshold):
    with pytest.raises(MoonletError, match="between 0 and 1, 'f1' or 'balanced'"):
        TabularClassifier(threshold=threshold).fit(*frauds(100)[:2])


def test_a_threshold_needs_two_classes():
    with pytest.raises(MoonletError, match="two classes, but the target has 3"):
        TabularClassifier(threshold=0.3).fit(frauds(99)[0], [0, 1, 2] * 33)
