import numpy as np
import pytest


@pytest.fixture
def table():
    """Inputs, a target that needs a hidden layer, and two classes made from it."""
    X = np.random.RandomState(0).standard_normal((400, 3))
    y = X[:, 0] + X[:, 1] ** 2
    return X, y, y > 1
