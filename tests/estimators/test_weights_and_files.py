"""Editing `coefs_`, and model files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MLPClassifier, MLPRegressor, ModelFileError, MoonletError, Quantile, modelfile

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def model(table):
    return MLPRegressor(hidden_layer_sizes=(3, 3), max_iter=2, random_state=0).fit(*table[:2])


def by_hand(coefs, intercepts, X):
    for weights, bias in zip(coefs, intercepts, strict=True):
        sums = X @ weights + bias
        X = np.maximum(sums, 0)
    return sums[:, 0]


def edit_in_place(model):
    model.coefs_[0][1] *= -3


def replace_an_item(model):
    model.intercepts_[1] = np.array([1, 2, 3])


def swap_two_layers(model):
    model.coefs_ = [model.coefs_[1], model.coefs_[0], model.coefs_[2]]


def prune_a_unit(model):
    model.coefs_[1:] = model.coefs_[1][:, :2], model.coefs_[2][:2]
    model.intercepts_[1] = model.intercepts_[1][:2]


@pytest.mark.parametrize("edit", [edit_in_place, replace_an_item, swap_two_layers, prune_a_unit])
@pytest.mark.parametrize("use", ["predict", "network", "pickle", "save"])
def test_an_edit_reaches_every_use(edit, use, model, table, tmp_path):
    X, before = table[0], model.predict(table[0])
    edit(model)
    wanted = by_hand(model.coefs_, model.intercepts_, X)
    assert not np.allclose(wanted, before)
    if use == "save":
        model.save(tmp_path / "m")
        model = moonlet.load(tmp_path / "m")
    model = pickle.loads(pickle.dumps(model)) if use == "pickle" else model
    assert_allclose((model.network_ if use == "network" else model).predict(X).ravel(), wanted)


def test_a_list_of_weights_stays_live(model, table):
    coefs = model.coefs_
    for layer in range(3):
        coefs[layer] = np.full_like(coefs[layer], 0.5)
        model.predict(table[0])
    assert all((layer.weights == 0.5).all() for layer in model.network_.layers)


@pytest.mark.parametrize("whole_list", [False, True])
def test_weights_that_are_set_aside_can_be_put_back(whole_list, model, table):
    X, before = table[0], model.predict(table[0])
    kept = model.coefs_ if whole_list else list(model.coefs_)
    for factor in 0, 2:
        if whole_list:
            model.coefs_ = [factor * weights for weights in kept]
        else:
            model.coefs_[0] = factor * kept[0]
        assert_allclose(model.predict(X), by_hand(model.coefs_, model.intercepts_, X))
    model.coefs_ = kept
    assert_array_equal(model.predict(X), before)


def test_an_array_of_the_users_stays_live_until_training_goes_on(model, table):
    X, y, _ = table
    twin = pickle.loads(pickle.dumps(model))
    model.coefs_[0] = mine = np.zeros((3, 3))
    model.predict(X)
    mine[:] = twin.coefs_[0]
    assert_array_equal(model.predict(X), twin.predict(X))
    assert_array_equal(model.partial_fit(X, y).coefs_[0], twin.partial_fit(X, y).coefs_[0])


def test_another_output_activation_is_refused_and_not_ignored(model, table):
    model.out_activation_ = "logistic"
    with pytest.raises(MoonletError, match="must stay 'identity'"):
        model.predict(table[0])


def test_renamed_classes_can_be_saved_and_trained_on(table, tmp_path):
    X, _, y = table
    model, twin = (MLPClassifier(3, max_iter=2, random_state=0).fit(X, y) for _ in range(2))
    model.classes_ = names = np.array(["low", "high"])
    model.save(tmp_path / "m")
    model = moonlet.load(tmp_path / "m").partial_fit(X, names[y.astype(int)])
    assert_array_equal(model.predict(X), names[twin.partial_fit(X, y).predict(X).astype(int)])


def test_borrowed_weights_leave_their_owner_alone(model, table):
    X, y, _ = table
    before, borrower = model.predict(X), MLPRegressor(hidden_layer_sizes=(3, 3))
    borrower.coefs_, borrower.intercepts_ = model.coefs_, model.intercepts_
    borrower.out_activation_ = "identity"
    assert_array_equal(borrower.predict(X), before)
    assert borrower.partial_fit(X, y).loss_ < model.loss_
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("weights", [np.zeros((2, 3)), np.zeros(9), np.full((3, 3), np.nan), "w"])
def test_weights_that_make_no_network_are_refused(weights, model, table):
    model.coefs_[1] = weights
    with pytest.raises(MoonletError, match="coefs_"):
        model.predict(table[0])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["é", "no", "yes"]),
        np.array(["a", "b"], object),
        np.array([-1, 2**40]),
        np.array([1, 2, 3], np.float32),
        np.array([False, True]),
        np.array(["2020-01-01", "2021-05-05"], "datetime64[D]"),
    ],
)
def test_a_classifier_comes_back_whole(labels, table, tmp_path):
    X = pd.DataFrame(table[0], columns=["a", "b", "c"])
    y = labels[table[0][:, : len(labels)].argmax(axis=1)]
    weights = None if labels.dtype.kind == "M" else {labels[0]: 2}
    model = MLPClassifier((5,), max_iter=3, class_weight=weights, n_iter_no_change=np.inf)
    model.fit(X, y, X_val=X, y_val=y).save(tmp_path / "m")
    loaded = moonlet.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    for name, value in vars(model).items():
        if name.endswith("_"):
            np.testing.assert_equal(getattr(loaded, name), value, name)


def test_code_is_left_out_and_a_loss_is_kept(table, tmp_path):
    model = MLPRegressor(Quantile(0.9), max_iter=1, dtype=np.float32, callbacks=[lambda _: None])
    model.set_params(random_state=np.random.default_rng(0)).fit(*table[:2]).save(tmp_path / "m")
    loaded = moonlet.load(tmp_path / "m")
    assert (loaded.loss, loaded.dtype, loaded.callbacks) == (Quantile(0.9), "float32", None)


def test_without_training_state_the_file_does_not_grow(table, tmp_path):
    X, y, _ = table
    sizes = []
    for epochs in 1, 150:
        model = MLPRegressor(max_iter=epochs, random_state=0).fit(X, y)
        model.save(tmp_path / "m", training_state=False)
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[1] < sizes[0] + 32 < 6500
    loaded = moonlet.load(tmp_path / "m")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.partial_fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "spoil",
    [
        lambda d, a: d["classes"].update(values=[0, 1, 2]),
        lambda d, a: d["classes"].update(dtype="int64", values=[1, 1]),
        lambda d, a: d["classes"].update(dtype="U999999"),
        lambda d, a: d.update(feature_names=["a"]),
        lambda d, a: d["parameters"].update(colour="red"),
        lambda d, a: d["network"]["layers"][-1].update(activation="tanh"),
        lambda d, a: d["course"].update(bad_epochs=-1),
        lambda d, a: a["order"].fill(0),
        lambda d, a: a["random"].fill(9999),
        lambda d, a: a.update(unfinished=np.zeros(3)),
        lambda d, a: a.pop("network.0.bias"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(spoil, table, tmp_path):
    MLPClassifier(max_iter=1).fit(table[0], table[2]).save(tmp_path / "m")
    kind, description, arrays, _ = modelfile.read(tmp_path / "m")
    spoil(description, arrays)
    modelfile.write(tmp_path / "m", kind, description, arrays)
    with pytest.raises(ModelFileError):
        moonlet.load(tmp_path / "m")
