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


def test_a_found_column_is_announced_and_can_be_overruled(tmp_path):
    y = np.random.default_rng(0).normal(size=600).cumsum()
    X = pd.DataFrame({"day": days(np.where(STEPS % 50, STEPS, np.nan)[:600])})
    found = regressor().fit(X, y, sample_weight=STEPS[:600] % 3)
    assert found.validation_score_.method == "the latest rows"
    assert "in order of 'day'" in found.notes_[0] and "time_column=False" in found.notes_[0]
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
