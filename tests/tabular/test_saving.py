"""Table models in files."""

import pickle
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import moonlet
from moonlet import ModelFileError, modelfile
from moonlet.loading import load_table_model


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
    moonlet.TabularRegressor("fast").fit([[0], [1], [2]], [0, 1, 2]).save(tmp_path / "model")
    script = (
        "import sys; from moonlet.loading import load_table_model\n"
        "load_table_model(sys.argv[1]).predict([[1]]).interval()\n"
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
            loaded = load_table_model(tmp_path / "model")
        except ModelFileError:
            refused += 1
        else:
            assert np.isfinite(loaded.predict(frame).outputs).all()
    assert refused > len(altered) / 2


def test_another_kind_of_model_is_named(tmp_path):
    moonlet.Network(1, [moonlet.Dense(1)]).save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="holds a Network"):
        load_table_model(tmp_path / "model")
