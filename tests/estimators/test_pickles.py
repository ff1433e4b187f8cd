"""Pickles name nothing that may move, and keep all that the object held."""

import copy
import io
import pickle
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from moonlet import (
    Dense,
    EarlyStopping,
    Huber,
    MLPClassifier,
    MLPRegressor,
    ModelFileError,
    Network,
)

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).normal(size=(40, 2))


class Subclass(MLPClassifier):
    pass


def names_in(model):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    return {name for name in names if name.startswith("moonlet")}


def test_a_pickle_names_no_internal_module():
    regressor = MLPRegressor(Huber(0.5), 3, max_iter=2, callbacks=[EarlyStopping(monitor="loss")])
    fitted = MLPClassifier(3, max_iter=2).fit(X, X[:, 0] > 0), regressor.fit(X, X[:, 0])
    for model in Network(2, [Dense(1)]), MLPClassifier(), *fitted:
        assert names_in(model) == {"moonlet.pickling.blank"}
    assert pickle.loads(pickle.dumps(regressor)).loss == Huber(0.5)


@pytest.mark.parametrize("duplicate", [lambda m: pickle.loads(pickle.dumps(m)), copy.deepcopy])
def test_a_pickle_keeps_what_a_file_cannot(duplicate):
    assert duplicate(MLPClassifier("nonsense", alpha=Decimal(1))).get_params()["alpha"] == 1
    random = np.random.RandomState(np.random.PCG64(0))
    model = Subclass(3, max_iter=2, warm_start=True, random_state=random, n_jobs=1)
    model.fit(X, X[:, 0] > 0).note = "mine"
    twin = duplicate(model)
    assert (type(twin), twin.note, twin.network_.n_jobs) == (Subclass, "mine", 1)
    assert twin.fit(X, X[:, 0] > 0).loss_curve_ == model.fit(X, X[:, 0] > 0).loss_curve_
    assert_array_equal(twin.random_state.rand(3), random.rand(3))


@pytest.mark.parametrize("model", [Network(2, [Dense(1)]), MLPRegressor()])
def test_a_pickle_from_a_later_release_is_refused(model, monkeypatch):
    content = pickle.dumps(model)
    monkeypatch.setattr("moonlet.pickling.FORMAT_VERSION", 0)
    with pytest.raises(ModelFileError, match="another release"):
        pickle.loads(content)
