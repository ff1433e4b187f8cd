import numpy as np
import pandas as pd
import pytest

from moonlet import TabularClassifier, TabularRegressor


def houses(rows, seed=0):
    """A frame with every type of column, and prices whose noise has a spread of 10."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 130, rows),
            "city": random.choice(["Lima", "Oslo", "Rome"], rows),
            "street": random.choice([f"street {number}" for number in range(25)], rows),
            "garden": random.random(rows) < 0.3,
            "sold": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "age": np.where(random.random(rows) < 0.2, np.nan, random.integers(80, size=rows)),
        }
    )
    price = 3 * frame.area + 80 * (frame.city == "Oslo") + 40 * frame.garden + 50 * frame.age.isna()
    return frame, (price + random.normal(0, 10, rows)).rename("price")


@pytest.fixture(scope="session", name="houses")
def houses_fixture():
    return houses


@pytest.fixture(scope="session")
def regressor():
    return TabularRegressor("fast", random_state=0).fit(*houses(1000))


@pytest.fixture(scope="session")
def classifier():
    frame, price = houses(400)
    return TabularClassifier("fast", random_state=0).fit(
        frame, np.where(price > 300, "dear", "cheap")
    )
