"""Compact models: one network, with its own honest score, within a budget of flash if asked."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from exported import check_exports, gcc, parameters, raw_columns
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor, modelfile
from moonlet.tabular import fit
from moonlet.tabular.compact import student
from moonlet.tabular.compact.quantization import as_whole_numbers, steps_for
from moonlet.tabular.members.checkpoint import Checkpoint
from moonlet.tabular.settings import Settings


@pytest.fixture(autouse=True, scope="module")
def few_made_up_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(student, "_MOST_PER_ROW", 20)
        patch.setattr(student, "_LEAST_STEPS", 500)
        patch.setattr(student, "_ITERATIONS", 150)
        yield


def sales(rows, seed=0):
    """The noise has a spread of 1."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    shop = random.integers(12, size=rows)
    y = 2 * np.sin(2 * a) + a * b + shop / 4 + random.normal(size=rows)
    b[random.random(rows) < 0.02] = np.nan
    return pd.DataFrame({"a": a, "b": 100 * b, "shop": [f"shop {n}" for n in shop]}), y


def regress(X, y, compact=True, fitting=(), **settings):
    model = TabularRegressor("fast", compact=compact, random_state=0, **settings)
    return model.fit(X, y, **dict(fitting))


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def compiled_bytes(model, folder):
    function = moonlet.to_c(model, folder / "m.h").function
    call = f"m_predict({', '.join(name for name, _, _ in parameters(function))})"
    body = f"return *m_label({call})" if function.startswith("int") else call
    wrapper = f"{function.replace('m_predict', 'predict')} {{ {body}; }}"
    (folder / "m.c").write_text(f'#include "m.h"\n{wrapper}\n')
    gcc("-Os", "-c", folder / "m.c", "-o", folder / "m.o")
    return int(subprocess.check_output(["size", folder / "m.o"], text=True).split()[9])


@pytest.fixture(scope="module")
def compact(few_made_up_rows):
    return regress(*sales(1500))


def test_one_network_does_about_as_well_and_knows_how_well(compact):
    X, y = sales(4000, seed=1)
    assert len(compact.model_.ensemble.networks) == 1
    error = rmse(compact, X, y)
    assert error < 1.03 * rmse(regress(*sales(1500), compact=False), X, y)
    assert 0.95 * error < compact.validation_score_.figures["rmse"] < 1.1 * error
    lower, upper = compact.predict_interval(X).T
    assert 0.87 < np.mean((lower <= y) & (y <= upper)) < 0.94
    assert re.match(r"Distilled \d+ networks into one.*than theirs", compact.notes_[-1])


def test_it_is_an_ordinary_model_at_any_thread_count(compact, tmp_path):
    X = sales(200, seed=1)[0].dropna()
    assert_array_equal(regress(*sales(1500), n_jobs=1).predict(X), compact.predict(X))
    compact.save(tmp_path / "m.moonlet")
    loaded = moonlet.load(tmp_path / "m.moonlet")
    assert loaded.compact is True
    assert_array_equal(loaded.predict(X), compact.predict(X))
    check_exports(compact, X, tmp_path, raw_columns(X))
    assert np.corrcoef(compact.input_gradient(X)[:, 1], X.a)[0, 1] > 0.8
    explained = loaded.explain(X[:5])
    assert_allclose(
        explained.base_values + explained.values.sum(1), compact.predict(X[:5]), 0, 1e-4
    )


def test_what_the_ensemble_knows_by_heart_does_not_reach_the_score():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 40))
    y = X[:, :20].sum(axis=1) + 2 * random.normal(size=len(X))
    model = regress(X, y)
    honest = regress(X, y, compact=False).validation_score_.figures["rmse"]
    assert rmse(model, X, y) < 0.9 * honest
    assert model.validation_score_.figures["rmse"] > 0.98 * honest


def test_the_score_is_the_students_own():
    """With the least flash that would do, it is clearly worse than the ensemble."""
    X, y = sales(1500)
    model = regress(X, y, least_flash(TabularRegressor, X, y))
    error = rmse(model, *sales(4000, seed=1))
    assert error > 1.12
    assert 0.95 * error < model.validation_score_.figures["rmse"] < 1.3 * error


def least_flash(kind, X, y):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(fit, "train_members")  # The refusal must come before that.
        with pytest.raises(MoonletError, match="No model of this table fits in 500 bytes") as error:
            kind("fast", compact=500).fit(X, y)
    least = int(re.search(r"compact=(\d+)", str(error.value))[1])
    with pytest.raises(MoonletError, match=f"compact={least}"):
        kind("fast", compact=least - 1).fit(X, y)
    return least


def test_a_budget_is_met_with_small_weights_and_no_double(tmp_path):
    X, y = sales(1000)
    model = TabularClassifier("fast", compact=12_000, threshold="f1", random_state=0).fit(X, y > 3)
    assert compiled_bytes(model, tmp_path) <= moonlet.to_c(model, tmp_path / "m.h").flash_bytes
    assert moonlet.to_c(model, tmp_path / "m.h").flash_bytes <= 12_000
    assert "double" not in (tmp_path / "m.h").read_text()
    assert "-bit weights" in model.notes_[-1] and model.threshold_ != 0.5
    assert model.validation_score_.figures["auc"] > 0.87
    check_exports(model, X[:200], tmp_path, raw_columns(X[:200]))


