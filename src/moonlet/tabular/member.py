"""A member's network: its layers, its start from the data, and each parameter's rate."""

import numpy as np

from moonlet.layers import (
    Blend,
    CategoryLookup,
    Dense,
    Dropout,
    FeatureScale,
    Layer,
    NumberEmbedding,
)
from moonlet.network import Network
from moonlet.tables.encoding import Encoder
from moonlet.tabular.examples import Examples
from moonlet.tabular.recipe import Recipe
from moonlet.tabular.targets import Target

_START_ROWS = 1024
# Factors on the learning rate. Weight decay takes their square, and spares the biases.
_RATES = {"scale": 6.0, "bias": 0.1, "share": 0.1, "frequency": 0.1, "phase": 0.016, "mixture": 0.1}


def build(recipe: Recipe, encoder: Encoder, target: Target, sample: Examples, seed: int) -> Network:
    """An untrained member. Its start depends on the seed and on a `sample` of its training rows."""
    layers: list[Layer] = []
    if embedded := int((~encoder.numbers.is_plain).sum()):
        layers.append(NumberEmbedding(embedded, recipe.basis, recipe.basis_size))
    if encoder.categories:
        layers.append(CategoryLookup([category.size for category in encoder.categories]))
    layers.append(FeatureScale())
    for units in recipe.hidden:
        layers += [Dense(units, init="standard_normal"), Blend(recipe.activation)]
        layers.append(Dropout(recipe.dropout))
    last = "softmax" if target.is_classifier else "identity"
    layers.append(Dense(target.outputs, last, init="standard_normal"))

    random = np.random.RandomState(seed)
    network = Network(encoder.width, layers, random_state=random, n_jobs=1)
    X = sample.X[random.permutation(len(sample.X))[:_START_ROWS]]
    for index, layer in enumerate(network.layers):
        if isinstance(layer, NumberEmbedding):
            layer.values("frequency")[:] *= recipe.frequency
        elif isinstance(layer, Dense):
            is_last = layer is network.layers[-1]
            _standardise(
                layer, network.logits(X) if is_last else network.output_of(index, X), random
            )
    set_rates(network)
    return network


def set_rates(network: Network) -> None:
    """Model files do not hold these factors, so a rebuilt member needs them again to train on."""
    for index, name, parameter in network.stack.parameters():
        parameter.rate = _RATES.get(name, 1.0)
        parameter.decay = 0.0 if name == "bias" else parameter.rate**2
        if name == "weights":
            parameter.rate = network.layers[index].inputs ** -0.5


def _standardise(layer: Dense, sums: np.ndarray, random: np.random.RandomState) -> None:
    """Give each unit's sums a spread of 1, and put its bend among five of the rows."""
    spread = sums.std(axis=0)
    spread[spread < 1e-3] = layer.inputs**0.5
    layer.weights /= spread
    picks = np.take_along_axis(sums, random.randint(len(sums), size=(5, layer.units)), axis=0)
    layer.bias = -(picks * random.dirichlet(np.ones(5), layer.units).T).sum(axis=0) / spread
