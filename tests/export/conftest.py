import numpy as np
import pandas as pd
import pytest

from moonlet import TabularClassifier


@pytest.fixture(scope="session")
def frame():
    """Every kind of column, with gaps."""
    random, rows = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "size": random.normal(50, 100, rows),
            "colour": random.choice(["red", "green", "Blå"], rows),
            "far": 1e9 + random.normal(0, 1, rows),  # float32 could not tell these apart.
            "shop": [f"shop {n}" for n in random.zipf(1.5, rows) % 60],
            "constant": 1.0,
            "switch": random.integers(2, size=rows).astype(float),
            "member": random.random(rows) < 0.5,
            "region": random.choice(list("abcdefghijkl"), rows),
            "when": pd.to_datetime(1.7e9 + random.integers(7e7, size=rows), unit="s"),
        }
    )
    for name in "size", "colour", "shop", "when":
        frame.loc[random.random(rows) < 0.1, name] = None
    return frame


@pytest.fixture(scope="session")
def signal(frame):
    terms = frame["size"].fillna(0) / 100, frame["far"] - 1e9, frame["colour"] == "red"
    return (sum(terms) + frame["member"] + (frame["region"] < "f")).to_numpy()


@pytest.fixture(scope="session")
def classifier(frame, signal):
    labels = np.array(["low", "mid", "high"])[np.digitize(signal, [1, 2.5])]
    return TabularClassifier("fast", random_state=0).fit(frame, labels)


@pytest.fixture(scope="session")
def reader():
    """A model of a text column."""
    moods = ["poor", "fine"] * 20
    notes = [f"a {mood} day {n}" for n, mood in enumerate(moods)]
    return TabularClassifier("fast", random_state=0).fit({"note": notes}, moods)
