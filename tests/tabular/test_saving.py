"""Table models in files."""

import pickle
import pickletools
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import moonlet
from moonlet import ModelFileError, modelfile
from moonlet.loading import load_bare


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_a_saved_or_pickled_model_predicts_the_same(kind, request, houses, tmp_path):
    model, frame = request.getfixturevalue(kind), houses(50, seed=1)[0]
    model.save(tmp_path / "model")
    method = "predict_proba" if kind == "classifier" else "predict_interval"
    for copy in moonlet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert copy.validation_score_ == model.validation_score_
        assert_array_equal(copy.predict(frame), model.predict(frame), strict=True)
        assert_array_equal(getattr(copy, method)(frame), getattr(model, method)(frame))


@pytest.mark.parametrize(
    "labels", [[False, True], [3, 7], [1.0, 2.0], np.array(["a", "b"], object)]
)
def test_labels_keep_their_type(labels, tmp_path):
    model = moonlet.TabularClassifier("fast").fit(np.arange(8)[:, None], np.repeat(labels, 4))
    model.save(tmp_path / "model")
    assert_array_equal(moonlet.load(tmp_path / "model").classes_, np.array(labels), strict=True)


def test_predicting_needs_no_scikit_learn(tmp_path):
    moonlet.TabularRegressor("fast").fit(np.eye(40, 1), np.arange(40)).save(tmp_path / "model")
    script = (
        "import sys; from moonlet.loading import load_bare\n"
        "load_bare(sys.argv[1]).predict([[1]]).interval()\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


def places(value, path=()):
    """The path of every entry in nested JSON, but only the first of a list."""
    entries = value.items() if isinstance(value, dict) else ()
    for key, inner in enumerate(value[:1]) if isinstance(value, list) else entries:
        yield (*path, key)
        yield from places(inner, (*path, key))


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_an_altered_file_is_refused_or_works(kind, request, houses, tmp_path):
    model, frame = request.getfixturevalue(kind).model_, houses(5)[0]
    model = replace(
        model, ensemble=replace(model.ensemble, networks=model.ensemble.networks[:1], weights=[1])
    )
    description, arrays = model.describe()
    altered = [(description, arrays | {n: a[1:]}) for n, a in arrays.items() if "members" not in n]
    altered.append((description, arrays | {"encoder.source": arrays["encoder.source"] + 99}))
    for *path, last in places(description):
        for value in None, -5:
            inner = copy = deepcopy(description)
            for key in path:
                inner = inner[key]
            inner[last] = value
            altered.append((copy, arrays))
    refused = 0
    for contents in altered:
        modelfile.write(tmp_path / "model", model.kind, *contents)
        try:
            loaded = load_bare(tmp_path / "model")
        except ModelFileError:
            refused += 1
        else:
            assert np.isfinite(loaded.predict(frame).outputs).all()
    assert refused > len(altered) / 2


def test_every_setting_survives_a_file_and_a_clone(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 4)).round(1)
    X = dict(zip("abcd", x.T, strict=True))
    common = {"categorical": ["a"], "ignore": [1], "use": ["c"], "time_column": "d"}
    for model, y in [
        (moonlet.TabularRegressor("fast", bounds=(None, 9), time_limit=50, **common), x[:, 2]),
        (moonlet.TabularClassifier("fast", class_weight={0: 1, 1: 3}, **common), x[:, 2] > 0),
    ]:
        model.fit(X, y).save(tmp_path / "model")
        assert clone(moonlet.load(tmp_path / "model")).get_params() == model.get_params()


def test_a_pickle_names_no_file_of_the_table_layer(classifier):
    named = {a for _, a, _ in pickletools.genops(pickle.dumps(classifier)) if isinstance(a, str)}
    assert {name for name in named if name.startswith("moonlet")} == {"moonlet.pickling"}
    copy = pickle.loads(pickle.dumps(classifier))
    assert_array_equal(copy.curves_[0].val_loss, classifier.curves_[0].val_loss)
