"""A classic recipe with three changes: biases, cross-entropy and Adam."""

from collections.abc import Sequence
from types import ModuleType

from moonlet import Adam, Dense, History, Network


def train(recipe: ModuleType, seed: int, hidden: Sequence[int]) -> tuple[Network, History]:
    """The data, layers and starting weights are those of `recipe`: `circles` or `moons`."""
    X, X_held_out, y, y_held_out = recipe.data()
    layers = [Dense(units, "sigmoid", bias=True, init=recipe.INIT) for units in [*hidden, 1]]
    net = Network(2, layers, dtype="float64", random_state=seed)
    history = net.fit(
        X,
        y,
        loss="binary_cross_entropy",
        optimizer=Adam(recipe.IMPROVED_RATE),
        epochs=recipe.IMPROVED_EPOCHS,
        validation=(X_held_out, y_held_out),
        metrics=["accuracy"],
    )
    return net, history
