"""Tables to numbers, and the columns that are left out or remarked on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from moonlet.data.frames import as_table
from moonlet.dataset.examples import Examples
from moonlet.dataset.ids import id_columns
from moonlet.features.encoder import Encoder
from moonlet.features.numeric import WAVE
from moonlet.features.target import choose_task
from moonlet.tabular.leaks import leak_notes


def encode(training, later=None):
    encoder = Encoder.fit(as_table(training))
    return encoder.transform(as_table(later or training, encoder.types))


def test_numbers_are_scaled_by_their_quartiles_and_softly_clipped():
    X = encode({"x": [1, 2, 3, 4, 5, None]}, {"x": [3, 5, np.inf, -1e308, None]})
    assert_allclose(X, [[0, 0], [10 / 101**0.5, 0], [10, 0], [-10, 0], [0, 1]], rtol=1e-6)
    X = encode({"x": [1, 2, 3, 4, 500]}, {"x": [5, np.inf]})  # An outlier tightens the clip.
    assert_allclose(X, [[3 / 10**0.5], [3]], rtol=1e-6)


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e300, 0), (1.8, 32), (1, 1e6)])
def test_units_do_not_matter(factor, shift):
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:80, 0], X[:, 1] = 0, X[:, 1] > 0
    assert_allclose(encode(X * factor + shift), encode(X), atol=1e-6)


def test_rare_levels_are_pooled_and_new_ones_join_them():
    words = [f"common {n}" for n in range(10)] * 10 + [f"rare {n}" for n in range(30)]
    later = ["common 3", "COMMON 3", "rare 1", "rare 2", "new", None]
    assert encode({"w": words}, {"w": later})[:, 0].tolist() == [3, 3, 10, 10, 10, 10]
    assert encode({"w": ["a", "b", None]}, {"w": ["b", None, "c"]})[:, 0].tolist() == [1, 2, -1]


@pytest.mark.parametrize(
    ("step", "count", "days"),
    [("h", 72, [1]), ("D", 60, [7]), ("D", 800, [7, 365]), ("MS", 40, [365]), ("YS", 30, [])],
)
def test_dates_get_the_cycles_that_they_show(step, count, days):
    dates = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=count, freq=step)})
    numbers = Encoder.fit(as_table(dates)).numbers
    assert (1 / numbers.scale[numbers.kind == WAVE][::2] / 86400).round().tolist() == days


def test_pieces_encode_as_the_whole_does(houses):
    frame, _ = houses(300)
    encoder = Encoder.fit(as_table(frame[:50]))
    pieces = [
        encoder.transform(as_table(frame[at : at + 7], encoder.types)) for at in range(0, 300, 7)
    ]
    assert_array_equal(np.vstack(pieces), encoder.transform(as_table(frame)))


def test_ids():
    counts, names = np.arange(20), [f"name {n}" for n in range(20)]
    ids = ["", "Unnamed: 0", "ID", "PassengerId", "user_id", "row", "Sr. No.", "index"]
    others = ["year", "paid", "atomic number", "price index"]
    columns = dict.fromkeys(ids + others, counts) | {"name": names, "shop_id": counts // 2}
    assert list(id_columns(as_table(columns))) == [*ids, "name"]
    assert id_columns(as_table({"order": counts + 1001, "sample": counts**2})) == ["order"]
    assert not id_columns(as_table(np.column_stack([counts, names])))


@pytest.mark.parametrize("classes", [False, True])
def test_only_a_column_that_gives_the_target_away_is_named(classes):
    random = np.random.default_rng(0)
    y = random.lognormal(size=300)
    X = np.column_stack([np.log(y) + random.normal(0, 0.3, 300), -(y**2), random.random(300)])
    rows = Examples(X, (y > 1).astype(int) if classes else y[:, None])
    (note,) = leak_notes(rows, np.arange(300), ["useful", "leak", "noise"], classes)
    assert note.fields == {"column": "leak"}


def test_the_task_follows_from_the_target():
    table = as_table(
        {"t": list("abcdefghijk"), "10": [*range(10), 0], "11": range(11), "f": [0.5] * 11}
    )
    tasks = [choose_task(table, [name])[0] for name in table.types]
    assert tasks == ["classification", "classification", "regression", "regression"]
