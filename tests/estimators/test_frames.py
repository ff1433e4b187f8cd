"""Small frames skip scikit-learn's checks, and must fare just as large ones do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from moonlet import MLPRegressor

X = pd.DataFrame(np.random.default_rng(0).standard_normal((1500, 3)), columns=list("abc"))


@pytest.fixture
def model():
    return MLPRegressor(random_state=0).partial_fit(X, X["a"])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_row_gets_the_same_answer_in_any_frame(model, form, rows):
    assert_array_equal(model.predict(form(X[:rows].to_dict("list"))), model.predict(X)[:rows])


@pytest.mark.parametrize(
    ("rows", "message"),
    [(X[["b", "a", "c"]][:2], "same order"), (X[:2].assign(b=np.nan), "NaN"), (X[:0], "0 sample")],
)
def test_a_wrong_small_frame_is_refused(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.predict(rows)
