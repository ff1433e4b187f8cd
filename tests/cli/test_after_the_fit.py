"""Thresholds and class weights, explanations, drift, and what a model says about itself."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from moonlet import load

pytestmark = pytest.mark.usefixtures("folder")
TRAIN = "train houses.csv --preset fast --out model"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "v1"


def test_predict_and_evaluate_apply_the_threshold(moonlet, houses):
    said = moonlet(f"{TRAIN} --target city --ignore area --threshold 0.1").out
    assert "'Rome' is predicted from a probability of 0.1 up." in said
    rows = moonlet("predict model houses.csv").rows
    chances = np.array([float(row["probability_Rome"]) for row in rows])
    assert ((chances > 0.1) & (chances < 0.5)).any()
    assert [row["prediction"] == "Rome" for row in rows] == (chances >= 0.1).tolist()
    score, is_rome = (
        moonlet("evaluate model houses.csv --json").json["score"],
        houses["city"] == "Rome",
    )
    assert score["recall"] == pytest.approx(np.mean(chances[is_rome] >= 0.1))
    assert score["auc"] == pytest.approx(roc_auc_score(is_rome, chances), abs=1e-4)


@pytest.mark.parametrize(("given", "kept"), [("balanced", "balanced"), ("Rome=5", {"Rome": 5})])
def test_class_weights(moonlet, given, kept):
    assert moonlet(f"{TRAIN} --target city --class-weight {given}").code == 0
    assert load("model").class_weight == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target price --threshold f1", "--threshold needs a target with two classes"),
        ("--target city --threshold 30%", "between 0 and 1, 'f1' or 'balanced', not '30%'"),
        ("--target price --class-weight balanced", "--class-weight is for classification"),
        ("--target city --class-weight Rome", "such as fraud=10, not 'Rome'"),
        ("--target city --class-weight Lima=2", "--class-weight has the class 'Lima'"),
    ],
)
def test_bad_options_are_refused(moonlet, options, message):
    result = moonlet(f"{TRAIN} {options}")
    assert result.code and message in result.err


def test_predict_gives_the_main_reasons(moonlet, houses):
    rows, found = (
        moonlet("predict price houses.csv --explain 3").rows,
        load("price").explain(houses),
    )
    assert list(rows[0]) == ["prediction", "reason_1", "effect_1", "reason_2", "effect_2"]
    for row, values, house in zip(rows, found.values, houses.rows(named=True), strict=True):
        effects = {row[f"reason_{n}"]: float(row[f"effect_{n}"]) for n in (1, 2)}
        expected = {f"area = {house['area']:g}": values[1], f"city = {house['city']}": values[2]}
        assert effects == pytest.approx(expected, rel=0.01, abs=0.01)
        assert abs(float(row["effect_1"])) >= abs(float(row["effect_2"]))


def test_a_classifiers_reasons_are_for_the_class_that_it_predicts(moonlet):
    for row in moonlet("predict city houses.csv --explain 2").rows:
        effects, chance = (
            float(row["effect_1"]) + float(row["effect_2"]),
            row[f"probability_{row['prediction']}"],
        )
        assert float(chance) - effects == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_other_units_are_noticed(moonlet, houses, command):
    assert not moonlet(f"{command} price houses.csv").err
    houses.with_columns(area=houses["area"] / 3).write_csv("other.csv")
    assert "relies on 'area', which is much lower" in moonlet(f"{command} price other.csv").err


def test_inspect_says_what_a_model_is(moonlet):
    facts, text = moonlet("inspect price --json").json, moonlet("inspect price").out
    assert (facts["target"], facts["version"]) == (["price"], version("moonlet"))
    assert [(c["name"], c["type"]) for c in facts["columns"]] == [
        ("id", "unused"),
        ("area", "number"),
        ("city", "category"),
    ]
    assert facts["settings"] == {"preset": "fast", "random_state": 0}
    assert "on 'houses.csv': 300 rows, 4 columns." in text
    assert facts["data"]["digest"] in text and str(load("price").validation_score_) in text


def test_the_same_rows_give_the_same_bytes_and_others_another_hash(moonlet, houses, folder):
    (folder / "elsewhere").mkdir()
    houses.write_csv("elsewhere/houses.csv")
    moonlet("train elsewhere/houses.csv --target price --preset fast --out model --jobs 1")
    assert (folder / "model").read_bytes() == (folder / "price").read_bytes()
    houses.with_columns(area=houses["area"].scatter(7, 99.0)).write_csv("houses.csv")
    moonlet(f"{TRAIN} --target price")
    digests = {moonlet(f"inspect {m} --json").json["data"]["digest"] for m in ("model", "price")}
    assert len(digests) == 2


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.moonlet")), ids=lambda path: path.stem)
def test_inspect_opens_every_kind_of_model_of_format_1(moonlet, folder, path):
    (folder / "old").write_bytes(path.read_bytes())
    text = moonlet("inspect old").out
    assert type(load("old")).__name__ in text
    assert ("kept no record of the training data" in text) == path.stem.startswith("tabular")
