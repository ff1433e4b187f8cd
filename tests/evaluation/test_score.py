"""Scores against scikit-learn's metrics, and as tables."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

from moonlet.evaluation import metrics
from moonlet.evaluation.score import Scorer
from moonlet.features.target import Classes


def predictions(rows, classes, spread=2.0):
    random = np.random.default_rng(0)
    chances = softmax(spread * random.normal(size=(rows, classes)), axis=1)
    truth = (chances.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1).clip(max=classes - 1)
    return chances, truth, random.exponential(size=rows)


def scored(chances, truth, weights, shares=None, batches=7, threshold=None):
    classes = chances.shape[1]
    shares = np.full(classes, 1 / classes) if shares is None else np.array(shares)
    scorer = Scorer(Classes(["y"], np.arange(classes), shares, threshold))
    for rows in np.array_split(np.arange(len(truth)), batches):
        scorer.add(chances[rows], truth[rows], weights[rows])
    return scorer.score("these rows")


def expected(chances, truth, weights, classes):
    return {
        name: np.mean(
            [metric(truth == at, chances[:, at], sample_weight=weights) for at in classes]
        )
        for name, metric in [("auc", roc_auc_score), ("average_precision", average_precision_score)]
    }


@pytest.mark.parametrize("digits", [1, 16])
@pytest.mark.parametrize(
    ("shares", "about"), [([0.4, 0.6], [1]), ([0.1, 0.9], [0]), ([0.2] * 5, range(5))]
)
def test_ranking_is_that_of_scikit_learn(shares, about, digits):
    chances, truth, weights = predictions(2000, len(shares))
    chances = chances.round(digits)  # One digit makes ties, and probabilities of 0 and 1.
    score = scored(chances, truth, weights, shares)
    for name, value in expected(chances, truth, weights, about).items():
        assert score.figures[name] == pytest.approx(value, abs=1e-12)
    prevalence = np.mean([np.average(truth == at, weights=weights) for at in about])
    assert score.baseline["auc"] == pytest.approx(0.5)
    assert score.baseline["average_precision"] == pytest.approx(prevalence)


@pytest.mark.parametrize("spread", [0.001, 2, 10])
def test_many_rows_are_ranked_closely_in_bounded_memory(spread, monkeypatch):
    monkeypatch.setattr(metrics, "_MOST_RANKED", 3000)
    chances, truth, weights = predictions(100_000, 3, spread)
    tracemalloc.start()
    score = scored(chances, truth, weights, batches=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6  # Every row's probabilities and weights would take 7e6.
    for name, value in expected(chances, truth, weights, range(3)).items():
        assert score.figures[name] == pytest.approx(value, abs=1e-3)


def test_absent_classes_are_left_out_and_new_ones_count_among_the_rest():
    chances, truth, weights = predictions(500, 4)
    truth[truth == 3] = -2
    figures = scored(chances, truth, weights).figures
    assert figures["auc"] == pytest.approx(expected(chances, truth, weights, range(3))["auc"])
    assert "auc" not in scored(chances, truth * 0, weights).figures


def test_a_threshold_adds_precision_recall_and_f1():
    chances, truth, weights = predictions(500, 2)
    figures = scored(chances, truth, weights, threshold=0.2).figures
    *theirs, _ = precision_recall_fscore_support(
        truth, chances[:, 1] >= 0.2, average="binary", sample_weight=weights
    )
    assert [figures[name] for name in ("precision", "recall", "f1")] == pytest.approx(theirs)


def test_a_score_prints_as_a_table():
    target = Classes(["y"], np.array(["ok", "<b>"]), np.array([0.75, 0.25]))
    chances = np.array([[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.3, 0.7]])
    score = Scorer(target).add(chances, np.array([0, 0, 0, 1])).score("the test rows")
    assert str(score).splitlines() == [
        "Score on the test rows (4 rows):",
        "                               model  baseline: guess the commonest",
        "  accuracy                     75.0%                          75.0%",
        "  balanced accuracy            83.3%                          50.0%",
        "  log loss                     0.400                          0.562",
        "  AUC                          1.000                          0.500",
        "  average precision for '<b>'  1.000                          0.250",
    ]
    html = score._repr_html_()
    assert "<tr><th>AUC</th><td>1.000</td><td>0.500</td></tr>" in html
    assert "<b>" not in html
