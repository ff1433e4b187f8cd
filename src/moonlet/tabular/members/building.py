"""A member's network: its layers, its start from the data, and each parameter's rate."""

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.features.encoder import Encoder
from moonlet.features.target import Quantities, Target
from moonlet.layers import (
    Blend,
    CategoryLookup,
    Dense,
    Dropout,
    FeatureScale,
    Layer,
    NumberEmbedding,
    Select,
)
from moonlet.layers.number_embedding import WIDTH
from moonlet.network import Network
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.relevance import relevance
from moonlet.tabular.members.views import view

_START_ROWS, _EDGE_ROWS = 1024, 8192
_LEAST_REACH = 0.002  # Of a ramp. A steeper one would magnify the rounding of float32.
_LEVEL_SPREAD = 0.1  # Levels start alike, so that a rare one is not just a random tag to memorise.
_LEAST_MEAN = 1e-6  # Of a target with an exp link, which may be zero throughout.
_MANY_LEVELS = 4096  # From here, moving all of them at every step would slow the fit.
# Factors on the learning rate. Weight decay takes their square, and spares the biases.
_RATES = {"bias": 0.1, "share": 0.1, "frequency": 0.1, "phase": 0.016}


def build(
    recipe: Recipe, encoder: Encoder, target: Target, sample: Examples, own: np.ndarray, seed: int
) -> Network:
    """An untrained member. Its start depends on the seed and on its `own` rows of the sample."""
    positions, embedded, levels = view(recipe.view, encoder)
    layers: list[Layer] = [] if len(positions) == encoder.width else [Select(positions)]
    if embedded and recipe.basis:
        layers.append(NumberEmbedding(embedded, recipe.basis, recipe.basis_size))
    if levels:
        layers.append(CategoryLookup(levels))
    layers += [FeatureScale(), Dropout(recipe.input_dropout)]
    for units in recipe.hidden:
        layers += [Dense(units, init="standard_normal"), Blend(recipe.activation)]
        layers.append(Dropout(recipe.dropout))
    layers.append(Dense(target.outputs, "softmax" if target.is_classifier else recipe.link))

    random = np.random.RandomState(seed)
    network = Network(encoder.width, layers, random_state=random, n_jobs=1)
    sample = sample.take(random.permutation(own)[:_EDGE_ROWS])
    X, seen = sample.X, sample._replace(X=sample.X[:, positions])
    widths = np.ones(len(positions), int)  # Of each input, once it is embedded.
    for index, layer in enumerate(network.layers[:-1]):
        if isinstance(layer, NumberEmbedding):
            widths[:embedded] = WIDTH
            layer.values("frequency")[:] *= recipe.frequency
            if layer.basis == "ramp":
                _lay_ramps(layer, seen.X)
        elif isinstance(layer, CategoryLookup):
            widths[-len(layer.levels) :] = layer.widths
            if layer.parameters:
                layer.values("table")[:] *= _LEVEL_SPREAD
        elif isinstance(layer, FeatureScale) and recipe.screening:
            scales = relevance(seen, len(positions) - len(levels), target) ** recipe.screening
            layer.assign("scale", np.repeat(scales / scales.max(), widths))
        elif isinstance(layer, Dense):
            _standardise(layer, network.output_of(index, X[:_START_ROWS]), random)
    network.stack.last.assign("weights", 0)
    if isinstance(target, Quantities):  # It starts by predicting the mean.
        mean = target.encode(target.mean)
        start = np.log(np.maximum(mean, _LEAST_MEAN)) if recipe.link == "exp" else mean
        network.stack.last.assign("bias", start)
    set_rates(network, recipe)
    return network


def set_rates(network: Network, recipe: Recipe) -> None:
    """Model files do not hold these factors, so a rebuilt member needs them again to train on."""
    rates = _RATES | {"scale": recipe.scale_rate, "mixture": recipe.mixture_rate}
    if recipe.basis == "ramp":  # They stay where they were laid.
        rates |= {"frequency": 0.0, "phase": 0.0}
    for index, name, parameter in network.stack.parameters():
        parameter.rate = rates.get(name, 1.0)
        parameter.decay = 0.0 if name == "bias" else parameter.rate**2
        parameter.is_lazy = name == "table" and parameter.height > _MANY_LEVELS
        if name == "weights":
            parameter.rate = network.layers[index].inputs ** -0.5
            network.layers[index].may_round = True


def _lay_ramps(layer: NumberEmbedding, X: np.ndarray) -> None:
    """End to end between quantiles, in which a value counts as the root of its number of rows.

    By rows alone, a column that is mostly zero would have next to no edges among its other values.
    """
    frequency, phase = layer.values("frequency"), layer.values("phase")
    frequency[:] = phase[:] = 0
    for column in range(layer.columns):
        edges, counts = np.unique(X[:, column], return_counts=True)
        if len(edges) > layer.size + 1:
            ranks = np.cumsum(np.sqrt(counts)) - np.sqrt(counts) / 2
            edges = edges[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], layer.size + 1))]
            edges = np.unique(edges)
        reach = np.maximum(np.diff(edges) / 2, _LEAST_REACH)
        frequency[column, : len(reach)] = 1 / reach
        phase[column, : len(reach)] = -(edges[1:] + edges[:-1]) / 2 / reach
    layer.values("mixture")[:] *= 0.2  # So that the column starts out nearly linear.


def _standardise(layer: Dense, sums: np.ndarray, random: np.random.RandomState) -> None:
    """Give each unit's sums a spread of 1, and centre them on a random mix of five rows."""
    spread = sums.std(axis=0)
    spread[spread < 1e-3] = layer.inputs**0.5
    layer.weights /= spread
    picks = np.take_along_axis(sums, random.randint(len(sums), size=(5, layer.units)), axis=0)
    layer.bias = -(picks * random.dirichlet(np.ones(5), layer.units).T).sum(axis=0) / spread
