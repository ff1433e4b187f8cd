"""Tables that run forward in time."""

import numpy as np
import pandas as pd
import pytest

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor
from moonlet.data.frames import as_table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.dataset.spill import LocalStream
from moonlet.features.calendar import day_of_month, follows_day_of_month

pytestmark = pytest.mark.filterwarnings("ignore::moonlet.MoonletWarning")
STEPS = np.arange(1200)


def days(steps):
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D")


def regressor(**settings):
    return TabularRegressor("fast", random_state=0, n_jobs=1, **settings)


class Batches(list):
    notes = ()


def orders():
    random = np.random.default_rng(0)
    is_odd = random.random(1200) < 0.03
    yield "rising", STEPS, True
    yield "falling", STEPS[::-1], True
    yield "by shop and then date", STEPS % 12, True
    yield "many to a day, a few astray", np.where(is_odd, STEPS[::-1], STEPS) // 100, True
    yield "neighbours mixed", STEPS + random.integers(30, size=1200), True
    yield "with gaps", np.where(is_odd, np.nan, STEPS), True
    yield "shuffled", random.permutation(1200), False
    yield "shuffled, on few days", random.integers(10, size=1200), False
    yield "mostly gaps", np.where(STEPS % 3, np.nan, STEPS), False
    yield "mostly one day", np.maximum(STEPS, 1000), False
    yield "three snapshots", STEPS // 400, False
    yield "too few rows", STEPS[:60], False


@pytest.mark.parametrize(
    ("steps", "is_found"), [pytest.param(*case, id=name) for name, *case in orders()]
)
def test_which_orders_are_found_in_memory_and_in_a_stream(steps, is_found):
    table = as_table(pd.DataFrame({"day": days(steps), "y": np.sin(np.arange(len(steps)))}))
    roles = Roles.resolve(table.types, ["y"])
    parts = np.array_split(np.arange(len(steps)), 25)
    stream = LocalStream(Batches((table.take(rows), rows) for rows in parts))
    for dataset in Dataset.of_table(table, roles), Dataset.of_stream(stream, roles):
        assert dataset.roles.time == ("day" if is_found else None)


def test_the_best_ordered_date_is_taken_and_never_a_birth_date():
    late = STEPS + np.random.default_rng(0).integers(900, size=1200)
    dates = {"DateOfBirth": STEPS, "dob": STEPS, "paid": late, "sold": STEPS}
    table = as_table(
        pd.DataFrame({name: days(steps) for name, steps in dates.items()}).assign(y=late)
    )
    assert Dataset.of_table(table, Roles.resolve(table.types, ["y"])).roles.time == "sold"


def test_a_year_month_and_day_count_as_a_date():
    dates = days(STEPS)
    X = pd.DataFrame({"Day": dates.day, "Month": dates.month, "Year": dates.year})
    model = regressor().fit(X[::-1], np.sin(STEPS))
    assert (model.validation_score_.method, model.validation_score_.rows) == (
        "the latest rows",
        240,
    )
    assert "in order of 'Year', 'Month', 'Day'" in model.notes_[0]


def test_a_found_column_is_announced_and_can_be_overruled(tmp_path):
    y = np.random.default_rng(0).normal(size=600).cumsum()
    X = pd.DataFrame({"day": days(np.where(STEPS % 50, STEPS, np.nan)[:600])})
    found = regressor().fit(X, y, sample_weight=STEPS[:600] % 3)
    assert found.validation_score_.method == "the latest rows"
    assert "in order of 'day'" in found.notes_[0] and "time_column=False" in found.notes_[0]
    assert len(found.notes_) == 1  # The date is not taken for a leak.
    others = {
        "held-out rows": regressor(time_column=False).fit(X, y),
        "held-out groups": regressor().fit(X, y, groups=STEPS[:600] % 20),
        "the validation rows": regressor().fit(X[:500], y[:500], X_val=X[500:], y_val=y[500:]),
    }
    for method, model in others.items():
        assert model.validation_score_.method == method
        assert "in order of" not in "".join(model.notes_)
    others["held-out rows"].save(tmp_path / "m.moonlet")
    assert moonlet.load(tmp_path / "m.moonlet").time_column is False
    with pytest.raises(MoonletError, match="missing in some rows"):
        regressor(time_column="day").fit(X, y)
    with pytest.raises(MoonletError, match="None to find one"):
        regressor(time_column=True).fit(X, y)


