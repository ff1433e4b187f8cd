"""scikit-learn's own tests of its MLP, as installed, and its checks for any estimator."""

import inspect
import itertools

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.neural_network.tests import test_mlp as theirs
from sklearn.utils.estimator_checks import parametrize_with_checks

import moonlet

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NOT_FOR_US = {
    # These read private attributes:
    "test_fit",
    "test_gradient",
    "test_learning_rate_warmstart",
    "test_adaptive_learning_rate",
    "test_n_iter_no_change",
    "test_n_iter_no_change_inf",
    # This wants a diverged fit to raise nothing:
    "test_mlp_diverging_loss",
}
OURS = {
    neural_network.MLPClassifier: moonlet.MLPClassifier,
    neural_network.MLPRegressor: moonlet.MLPRegressor,
}


def cases_of(test):
    """Every combination of a test's parameters, with our classes in place of theirs."""
    axes = []
    for mark in getattr(test, "pytestmark", []):
        if mark.name == "parametrize":
            names, values = [name.strip() for name in mark.args[0].split(",")], mark.args[1]
            axes.append([zip(names, [v] if len(names) == 1 else v, strict=True) for v in values])
            axes[-1] = [list(pairs) for pairs in axes[-1]]
    for combination in itertools.product(*axes):
        pairs = itertools.chain(*combination)
        yield {name: OURS.get(v, v) if isinstance(v, type) else v for name, v in pairs}


CASES = [
    pytest.param(test, arguments, id=f"{name}-{number}")
    for name, test in vars(theirs).items()
    if name.startswith("test_") and name not in NOT_FOR_US
    for number, arguments in enumerate(cases_of(test))
]


@pytest.mark.parametrize(("test", "arguments"), CASES)
def test_their_test_passes_with_our_classes(test, arguments, monkeypatch, request):
    for their_class, our_class in OURS.items():
        monkeypatch.setattr(theirs, their_class.__name__, our_class)
    np.random.seed(0)  # noqa: NPY002  # Some of them seed nothing.
    fixtures = {
        name: 42 if name == "global_random_seed" else request.getfixturevalue(name)
        for name in inspect.signature(test).parameters
        if name not in arguments
    }
    test(**arguments, **fixtures)


def test_their_tests_were_found():
    assert len({case.values[0] for case in CASES}) >= 36


@parametrize_with_checks([moonlet.MLPClassifier(), moonlet.MLPRegressor()])
def test_estimator_check(estimator, check):
    check(estimator)
