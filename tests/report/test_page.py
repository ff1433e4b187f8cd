"""The page that `--report` writes: true figures, fair baselines, and text that stays text."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from report.pages import CLASSES, NAMES, normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from moonlet.evaluation import baselines

pytestmark = pytest.mark.filterwarnings("error")
PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def test_the_page_leads_with_the_score_that_train_prints_and_its_command_repeats_it(run):
    page, score = run("train", PENGUINS, "--target", "species")
    assert re.search(rf"Right {100 * score['accuracy']:.1f}% of the time|Right 100%", page.text)
    for measure, name, scale in ("Right", "accuracy", 100), ("Log loss", "log_loss", 1):
        expected = scale * np.array([score[name], score["baseline"][name]])
        np.testing.assert_allclose(page.scores(measure)[::2], expected, atol=0.00051 * scale)
    assert page.tables["importance"][0][0] == "bill_length_mm"
    assert "penguins.csv: 344 rows and 8 columns; comma-separated" in page.text
    command = shlex.split(
        re.search("moonlet (train .*) --json --report r.html Made with", page.text)[1]
    )
    assert run(*command)[0].tables == page.tables


def test_the_worst_mistake_is_a_planted_typing_error_on_its_own_line(train):
    x, idle = normal(2, 300)
    y = (1000 + 100 * x**2).round()
    y[[3, 40]] = np.nan, 2500
    page = train({"idle": idle, "x": x.round(3), "y": y}, preset="default")
    header, worst, *_ = page.tables["mistakes"]
    assert header == ["Where", "Actual", "Predicted", "Off by", "x", "idle"]
    assert (worst[0], float(worst[1].replace(",", "")), worst[4]) == (
        "line 42 t.csv",
        2500,
        f"{x[40]:.3f}",
    )
    assert "It beats a linear model" in page.text
    assert "Left out 1 row with no 'y'" in page.text


def test_noise_beats_nothing_even_when_every_row_is_repeated(train):
    X = np.tile(normal(30, 100), 3)
    page = train({f"x{i}": column for i, column in enumerate(X[1:])} | {"y": X[0] > 0})
    assert "It beats" not in page.text
    assert page.scores("Right")[1] < 65  # With copies on both sides of a split, it gets over 70.


def test_a_linear_truth_is_a_loss_to_the_linear_model(train):
    *X, noise = normal(41, 200)
    page = train({f"x{i}": x for i, x in enumerate(X)} | {"y": sum(X) + noise / 10})
    assert "It does worse than a linear model" in page.text
    assert page.scores("R²")[1] == 1


def test_the_logistic_baseline_is_as_good_as_scikit_learns(train):
    X, y = normal(6, 900), np.digitize(normal(6, 900)[:3].sum(0) + normal(900, seed=1), [-1, 1])
    frame = pl.DataFrame({f"x{i}": 10.0**i * x for i, x in enumerate(X)} | {"y": y})
    frame[600:].write_csv("test.csv")
    page = train(frame[:600], "--test", "test.csv")
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X.T[:600], y[:600])
    expected = log_loss(y[600:], peer.predict_proba(X.T[600:]))
    assert page.scores("Log loss")[1] == pytest.approx(expected, abs=0.003)


def test_a_test_file_may_have_other_categories(train):
    pl.DataFrame({"k": list("cd") * 20, "y": [3.5, 4.5] * 20}).write_csv("test.csv")
    columns = {"k": list("abcd") * 30, "y": np.tile([1.5, 2.5, 3.5, 4.5], 30)}
    assert train(columns, "--test", "test.csv").scores("Average error")[1] < 0.01


def test_the_linear_baseline_keeps_to_groups_and_to_time(train):
    who = np.repeat(range(20), 10)
    columns = {"who": who, "twin": [f"p{i}" for i in who], "x": normal(200), "y": normal(20)[who]}
    assert train(columns).scores("R²")[1] > 0.99
    assert train(columns, "--group", "WHO").scores("R²")[1] < 0.2
    page = train(columns, "--time-column", "who")
    assert "fitted on 160 rows" in page.text
    assert "the latest rows" in page.text


def test_a_baseline_that_was_given_a_sample_says_so(train, monkeypatch):
    monkeypatch.setattr(baselines, "MOST_CELLS", 1000)
    x = normal(4000)
    page = train({"x": x, "y": x**2})
    assert re.search(r"It beats a linear model given only \d\d\.\d% of the rows", page.text)


@pytest.mark.parametrize("rows", [1, 60])
def test_evaluate_with_a_class_that_training_never_met(run, train, rows):
    x = normal(160)
    train({"x": x[:100], "y": np.where(x[:100] > 0, "up", "down")})
    y = ["sideways", *np.where(x[101:] > 0, "up", "down")]
    pl.DataFrame({"y": y, "extra": 1, "x": x[100:]})[:rows].write_csv("new.csv")
    page, score = run("evaluate", "m.moonlet", "new.csv")
    assert f"It got {round(score['accuracy'] * rows)} of {rows} row" in page.text
    assert ["line 2 new.csv", "sideways"] in [row[:2] for row in page.tables["mistakes"]]
    assert ("nothing can be compared" in page.text) == (rows == 1)


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2, 3], "y": ["a", "b", "a"]},
        {"x": [1, 2, 3, 4], "y": [0.5] * 4},
        {"x": [np.inf, None, 1e300, *range(37)], "y": normal(40) * 1e-12},
        {"x": normal(40), "y": normal(40) * 1e30},
        {"x": normal(120), "y": [f"class {i % 40}" for i in range(120)]},
    ],
    ids=["three rows", "constant", "extremes", "huge", "forty classes"],
)
def test_odd_tables_give_a_page_with_no_broken_figure(train, columns):
    page = train(columns)
    assert page.drawn
    assert not re.search(r"\b(nan|None)\b", " ".join([page.text, *filter(None, page.drawn)]))


def test_names_and_values_stay_text(train):
    X = normal(4, 300)
    days = np.datetime64("2020-01-01") + (300 * X[3]).astype(int)
    y = np.array(CLASSES)[np.digitize(X.sum(axis=0) + normal(300, seed=1), [-1, 1])]
    hostile = train(dict(zip(NAMES, [*X[:3], days], strict=True)) | {"y": y})
    assert not hostile.tags & {"script", "a", "link", "iframe", "svg"}
    assert all(text in hostile.text for text in [*NAMES[:2], NAMES[3], *CLASSES[:2]])
    assert CLASSES[1] in hostile.drawn
