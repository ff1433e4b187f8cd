"""Each plot draws the right numbers, for models of each level."""

import io
import re
from datetime import date, timedelta
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.compose import make_column_transformer
from sklearn.metrics import average_precision_score, confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import moonlet
from moonlet import Dense, History, MoonletError, Network, plot

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:.* alone all but gives the target away",
)
X = np.random.default_rng(0).normal(size=(400, 2))
SIDE = (X[:, 0] + np.random.default_rng(1).normal(0, 0.7, 400) > 0).astype(int)
THIRD = np.digitize(X[:, 0], [-0.5, 0.5])
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


def new_axes():
    return Figure(layout="constrained").subplots()


def linear(weights, activation="identity"):
    net = Network(len(weights), [Dense(len(weights[0]), activation)], dtype="float64")
    net.layers[0].weights = weights
    return net


def drawn_text(ax):
    """The text as it is finally drawn. What was typeset as mathematics comes out in pieces."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.BytesIO(), format="svg")
    texts = ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")
    return [(text.text or "").strip() for text in texts]


def fitted(level, y):
    """A model of that level, and the rows in the form that it was fitted on."""
    is_regression = y.dtype.kind == "f"
    if level == "Network":
        weights = [[2], [0]] if is_regression or y.max() == 1 else [[-2, 0, 2], [0, 0, 0]]
        last = "identity" if is_regression else "sigmoid" if y.max() == 1 else "softmax"
        return linear(weights, last), X
    name, library = level.split()
    frame = FRAMES[library]({"x0": X[:, 0], "x1": X[:, 1]})
    kind = getattr(moonlet, name + ("Regressor" if is_regression else "Classifier"))
    options = {"preset": "fast"} if name == "Tabular" else {"max_iter": 60}
    return kind(random_state=0, **options).fit(frame, y), frame


@pytest.mark.parametrize("level", ["Network", "MLP pandas", "MLP arrow", "Tabular polars"])
@pytest.mark.parametrize("y", [SIDE, THIRD, 2 * X[:, 0]], ids=["binary", "three", "regression"])
def test_every_plot_at_every_level(level, y):
    (model, rows), settings = fitted(level, y), dict(matplotlib.rcParams)
    scores = [plot.confusion_matrix, plot.calibration] + [plot.precision_recall] * (y is SIDE)
    for draw in [
        plot.decision_boundary,
        *([plot.predicted_vs_actual] if y.dtype == float else scores),
    ]:
        assert draw(model, rows, y, ax=(ax := new_axes())) is ax
        assert drawn_text(ax)
    ranked = plot.importance(model, rows, y, ax=new_axes()).get_yticklabels()
    assert [label.get_text() for label in ranked] == ["x0", "x1"]
    rising = plot.effect(model, rows, 0, ax=new_axes()).lines[-1].get_ydata()
    assert rising[-1] > rising[0] + 0.3
    if level != "Network":
        loss = plot.learning_curves(model, ax=new_axes()).lines[0].get_ydata()
        assert loss[-1] < loss[0]
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_search_over_a_pipeline_that_encodes_text(library):
    towns = np.array(["Oslo", "Rome", "Bern"])[THIRD].tolist()
    rows, y = FRAMES[library]({"x": X[:, 1], "town": towns}), 5.0 * THIRD
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    pipeline = make_pipeline(encode, moonlet.MLPRegressor(solver="lbfgs", random_state=0))
    search = GridSearchCV(pipeline, {}, cv=2).fit(rows, y)
    ranked = plot.importance(search, rows, y, ax=new_axes()).get_yticklabels()
    assert [label.get_text() for label in ranked] == ["town", "x"]
    ax = plot.effect(search, rows, "town", ax=new_axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Bern", "Rome", "Oslo"]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), [10, 5, 0], atol=0.05)
    drawn = plot.learning_curves(search, ax=new_axes()).lines[0].get_ydata()
    assert drawn.tolist() == search.best_estimator_[-1].loss_curve_


def test_the_boundary_lies_where_the_model_is_undecided():
    ax = plot.decision_boundary(linear([[1], [-2]], "sigmoid"), X, SIDE, ax=new_axes())
    line = ax.collections[0].get_paths()[0].vertices
    assert len(line) > 100
    np.testing.assert_allclose(line[:, 0], 2 * line[:, 1], atol=1e-3)
    tints = ax.images[0].get_array()
    assert tints[0, -1, :3].tolist() == ax.collections[-1].get_facecolor()[0, :3].tolist()


def test_further_columns_are_held_at_their_median():
    rows = np.c_[X[:, 0], np.r_[np.full(399, 0.5), 1000], X[:, 1]]
    net = linear([[1], [-2], [0]], "sigmoid")
    ax = plot.decision_boundary(net, rows, columns=[0, 2], ax=new_axes())
    np.testing.assert_allclose(ax.collections[0].get_paths()[0].vertices[:, 0], 1, atol=1e-3)


def test_classes_differ_in_marker_and_hold_their_own_rows():
    dots = plot.data_by_class(X, THIRD, ax=new_axes()).collections
    assert len({group.get_paths()[0].vertices.tobytes() for group in dots}) == 3
    for index, group in enumerate(dots):
        assert sorted(group.get_offsets()[:, 0]) == sorted(X[index == THIRD, 0])


@pytest.mark.parametrize("y", [THIRD, np.eye(3)[THIRD]], ids=["numbers", "one-hot"])
def test_confusion_counts(y):
    net = linear([[-2, 0, 2], [0, 1, 0]], "softmax")
    ax = plot.confusion_matrix(net, sparse.csr_array(X), y, ax=new_axes())
    expected = confusion_matrix(THIRD, net.predict(X).argmax(axis=1))
    assert [int(text.get_text()) for text in ax.texts] == expected.ravel().tolist()


def test_the_rarest_of_many_classes_are_pooled():
    y = np.r_[0:50, 21:50]
    ax = plot.confusion_matrix(linear(np.eye(50), "softmax"), np.eye(50)[y], y, ax=new_axes())
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == [*map(str, range(21, 50)), "(all others)"]
    np.testing.assert_array_equal(ax.images[0].get_array(), np.eye(30))


def test_calibration_points_and_intervals():
    net = linear([[2], [0]], "sigmoid")
    bars, dots = plot.calibration(net, X, SIDE.astype(bool), ax=new_axes()).collections
    chances = net.predict(X)[:, 0]
    shares, stated = calibration_curve(SIDE, chances, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(dots.get_offsets(), np.c_[stated, shares])
    lowest = SIDE[chances < 0.1]
    interval = binomtest(lowest.sum(), len(lowest)).proportion_ci(method="wilson")
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], interval, atol=1e-4)


def test_one_output_of_several():
    net, y = linear([[1, 0], [0, 3]]), pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    ax = plot.predicted_vs_actual(net, X, y, output=1, ax=new_axes())
    predicted, actual = ax.collections[0].get_offsets().T
    np.testing.assert_allclose(predicted, 3 * actual)
    assert ax.get_ylabel() == "Actual b"
    labels = X > 0
    piped = make_pipeline(StandardScaler(), moonlet.MLPClassifier(random_state=0)).fit(X, labels)
    for model in linear(np.eye(2), "sigmoid"), piped[-1], piped:
        ax = plot.confusion_matrix(model, X, labels, output=1, ax=new_axes())
        assert np.trace(ax.images[0].get_array()) > 1.9


def test_a_long_oscillating_curve_becomes_a_mean_and_a_band():
    history = History(["loss"])
    history.extend(np.tile([1.0, 3.0], 5000)[None])
    ax = plot.learning_curves(history, ax=new_axes())
    assert set(ax.lines[0].get_ydata()) == {2}
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {1, 3}


def test_users_text_stays_text():
    names, classes = ["$x$ in $", r"\$\frac{$"], ["_hidden", "$a_b$", "<b>\x00"]
    frame = dict(zip(names, X.T, strict=True))
    text = drawn_text(plot.data_by_class(frame, np.array(classes, object)[THIRD], ax=new_axes()))
    assert {*names, "_hidden", "$a_b$", "<b>"} <= set(text)


def test_dates_are_shown_as_dates():
    days = [date(2020, 1, 1) + timedelta(4 * row) for row in range(400)]
    assert "2022" in drawn_text(
        plot.data_by_class({"day": days, "x": X[:, 0]}, SIDE, ax=new_axes())
    )


def test_a_rare_first_class_is_the_one_that_is_shown():
    net, y = linear([[1], [0]], "sigmoid"), (X[:, 0] + X[:, 1] > -2).astype(int)
    net.layers[0].biases = [3]
    ax = plot.precision_recall(net, X, y, ax=new_axes())
    recall, precision = ax.lines[0].get_data()
    expected = average_precision_score(y == 0, -net.predict(X)[:, 0])
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(expected)
    assert plot.calibration(net, X, y, ax=new_axes()).get_ylabel() == "Share that were 0"
    table_model = moonlet.TabularClassifier("fast", random_state=0).fit(X, y)
    assert plot.effect(table_model, X, 0, ax=new_axes()).get_ylabel() == "Probability of 0"


def test_a_column_that_works_by_being_empty():
    rows = {"paid": np.where(X[:, 0] > 0.5, np.nan, X[:, 1]), "other": X[::-1, 1]}
    y = 10.0 * (X[:, 0] > 0.5) + X[::-1, 1]
    model = moonlet.TabularRegressor("fast", random_state=0).fit(rows, y)
    ax = plot.effect(model, rows, "paid", ax=new_axes())
    (when_missing,) = ax.child_axes[0].lines[0].get_ydata()
    assert when_missing - ax.lines[0].get_ydata().mean() == pytest.approx(10, abs=0.5)
    assert "(missing)" in drawn_text(ax) and ax.get_ylim()[1] > when_missing


@pytest.mark.parametrize("shift", [0, 1e8, 1e9], ids=["positive", "some negative", "many negative"])
def test_heavy_tails_spread_over_the_plot_and_billions_are_words(shift):
    rows, net = 2e9 * np.exp(2 * X) - shift, linear([[1], [0]])
    for ax in (
        plot.predicted_vs_actual(net, rows, rows[:, 0], ax=new_axes()),
        plot.data_by_class(rows, SIDE, ax=new_axes()),
        plot.decision_boundary(linear([[1e-9], [-1e-9]], "sigmoid"), rows, ax=new_axes()),
        plot.effect(net, rows, 0, ax=new_axes()),
    ):
        texts = drawn_text(ax)
        assert any(text.endswith(" billion") for text in texts)
        assert not any(re.search(r"\de", text) for text in texts)
        across = (ax.transData - ax.transAxes).transform(rows)[:, 0]
        assert np.ptp(np.quantile(across, [0.1, 0.9])) > 0.3


def test_a_heavy_tailed_surface_takes_many_colours():
    rows = np.exp(2 * X)
    ax = plot.decision_boundary(linear([[1], [0]]), rows, rows[:, 0], ax=new_axes())
    assert "x0 (log scale)" in drawn_text(ax)
    _, counts = np.unique(ax.collections[-1].get_facecolor(), axis=0, return_counts=True)
    assert counts.max() < 0.3 * len(rows)


def test_a_boundary_on_log_axes_is_tinted_on_the_right_sides():
    rows = np.exp(2 * X)
    ax = plot.decision_boundary(linear([[9], [-9]], "sigmoid"), rows, ax=new_axes())
    tints, to_data = ax.images[0].get_array(), ax.transAxes - ax.transData
    for across, up in np.random.default_rng(0).random((20, 2)):
        x0, x1 = to_data.transform((across, up))
        tint = tints[int(up * len(tints)), int(across * len(tints)), :3]
        assert abs(np.log(abs(x0 / x1))) < 0.3 or (tint[0] > 0.5) == (x0 > x1)


@pytest.mark.parametrize(
    ("names", "parts"),
    [
        ([f"中国工商银行股份有限公司{c}朝阳区建国门外大街分行" for c in "京沪穗"], "京沪穗"),
        (
            [f"Survey of the year {y}, the answer to its question" for y in (2019, 2020)],
            ["2019", "2020"],
        ),
        ([f"{'a' * 30}{i}{'b' * 30}{j}{'c' * 30}" for i in "12" for j in "12"], "1122"),
    ],
)
def test_long_names_that_differ_in_the_middle_get_labels_that_differ(names, parts):
    rows = pd.DataFrame(np.eye(len(names)), columns=names)
    net, y = linear(np.eye(len(names)), "softmax"), np.arange(len(names))
    legend = plot.data_by_class(rows, names[::-1], ax=new_axes()).get_legend().get_texts()
    for texts in legend, plot.importance(net, rows, y, ax=new_axes()).get_yticklabels():
        labels = {text.get_text() for text in texts}
        assert len(labels) == len(names) and max(map(len, labels)) <= 28
        assert all(any(part in label for label in labels) for part in parts)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda net: plot.confusion_matrix(net, X, SIDE), "needs a classifier"),
        (lambda net: plot.predicted_vs_actual(net, X, SIDE[:5]), "400 rows"),
        (lambda net: plot.predicted_vs_actual(net, X, SIDE * np.nan), "missing"),
        (lambda net: plot.effect(net, X, 2), "no column 2"),
        (lambda net: plot.effect(net, sparse.csr_array(X), 0), "dense"),
        (lambda net: plot.effect(linear(np.eye(2)), X, 0), "output="),
        (lambda net: plot.decision_boundary(net, X, columns=[0, 0]), "two columns"),
        (lambda net: plot.calibration(linear(np.eye(2), "softmax"), X, THIRD), "class '2'"),
        (
            lambda net: plot.precision_recall(linear(np.eye(3)[:2], "softmax"), X, THIRD),
            "two classes",
        ),
        (lambda net: plot.effect(net, X, 0, cycle="week"), "no cycle 'week'"),
        (lambda net: plot.learning_curves(net), "History"),
        (lambda net: plot.learning_curves({"loss": [1]}, "accuracy"), "no 'accuracy'"),
        (lambda net: plot.data_by_class(X, X[:, 0]), "400 classes"),
        (lambda net: plot.importance(X, X, SIDE), "must be a model"),
        (lambda net: plot.importance(net, X, "price"), "target of each row"),
        (lambda net: plot.importance(net, X, X), "2 columns, but the model has 1 output"),
        (lambda net: plot.importance(net, X, ["a"] * 400), "y must hold numbers"),
        (lambda net: plot.importance(net, X[:0], SIDE[:0]), "no rows"),
        (lambda net: plot.effect(net, X, 0, ax=Figure().subplots(2)), "one Matplotlib Axes"),
        (lambda net: plot.effect(linear(np.eye(2), "softmax"), X, 0, output=1), "several targets"),
    ],
)
def test_mistakes_are_named(draw, cause):
    with pytest.raises(MoonletError, match=cause):
        draw(linear([[1], [1]]))
