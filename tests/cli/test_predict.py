"""`predict`, `evaluate` and `inspect`."""

import io
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from moonlet import Dense, MLPClassifier, Network, TabularRegressor, load
from moonlet.cli import applying
from moonlet.io import blocks
from moonlet.io.options import ReadOptions

pytestmark = pytest.mark.usefixtures("folder")


def numbers(rows, name="prediction"):
    return np.array([float(row[name]) for row in rows])


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)


def test_a_row_for_each_row_whatever_the_conventions(moonlet, houses, small_batches):
    other = houses.select(extra=1, CITY=pl.col("city").str.to_uppercase(), Area="area")
    other.write_csv("other.csv", separator=";", decimal_comma=True)
    result = moonlet("predict price other.csv --interval 0.9")
    assert result.err == ""
    assert numbers(result.rows) == pytest.approx(load("price").predict(houses), rel=1e-5)
    lower, upper = (numbers(result.rows, end) for end in ("lower", "upper"))
    prices = houses["price"].to_numpy()
    assert 0.85 < ((prices > lower) & (prices < upper)).mean() < 1


def test_probabilities_and_kept_columns(moonlet, folder):
    (folder / "new.csv").write_text("ref,prediction,area,price\n007,=1+1,100,500\n8,-3,100,200\n")
    rows = moonlet("predict city new.csv --keep ref,prediction").rows
    assert [list(row.values())[:3] for row in rows] == [
        ["007", "'=1+1", "Oslo"],
        ["8", "-3", "Rome"],
    ]
    assert list(rows[0])[:3] == ["ref", "prediction (input)", "prediction"]
    total = numbers(rows, "probability_Oslo") + numbers(rows, "probability_Rome")
    assert total == pytest.approx([1, 1])


def test_unfamiliar_rows_are_counted_over_all_batches(moonlet, folder, small_batches):
    (folder / "new.csv").write_text("area,city\n" + "50,Lima\n9000,Oslo\n60,Rome\n" * 100)
    result = moonlet("predict price new.csv --json").json
    assert len(result["predictions"]) == result["rows"] == 300
    assert result["notes"][-2:] == [
        "100 rows had a category not seen in training, in 'city'.",
        "100 rows had a number or date far outside the training range, in 'area'.",
    ]


def test_predicting_in_slices_changes_nothing(moonlet, folder, monkeypatch):
    rows = "".join(f"r{n},{50 + n},300\n" + "\n" * (n % 5 == 2) for n in range(20))
    (folder / "new.csv").write_text("ref,area,price\n" + rows)
    whole = moonlet("predict city new.csv --keep ref")
    monkeypatch.setattr("moonlet.tabular.fitted.prediction.BATCH_OUTPUTS", 6)
    batches = applying.FilePredictor(applying.open_model("city"), "new.csv", ReadOptions())
    assert max(batch.prediction.outputs.size for batch in batches) == 6
    sliced = moonlet("predict city new.csv --keep ref")
    labels = [[line.split(",")[:2] for line in run.out.splitlines()] for run in (whole, sliced)]
    assert labels[0] == labels[1]