def test_text_and_many_levels_are_cut_to_fit(tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghij"), 6)) for _ in range(300)]
    moods = random.choice(["awful", "lovely"], 900)
    notes = [" ".join(random.permutation([mood, *random.choice(words, 6)])) for mood in moods]
    X = pd.DataFrame({"note": notes, "town": random.choice(words[:150], 900)})
    model = TabularClassifier("fast", compact=18_000, text=["note"], random_state=0)
    model.fit(X[:700], moods[:700])
    assert model.score(X[700:], moods[700:]) > 0.97
    assert compiled_bytes(model, tmp_path) <= 18_000
    assert abs(model.explain(X[:3]).values).mean(axis=0).argmax() == 0
    assert "commonest values and words of 'town', 'note'" in model.notes_[-1]
    model.save(tmp_path / "m.moonlet")
    check_exports(moonlet.load(tmp_path / "m.moonlet"), X[700:], tmp_path, raw_columns(X[700:]))


def test_a_trend_goes_on_and_its_date_keeps_double(tmp_path):
    days = np.arange(700)
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    y = days / 20 + 3 * (days % 7 == 0) + np.random.default_rng(0).normal(size=700)
    model = regress(X[:600], y[:600], 16_000)
    assert model.validation_score_.method == "the latest rows"
    assert rmse(model, X[600:], y[600:]) < 1.8  # Holding the last level would give 3.
    header = moonlet.to_c(model, tmp_path / "m.h", interval=0.9)
    assert header.flash_bytes <= 16_000 and "double numbers" in header.function
    check_exports(model, X[500:], tmp_path, raw_columns(X[500:]))


def test_numbers_that_float_cannot_tell_apart_keep_double(tmp_path):
    X, y = sales(200)
    model = regress(X := X.assign(a=X.a + 1e8), y, 12_000)
    check_exports(model, X, tmp_path, raw_columns(X))


def test_a_simulation_stays_precise():
    X = np.random.default_rng(0).uniform(1, 2, (600, 3))
    y = X[:, 0] * X[:, 1] / X[:, 2]
    assert rmse(regress(X[:300], y[:300], 12_000), X[300:], y[300:]) < 3e-3 * y.std()


def test_validation_rows_and_a_time_limit():
    (X, y), (X_val, y_val) = sales(600), sales(300, seed=1)
    model = regress(X, y, fitting={"X_val": X_val, "y_val": y_val})
    assert_allclose(model.validation_score_.figures["rmse"], rmse(model, X_val, y_val), rtol=0.05)
    hurried = regress(X, y, time_limit=0)
    assert len(hurried.model_.ensemble.networks) == 1 and rmse(hurried, X_val, y_val) < y.std()


def test_one_checkpoint_serves_for_several_sizes(compact, tmp_path):
    X, y = sales(1500)
    fitting = {"checkpoint": tmp_path / "state"}
    regress(X, y, False, fitting)
    assert_array_equal(regress(X, y, True, fitting).predict(X), compact.predict(X))


def test_the_best_preset_does_not_share_its_checkpoint_with_a_compact_fit(tmp_path):
    facts = Checkpoint(tmp_path / "state", Settings("best"))._facts
    modelfile.write(tmp_path / "state", "Checkpoint", {"facts": facts, "members": {}}, {})
    with pytest.raises(MoonletError, match="the setting compact has changed"):
        Checkpoint(tmp_path / "state", Settings("best", compact=True))


@pytest.mark.parametrize("value", [-1, 1.5, "64kB", None])
def test_other_values_are_refused(value):
    with pytest.raises(MoonletError, match="compact must be True, False or a number of bytes"):
        regress(*sales(50), value)


@pytest.mark.parametrize("bits", [8, 16])
def test_whole_numbers_are_found_again_exactly(bits):
    random = np.random.default_rng(0)
    weights = (random.normal(size=(500, 9)) * 10 ** random.uniform(-9, 9, (500, 1))).astype("f")
    weights[7] = 0
    assert as_whole_numbers(weights) is None
    steps = steps_for(weights, bits)
    rounded = np.rint(weights / steps) * steps
    assert (abs(rounded - weights) <= 1.01 * 2.0 ** (1 - bits) * abs(weights).max(1)[:, None]).all()
    whole, found = as_whole_numbers(rounded)
    assert abs(whole).max() < 2 ** (bits - 1)
    assert_array_equal(whole * found[:, None], rounded)


def test_the_few_columns_that_matter_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(700, 320))
    with pytest.warns(moonlet.MoonletWarning, match="gives the target away"):
        model = TabularClassifier("fast", compact=True, random_state=0).fit(X[:200], X[:200, 7] > 0)
    assert model.score(X[200:], X[200:, 7] > 0) > 0.96
