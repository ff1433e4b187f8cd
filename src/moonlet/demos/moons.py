"""Two interlocking half moons, told apart by one layer of three sigmoid units."""

from collections.abc import Sequence

import numpy as np
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split

from moonlet import SGD, Dense, History, Network

HIDDEN = (3,)
INIT = "scaled_normal"
RATE = 0.05 * 700  # The recipe sums the gradient over its 700 rows; Moonlet averages it.
EPOCHS = 30_001
IMPROVED_RATE, IMPROVED_EPOCHS = 0.1, 600
HELD_OUT = "test"
PRINT_EVERY = 5000
PRINTED = {
    "mean_absolute_error": "training MAE",
    "accuracy": "training accuracy",
    "val_accuracy": "test accuracy",
}


def data() -> list[np.ndarray]:
    """X_train, X_held_out, y_train and y_held_out."""
    X, y = make_moons(1000, noise=0.05, random_state=0)
    return train_test_split(X, y, test_size=0.3, random_state=0)


def train(
    seed: int = 0, hidden: Sequence[int] = HIDDEN, epochs: int = EPOCHS
) -> tuple[Network, History]:
    """Gradient descent on half the squared error, summed over all the rows, with no biases."""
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
        metrics=["mean_absolute_error", "accuracy"],
    )
    return net, history
