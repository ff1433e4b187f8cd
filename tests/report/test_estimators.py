"""`report` on the table estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from report.pages import Page, normal

import moonlet
from moonlet import MoonletError, TabularClassifier, TabularRegressor

A, B, NOISE = normal(3, 400)
X = pd.DataFrame({"a": A, "b": B})


@pytest.fixture
def report(tmp_path):
    def report(model, *rows):
        model.report(tmp_path / "r.html", *rows)
        return Page(tmp_path / "r.html")

    return report


def test_held_out_rows_by_default_and_then_given_ones(report, tmp_path):
    y = pd.Series(np.where(A + NOISE > 0.5, "yes", "no"), name="paid")
    model = TabularClassifier("fast", class_weight="balanced", random_state=0).fit(X[:300], y[:300])
    page = report(model)
    assert "Predicting paid from 2 columns" in page.text and "To reproduce" not in page.text
    expected = model.validation_score_.figures["log_loss"]
    assert page.scores("Log loss")[:2] == pytest.approx([expected] * 2, abs=0.04)
    assert page.scores("Log loss")[0] == pytest.approx(expected, abs=0.00051)

    page = report(model, X[280:], y[280:])
    assert "20 of the 120 test rows are in the training data" in page.text
    assert page.scores("Right")[0] == pytest.approx(100 * model.score(X[280:], y[280:]), abs=0.051)

    model.save(tmp_path / "m.moonlet")
    for copy in moonlet.load(tmp_path / "m.moonlet"), pickle.loads(pickle.dumps(model)):
        with pytest.raises(MoonletError, match=r"loaded model .* report\(path, X, y\)"):
            report(copy)
    assert "training: 'maybe'" in report(copy, X[300:], ["maybe", *y[301:]]).text
    with pytest.raises(MoonletError, match="go together"):
        report(model, X)


def test_an_array_s_rows_count_from_zero_and_notes_speak_python(report):
    y = A.copy()
    y[7] += 3
    with pytest.warns(moonlet.MoonletWarning):
        model = TabularRegressor("fast", random_state=0).fit(X.to_numpy(), y)
    page = report(model)
    assert page.tables["mistakes"][1][0] == "row 7"
    assert "column 0 alone" in page.text and "ignore=" in page.text
    assert page.tables["importance"][0][0] == "x0"


def test_a_fit_from_a_path_names_its_lines(report, tmp_path):
    X.assign(y=np.where(np.arange(400) == 7, 9, A + NOISE)).to_csv(tmp_path / "t.csv", index=False)
    model = TabularRegressor("fast", random_state=0).fit(tmp_path / "t.csv", "y")
    assert report(model).tables["mistakes"][1][0] == "line 9 t.csv"
