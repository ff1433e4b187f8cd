"""Which targets are wild and which must count, and placeholders among the inputs."""

import numpy as np
import pandas as pd
import pytest

from moonlet import MoonletWarning, TabularRegressor
from moonlet.data.frames import as_table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.features.numeric import Numbers
from moonlet.tabular.targets.wild import without_wild_rows

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 1000, 6))
Y = 100 + 10 * X[:, 0] + RANDOM.normal(size=1000)
ROW = np.arange(1000)


def left_out(y, **columns):
    """The rows that are taken for wild."""
    frame = pd.DataFrame(X[: len(y)], columns=[*"abcdef"]).assign(y=y, **columns)
    dataset = Dataset.of_table(as_table(frame), Roles(["y"]), "regression")
    return sorted({*range(len(y))} - {*without_wild_rows(dataset, "auto")[0].sample.lines})


@pytest.mark.parametrize(
    "values",
    [[999_999, 99_999], [-5000], [400], [1e4, -1e4, 1e12], Y[:12] * 1000, [-999] * 200],
    ids=len,
)
def test_wild_values_are_found(values):
    assert left_out(np.r_[values, Y[len(values) :]]) == [*range(len(values))]


def test_a_wild_value_beyond_a_skewed_or_a_coarse_target_or_few_rows():
    for y in np.exp(X[:, 0]), RANDOM.integers(1, 6, 1000), Y[:50]:
        assert left_out(np.r_[1e6, y[1:]]) == [0]
    assert left_out(np.r_[-999, 5000 * np.exp(X[1:, 0])]) == [0]


@pytest.mark.parametrize("rows", [60, 1000])
def test_real_tails_are_kept(rows):
    random, found = np.random.default_rng(1), 0
    for _ in range(15):
        draws = [
            random.lognormal(0, 2, rows),
            random.pareto(1.2, rows),
            random.standard_cauchy(rows),
            random.standard_t(3, rows),
            random.negative_binomial(0.2, 0.1, rows),
            random.poisson(0.2, rows),
            (random.random(rows) < 0.03) * random.lognormal(7, 1.5, rows),
        ]
        found += sum(bool(left_out(y)) for y in draws)
    assert found <= 1


@pytest.mark.parametrize(
    "is_large",
    [
        X[:, 1] > 2.5,
        X[:, 1] == X[:, 1].max(),
        abs(X[:, 1]) > 2.7,
        abs(X[:, 1] - 0.5) < 0.015,
        (X[:, 1] > 1.3) & (X[:, 2] < -1.3),
        X.sum(axis=1) > 6,
    ],
    ids=["tail", "one", "both tails", "band", "corner", "diagonal"],
)
def test_large_values_that_numbers_explain_are_kept(is_large):
    assert 0 < is_large.sum() <= 20
    assert not left_out(Y + 5000 * is_large)


def test_a_wild_value_goes_and_those_that_a_category_explains_stay():
    kind = np.where(ROW % 150 == 7, "palace", np.where(ROW % 2, "flat", "house"))
    y = Y + 5000 * (kind == "palace") + 1e8 * (ROW == 3)
    assert left_out(y, kind=kind) == [3]


@pytest.mark.parametrize("loss", ["auto", "absolute_error"])
def test_the_other_rows_are_learned_as_if_there_were_no_wild_one(loss, recwarn):
    y = np.r_[999_999, -12_345, Y[2:]]
    model = TabularRegressor("fast", loss=loss, random_state=0).fit(X, y)
    assert np.std(model.predict(NEW) - 10 * NEW[:, 0]) < 0.5
    named = [str(each.message) for each in recwarn if "is 999999, -12345" in str(each.message)]
    assert len(named) == (loss == "auto")


def test_a_wild_value_among_the_validation_rows_does_not_stop_training_early():
    model, later = TabularRegressor("fast", random_state=0), np.r_[1e7, Y[701:]]
    with pytest.warns(MoonletWarning, match="is 10000000"):
        model.fit(X[:700], Y[:700], X_val=X[700:], y_val=later)
    assert model.validation_score_.figures["rmse"] < 1.3


def test_a_named_loss_keeps_every_row():
    with pytest.warns(MoonletWarning, match="no better than guessing"):
        model = TabularRegressor("fast", loss="squared_error", random_state=0)
        model.fit(X, np.r_[[999_999] * 10, Y[10:]])
    assert model.predict(NEW).mean() > 5000


@pytest.mark.parametrize(
    "codes",
    [[9_999_999] * 3, [9_999_999] * 7, [0] * 4, [-999, -999, 99_998, 99_999, 99_999], [1e300] * 5],
    ids=str,
)
def test_placeholders_leave_the_other_values_their_spread(codes):
    years = RANDOM.integers(1990, 2020, 1000).astype(float)
    is_real = len(codes) <= ROW % 10
    years[~is_real] = np.resize(codes, (~is_real).sum())
    features = Numbers.fit([(years, "number", ())])[0].transform(years[:, None])[:, 0]
    assert 0.4 < features[is_real].std() < 0.7
    assert abs(features[~is_real]).min() > 2.5
