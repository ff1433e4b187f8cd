"""Thresholds and class weights, explanations, drift, and what a model says about itself."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from moonlet import load

pytestmark = pytest.mark.usefixtures("folder")
TRAIN = "train houses.csv --preset fast --out model"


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
