"""Ordinary tables on which true figures could still mislead."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from report.pages import normal
from sklearn.metrics import average_precision_score, roc_auc_score

import moonlet

pytestmark = pytest.mark.filterwarnings("error")


def test_an_hourly_date_shows_its_trend_and_cycles_apart_in_its_own_zone(train):
    hours = np.arange(24 * 7 * 8)
    times = [f"{datetime(2024, 1, 1) + timedelta(hours=int(h))}+09:00" for h in hours]
    y = 30 * (hours % 24 == 8) + 10 * (hours // 24 % 7 == 6) + normal(len(hours))
    page = train({"when": times, "y": y})
    for part in ": the trend", " by weekday", " by hour":
        assert f"when (+09:00){part}" in page.text
    assert {"Sun", "06:00"} <= page.drawn
    assert f"“when” from {times[int(np.ceil(0.8 * (len(times) - 1)))][:19]} +09:00 on" in page.text
    place, *_, when = page.tables["mistakes"][1]
    assert when.replace(" +", "+") == times[int(place.split()[1]) - 2]


def test_a_rare_class_that_is_never_found_leads_the_page(run, train):
    x = normal(3000)
    is_fraud = np.random.default_rng(1).random(3000) < np.where(x > 0.5, 0.12, 0.004)
    frame = pl.DataFrame({"idle": normal(3000, seed=2), "x": x})
    frame = frame.with_columns(y=np.where(is_fraud, "fraud", "ok"))
    frame[2000:].write_csv("test.csv")
    page, frauds = train(frame[:2000], "--test", "test.csv"), is_fraud[2000:]
    assert f"of t.csv Finds 0 of {frauds.sum()} “fraud” rows It never predicts “fraud”" in page.text
    assert {"Share of fraud found (recall)", "Probability of fraud"} <= page.drawn
    assert not any(text.endswith(" ok") for text in page.drawn if text)
    assert page.tables["importance"][0][0] == "x"

    chances = moonlet.load("m.moonlet").predict_proba(frame[2000:].drop("y"))[:, 0]
    for measure, oracle in ("AUC", roc_auc_score), ("Average precision", average_precision_score):
        assert page.scores(measure)[0] == pytest.approx(oracle(frauds, chances), abs=0.00051)
    _, own, *others = page.tables["thresholds"]
    assert own == ["0.5", "0", "0 (0%)", "never predicted"] and len(others) > 3
    for threshold, called, found, _ in others:
        is_called = chances >= float(threshold)
        assert int(called.replace(",", "")) == is_called.sum()
        assert int(found.split()[0]) == frauds[is_called].sum()


def test_one_of_several_classes_that_is_never_found_is_named(train):
    y = np.where(normal(400) > 0, "up", "down").astype(object)
    y[::25] = "odd"
    assert "finding 0 of 16 “odd” rows" in train({"x": normal(400), "y": y.tolist()}).text


@pytest.mark.parametrize("seed", range(2))
def test_skewed_noise_is_no_better_than_guessing_and_no_column_matters(train, seed):
    *X, noise = normal(9, 300, seed=seed)
    page = train({f"x{i}": x for i, x in enumerate(X)} | {"y": np.exp(1.5 * noise)})
    assert "No better than guessing" in page.text
    assert "It beats" not in page.text and "What each does" not in page.text


def test_a_heavy_tail_in_billions_has_log_axes_and_a_clear_verdict(train):
    x, noise = normal(2, 1000)
    page = train({"x": x, "y": 2e9 * np.exp(x + noise)})
    assert re.search(r"Off by \d\.\d+ billion on average", page.text)
    assert "It beats guessing" in page.text
    assert {"Actual y (log scale)", "1 billion"} <= page.drawn
    assert not re.search(r"\de\+?\d", " ".join([page.text, *filter(None, page.drawn)]))


def test_a_quantile_is_judged_by_its_own_loss(train):
    x, noise = normal(2, 600)
    page = train({"x": x, "y": x + noise}, "--loss", "quantile", "--quantile", "0.95")
    assert page.scores("R²")[0] < 0
    assert "It beats guessing the 0.95 quantile: its quantile loss" in page.text


def test_a_new_or_absent_class_is_named_and_like_is_compared_with_like(run, train):
    def rows(count, seed):
        x, z, noise = normal(3, count, seed=seed)
        y = np.array(["big", "mid", "top"])[np.digitize(x + noise / 2, [0.3, 1])]
        return pl.DataFrame({"x": x, "z": z, "y": y})

    train(rows(600, 0).with_columns(pl.col("y").replace("top", "mid")))
    (new := rows(300, 1)).write_csv("new.csv")
    page, _ = run("evaluate", "m.moonlet", "new.csv")
    known = new.filter(pl.col("y") != "top")
    assert page.text.index("not seen in training: 'top'") < page.text.index("Right ")
    assert any("'top'" in note for note in page.printed_notes) and "top" in page.drawn
    assert f"on the {len(known)} rows whose class it has met" in page.text
    chances = moonlet.load("m.moonlet").predict_proba(known.drop("y"))[:, 1]
    assert page.scores("AUC")[0] == pytest.approx(roc_auc_score(known["y"], chances), abs=0.00051)

    train(rows(600, 0))
    (lacking := new.filter(pl.col("y") != "big")).write_csv("new.csv")
    page, _ = run("evaluate", "m.moonlet", "new.csv")
    assert "The scores say nothing of 'big'" in page.text
    model, linear, guess = page.scores("Right")
    assert guess in [round(100 * (lacking["y"] == name).mean(), 1) for name in ("mid", "top")]
    assert abs(model - linear) < 8


def test_test_rows_that_training_holds_too_are_counted_and_named(train):
    a, b, noise = normal(3, 360)
    frame = pl.DataFrame({"a": a, "b": b, "y": a + noise})
    pl.concat([frame[300:], frame[:40]]).write_csv("test.csv")
    page = train(frame[:300], "--test", "test.csv")
    warning = "40 of the 100 test rows are in the training data too"
    assert page.text.index(warning) < page.text.index("Off by")
    assert any(warning in note for note in page.printed_notes)
    assert "too: test.csv, line 62, test.csv, line 63" in page.text and "unseen" not in page.text
    assert page.tables["mistakes"][1][0].endswith(" test.csv")


def test_rows_that_are_bound_to_recur_are_not_taken_for_copies(train):
    a, b, noise = normal(3, 400)
    frame = pl.DataFrame({"a": a > 0, "b": b > 0, "y": a + noise > 0})
    frame[300:].write_csv("test.csv")
    assert "100 unseen rows" in train(frame[:300], "--test", "test.csv").text


@pytest.mark.parametrize("is_class", [True, False])
def test_a_leak_that_agrees_in_98_percent_of_rows_is_the_first_thing_said(run, train, is_class):
    x, noise = normal(2, 500)
    y = x + noise > 0 if is_class else x + noise
    leak = y.copy()
    leak[::50] = ~y[::50] if is_class else -y[::50]
    trained = train({"x": x, "leak": leak, "y": y})
    evaluated, _ = run("evaluate", "m.moonlet", "t.csv")
    for page in trained, evaluated:
        assert "of t.csv 'leak' alone all but gives the target away" in page.text
        assert page.printed_notes[0].startswith("'leak' alone")


def test_a_folder_s_rows_name_their_file_and_groups_name_their_column(run):
    x, idle = normal(2, 200)
    y = 10 * x
    y[130] += 30
    frame = pl.DataFrame({"x": x, "idle": idle, "shop": np.arange(200) // 2, "y": y})
    Path("months").mkdir()
    frame[:100].write_csv("months/april.csv")
    frame[100:].write_csv("months/may.csv")
    for options in [], ["--stream"]:
        page, _ = run("train", "months", "--target", "y", "--group", "shop", *options)
        assert page.tables["mistakes"][1][0] == "line 32 months/may.csv"
        assert "groups of rows with the same “shop”" in page.text


def test_long_numbers_and_dollars_are_as_written(train):
    accounts = 100_000_000_000 + np.random.default_rng(0).integers(10**6, size=200)
    costs = np.round(50 + 10 * normal(200), 1)
    prices = [
        f"${cost + 3 * noise:.2f}" for cost, noise in zip(costs, normal(200, seed=1), strict=True)
    ]
    columns = {"account": accounts, "cost": [f"${cost:.2f}" for cost in costs], "y": prices}
    page = train(columns, "--use", "account")
    assert re.search(r"Off by \$\d\.\d\d on average", page.text)
    for place, actual, _, _, cost, account in page.tables["mistakes"][1:]:
        row = int(place.split()[1]) - 2
        assert (actual, cost, account) == (prices[row], columns["cost"][row], str(accounts[row]))


def test_gaps_and_long_names_can_be_told_apart(train):
    x, amount = normal(2, 400)
    banks = [
        f"中国工商银行股份有限公司{city}朝阳区建国门外大街分行"
        for city in ("北京", "上海", "广州", "深圳")
    ]
    y = np.array(banks)[2 * (x > 0) + (amount > 0)]
    page = train({"x": x, "amount": pl.Series(amount).set(pl.Series(amount > 0), None), "y": y})
    assert "(missing)" in page.drawn
    assert all(any(city in text for text in page.drawn if text) for city in ("北京", "深圳"))


def test_each_of_several_targets_has_its_own_verdict_and_columns(train):
    a, b, noise = normal(3, 300)
    page = train({"a": a, "b": b, "y": a + noise / 4, "z": 1000 * (b + noise / 2)}, "--target", "z")
    (y, y_verdict, _), (z, z_verdict, _) = page.tables["targets"]
    assert (y, z) == ("y", "z")
    assert re.match(r"Off by 0\.[12]", y_verdict) and re.match(r"Off by [34]\d\d ", z_verdict)
    assert re.findall(r"what causes what\. (\w)", page.text) == ["a", "b"]


def test_the_model_s_threshold_is_shown_and_used(run):
    x, noise = normal(2, 1500)
    y = np.where(x + noise > 2, "fraud", "ok")
    pl.DataFrame({"x": x, "y": y}).write_csv("t.csv")
    options = "--target", "y", "--preset", "fast", "--out", "m.moonlet", "--threshold", "0.85"
    page, score = run("train", "t.csv", *options)
    found, frauds = map(int, re.search(r"Finds (\d+) of (\d+)", page.text).groups())
    assert found / frauds == pytest.approx(score["recall"])
    assert "threshold for “fraud” is a probability of 0.15" in page.text
    assert any(
        row[0] == "0.15" and row[2].startswith(f"{found} ") for row in page.tables["thresholds"]
    )
    assert "better probabilities than guessing" in page.text
    model = moonlet.load("m.moonlet")
    ax = moonlet.plot.confusion_matrix(model, {"x": x}, y, ax=Figure().subplots())
    assert int(ax.texts[0].get_text()) == np.sum((model.predict({"x": x}) == y) & (y == "fraud"))
