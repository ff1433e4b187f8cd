"""A ring around a disc, told apart by one layer of 50 sigmoid units."""

from collections.abc import Sequence

import numpy as np
from sklearn.datasets import make_circles
from sklearn.model_selection import train_test_split

from moonlet import SGD, Dense, History, Network

HIDDEN = (50,)
INIT = "standard_normal"
RATE = 1.0
EPOCHS = 1000
IMPROVED_RATE, IMPROVED_EPOCHS = 0.2, 150
HELD_OUT = "validation"
PRINT_EVERY = 100
PRINTED = {"val_mean_squared_error": "validation MSE", "val_accuracy": "validation accuracy"}


def data() -> list[np.ndarray]:
    """X_train, X_held_out, y_train and y_held_out."""
    X, y = make_circles(400, factor=0.3, noise=0.05, random_state=2017)
    return train_test_split(X + 1, y, test_size=0.2, random_state=2017)


def train(
    seed: int = 0, hidden: Sequence[int] = HIDDEN, epochs: int = EPOCHS
) -> tuple[Network, History]:
    """Gradient descent on half the squared error, averaged over all the rows, with no biases."""
    X, X_held_out, y, y_held_out = data()
    layers = [Dense(units, "sigmoid", bias=False, init=INIT) for units in [*hidden, 1]]
    net = Network(2, layers, dtype="float64", random_state=seed)
    history = net.fit(
        X,
        y,
        loss="squared_error",
        optimizer=SGD(RATE),
        epochs=epochs,
        validation=(X_held_out, y_held_out),
        metrics=["mean_squared_error", "accuracy"],
    )
    return net, history