def test_a_class_that_first_occurs_in_the_latest_rows_is_learned():
    x = np.random.default_rng(0).normal(size=1200)
    X = pd.DataFrame({"day": days(STEPS), "x": x})
    y = np.where(x < 0, "low", np.where(STEPS < 1000, "high", "new"))
    model = TabularClassifier("fast", random_state=0, n_jobs=1).fit(X, y)
    assert model.validation_score_.figures["accuracy"] < 0.7
    later = pd.DataFrame({"day": days([1250, 1250]), "x": [-1, 1]})
    assert model.predict(later).tolist() == ["low", "new"]


def test_the_score_reaches_back_if_the_latest_rows_have_one_class():
    x = np.random.default_rng(0).normal(size=1200)
    X, model = {"day": days(STEPS), "x": x}, TabularClassifier("fast", random_state=0)
    score = model.fit(X, (x > 0.5) & (STEPS < 900)).validation_score_
    assert score.rows == 1200 - np.flatnonzero(x[:900] > 0.5)[-20]
    assert score.figures["auc"] > 0.8
    with pytest.warns(moonlet.MoonletWarning, match="later rows are all of one class"):
        assert model.fit(X, (x > 0.5) & (STEPS < 400)).validation_score_.rows == 240


def forecast(y, inputs=None, known=900):
    """A model of the first days, its errors on the rest, and how many its intervals cover."""
    X = pd.DataFrame({"day": days(STEPS), **(inputs or {})})
    model = regressor().fit(X[:known], y[:known])
    lower, upper = model.predict_interval(X[known:]).T
    covered = np.mean((lower <= y[known:]) & (y[known:] <= upper))
    return model, np.sqrt(np.mean((model.predict(X[known:]) - y[known:]) ** 2)), covered


NOISE = np.random.default_rng(0).normal(0, 3, 1200)
SEASON = 10 * np.sin(2 * np.pi * STEPS / 365.25)


def test_a_trend_goes_on_and_is_saved(tmp_path):
    model, error, covered = forecast(100 + 0.1 * STEPS + SEASON + NOISE)
    assert error < 4.5 and covered > 0.8
    model.save(tmp_path / "m.moonlet")
    later = {"day": days([950, 1100])}
    assert (moonlet.load(tmp_path / "m.moonlet").predict(later) == model.predict(later)).all()
    assert model.unfamiliar(later)["far_out"] == 1


def test_a_trend_that_has_ended_does_not_go_on():
    assert forecast(100 + 0.1 * np.minimum(STEPS, 550) + NOISE)[1] < 4


def test_a_large_shop_grows_by_more_than_a_small_one():
    size = np.where(STEPS % 2, 1, 5)
    assert forecast(size * (100 + 0.1 * STEPS) + NOISE, {"size": size})[1] < 12  # Held level: 62.


def test_the_seasons_come_round_after_less_than_a_year():
    X, y = pd.DataFrame({"day": days(STEPS[:450])}), (3 * SEASON + NOISE)[:450]
    errors = regressor().fit(X[:320], y[:320]).predict(X[320:]) - y[320:]
    assert np.sqrt(np.mean(errors**2)) < 12  # Held level: 42.


def test_intervals_allow_for_a_level_that_strays_either_way():
    level = np.interp(STEPS, [720, 760, 900, 940], [0, 15, 15, 0])
    assert forecast(100 + level + NOISE)[2] > 0.8


def test_the_day_of_the_month_is_learned():
    assert forecast(100 + 50 * (days(STEPS).day <= 3) + NOISE)[1] < 4


def test_the_day_of_the_month_is_left_out_where_it_says_nothing():
    seconds, weekend = 86_400.0 * STEPS, 50 * (STEPS % 7 < 2)
    for y in NOISE, NOISE.cumsum(), STEPS + NOISE, weekend + SEASON + NOISE, 0 * NOISE:
        assert not follows_day_of_month(seconds, y)
    assert follows_day_of_month(seconds, weekend + 10 * (days(STEPS).day == 15) + NOISE)


def test_the_day_of_the_month_is_the_calendars():
    dates = np.arange("1599-12-01", "2401-04-01", dtype="datetime64[D]")
    expected = (dates - dates.astype("datetime64[M]")).astype(int)
    for second in 0, 86_399.999:
        found = day_of_month(86_400.0 * dates.astype(int) + second)
        np.testing.assert_allclose(found, expected / 15 - 1)