@pytest.mark.parametrize(
    "text", ['{"area": 50, "city": "Oslo"}', '[{"city": "Oslo", "area": "50"}]']
)
def test_json_from_standard_input(moonlet, monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    expected = load("price").predict({"area": [50], "city": ["Oslo"]})
    assert numbers(moonlet("predict price -").rows) == pytest.approx(expected, rel=1e-5)


def test_a_firm_called_total_is_predicted_even_if_it_adds_up(moonlet, folder):
    rows = "".join(
        f"{['BP', 'Eni', 'Total'][n % 3]},{n},{n % 7},{n + 9 * (n % 7)}\n" for n in range(60)
    )
    (folder / "firms.csv").write_text("firm,a,b,y\n" + rows)
    TabularRegressor("fast", n_jobs=1).fit("firms.csv", "y").save("firms")
    for last, count in ("Total", 6), ("Sum", 5):
        (folder / "new.csv").write_text("firm,a,b\n" + "BP,2,1\n" * 5 + f"{last},10,5\n")
        assert len(moonlet("predict firms new.csv").rows) == count
        with warnings.catch_warnings(action="ignore"):
            assert len(load("firms").predict("new.csv")) == count


def test_a_late_fault_leaves_the_earlier_output(moonlet, folder, small_batches):
    (folder / "new.csv").write_text("area,city\n" + "50,Oslo\n" * 500 + "5O,Oslo\n")
    (folder / "out.csv").write_text("earlier")
    assert "line 502, column 'area'" in moonlet("predict price new.csv --out out.csv").err
    assert (folder / "out.csv").read_text() == "earlier"


def test_streamed_scores_equal_those_of_scikit_learn(moonlet, houses, small_batches):
    y, predicted = houses["price"], load("price").predict(houses)
    score = moonlet("evaluate price houses.csv --json").json["score"]
    assert score["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted), 1e-5)
    assert score["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted), 1e-5)
    assert score["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    assert score["baseline"]["rmse"] == pytest.approx(y.std(ddof=0))

    y = pl.Series("truth", ["Rome"] * 50).append(houses["city"][50:])
    houses.drop("city").with_columns(y).write_csv("renamed.csv")
    score = moonlet("evaluate city renamed.csv --target truth --json").json["score"]
    model = load("city")
    assert score["log_loss"] == pytest.approx(
        metrics.log_loss(y, model.predict_proba(houses)), 1e-4
    )
    balanced = metrics.balanced_accuracy_score(y, model.predict(houses))
    assert score["balanced_accuracy"] == pytest.approx(balanced)


def test_missing_and_new_labels_are_reported(moonlet, folder):
    (folder / "new.csv").write_text("area,price,city\n100,500,Oslo\n100,200,\n100,200,Lima\n")
    result = moonlet("evaluate city new.csv --json").json
    assert (result["score"]["rows"], result["score"]["accuracy"]) == (2, 0.5)
    assert (
        "1 row with no 'city'" in result["notes"][0] and "1 row had a class" in result["notes"][1]
    )


def test_a_network_takes_columns_by_position(moonlet, folder):
    net = Network(2, [Dense(1)], random_state=0)
    net.layers[0].weights[:], net.layers[0].bias[:] = [[1], [10]], 0
    net.save("net")
    (folder / "new.csv").write_text("a,y,b\n1,21,2\n3,45,4\n")
    assert numbers(moonlet("predict net new.csv --keep y").rows).tolist() == [21, 43]
    assert moonlet("evaluate net new.csv --target y --json").json["score"]["mae"] == 1
    assert "takes 2 columns by position" in moonlet("predict net new.csv").err
    assert "--target" in moonlet("evaluate net new.csv").err
    (folder / "new.csv").write_text("a,b\n1,2\n3,\n")
    assert "line 3, column 'b': a Network cannot" in moonlet("predict net new.csv").err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_mlp_estimator_takes_columns_by_name(moonlet, houses):
    X = houses.select("price", "area")
    model = MLPClassifier(5, max_iter=20, random_state=0).fit(X, houses["city"])
    model.save("mlp")
    rows = moonlet("predict mlp houses.csv").rows
    assert numbers(rows, "probability_Rome") == pytest.approx(model.predict_proba(X)[:, 1])
    score = moonlet("evaluate mlp houses.csv --target city --json").json["score"]
    assert score["accuracy"] == pytest.approx(model.score(X, houses["city"]))


def test_a_table_model_from_arrays_with_two_targets(moonlet, houses):
    X, y = houses.select("area").to_numpy(), houses.select("price", "id").to_numpy()
    model = TabularRegressor(preset="fast", random_state=0).fit(X, y)
    model.save("two")
    rows = moonlet("predict two houses.csv --keep id,city,price").rows
    assert np.array([list(row.values())[3:] for row in rows], float) == pytest.approx(
        model.predict(X)
    )


def test_inspect(moonlet, folder):
    (folder / "a.csv").write_text("n;c;d;t;e\n0,5;\x1b[31m;31.01.2024;9:30;\n1;x;;10:00;\n")
    result = moonlet("inspect a.csv --json").json
    kinds = [column["type"] for column in result["columns"]]
    assert (result["rows"], kinds) == (2, ["number", "category", "date", "time", "empty"])
    out = moonlet("inspect a.csv").out
    assert "decimal comma" in out and "0.5 to 1" in out and "\x1b" not in out


def test_the_output_lines_up_with_the_input(moonlet, folder, small_batches):
    part = "50,Oslo\n,\n60,Rome\n\narea,city\n70,Rome\n"
    (folder / "new.csv").write_text("area,city\nm2,\n" + part + "80,Oslo\n\n" * 200 + ",\n")
    lines = moonlet("predict price new.csv --keep area").out.splitlines()
    areas = ["area", "", "50", "", "60", "", "", "70", *["80", ""] * 200][:-1]
    assert [line.partition(",")[0] for line in lines] == areas
    assert float(lines[3][1:]) > 0 and lines[5] == ""  # a row of gaps, and an empty line
