"""`coefs_`, `intercepts_` and `network_`: two ways to reach the same weights.

The lists hold views of the network's weights, so an edit in place needs no attention. Once the user
puts another array in place of a view, the lists are copied into the network before each use, until
training goes on and they get views again.
"""

import math
import zlib
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from operator import is_
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from moonlet.errors import MoonletError
from moonlet.estimators.mlp.hyperparameters import Hyperparameters, sklearn_spelling
from moonlet.layers import Dense, Layer
from moonlet.network import Network
from moonlet.network.arrays import as_numbers, convert
from moonlet.network.storage import positions_of


class Weights(Hyperparameters):
    """The part of an estimator that keeps its network."""

    coefs_: list[np.ndarray]
    intercepts_: list[np.ndarray]
    out_activation_: str
    _network: Network
    _views: Sequence[np.ndarray] = ()
    _lists: Sequence[list[np.ndarray]] = ()
    """Those made here, which the user may still hold. Others may be another model's."""
    _shows_views = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    @property
    def network_(self) -> Network:
        """The fitted `Network`, in step with `coefs_` and `intercepts_`."""
        try:
            arrays = [*self.coefs_, *self.intercepts_]
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet: call fit first.") from None
        if len(arrays) != len(self._views) or not all(map(is_, arrays, self._views)):
            self._take_weights()
        if self.out_activation_ != self._last_activation:
            raise MoonletError(
                f"out_activation_ must stay {self._last_activation!r}, as it follows from the "
                "target and the loss. network_.logits(X) gives the outputs before it"
            )
        self._network.n_jobs = self.n_jobs
        return self._network

    def _adopt(self, network: Network) -> None:
        """Hold this network, and show its weights in new lists."""
        self._hold(network)
        self._lists, self.out_activation_ = (), self._last_activation
        self._show_views()

    def _show_views(self) -> None:
        depth = self.n_layers_ - 1
        for name, views in ("coefs_", self._views[:depth]), ("intercepts_", self._views[depth:]):
            kept = [own for own in self._lists if own is getattr(self, name)]
            shown = kept[0] if kept else []
            shown[:] = views
            setattr(self, name, shown)
        self._lists, self._shows_views = (self.coefs_, self.intercepts_), True

    def _hold(self, network: Network) -> None:
        layers: list[Any] = [layer for layer in network.layers if isinstance(layer, Dense)]
        self._network, self._shows_views = network, False
        self._views = [layer.weights for layer in layers] + [layer.bias for layer in layers]
        self.n_features_in_, self.n_outputs_ = network.inputs, network.outputs
        self.n_layers_ = len(layers) + 1
        self._last_activation = sklearn_spelling(layers[-1].activation)

    def _draw_weights(
        self, random: np.random.RandomState, inputs: int, outputs: int, dtype: np.dtype
    ) -> None:
        """Start a new network, with the very draws that scikit-learn makes."""
        widths = [inputs, *self._hidden_sizes(), outputs]
        network = Network.blank(inputs, self._layers(widths[1:], self.out_activation_), dtype)
        self._adopt(network)
        # The output layer follows the last hidden one, or the one name given.
        names: list[Any] = self._activations(len(widths) - 2) or [self.activation]
        for index, (fan_in, fan_out) in enumerate(pairwise(widths)):
            is_logistic = names[min(index, len(names) - 1)] in ("sigmoid", "logistic")
            reach = math.sqrt((2 if is_logistic else 6) / (fan_in + fan_out))
            for view in self.coefs_[index], self.intercepts_[index]:
                view[:] = random.uniform(-reach, reach, view.shape)
        # Dropout needs a seed, and one more draw would shift scikit-learn's stream.
        network.stack.reseed(zlib.crc32(self.intercepts_[0].tobytes()))
        network.stack.mark_starting_weights()

    def _take_weights(self) -> None:
        """Copy the lists into the network, or into a new one if their shapes are new."""
        arrays = [as_numbers("coefs_", array) for array in self.coefs_]
        arrays += [as_numbers("intercepts_", array) for array in self.intercepts_]
        shapes, depth = [array.shape for array in arrays], len(self.coefs_)
        fits = shapes == [view.shape for view in self._views]
        widths = _widths_of(shapes[:depth], shapes[depth:])
        given = np.float32 if arrays[0].dtype == np.float32 else np.float64
        dtype = self._network.dtype if fits else np.dtype(given)
        arrays = [convert(array, dtype) for array in arrays]
        if not all(np.isfinite(array).all() for array in arrays):
            raise MoonletError("coefs_ and intercepts_ must hold finite numbers")
        if not fits:
            layers = self._layers(widths[1:], self.out_activation_)
            self._hold(Network.blank(widths[0], layers, dtype))
        elif self._shows_views:  # The user may mean to put them back, so they must not change.
            self._hold(deepcopy(self._network))
        for view, array in zip(self._views, arrays, strict=True):
            view[:] = array

    def _follow_settings(self) -> None:
        """Before training goes on, apply a change of activation, dropout or dtype."""
        old = self.network_
        if not self._shows_views:
            self._show_views()
        widths = [len(bias) for bias in self.intercepts_]
        if widths[:-1] != self._hidden_sizes():
            raise MoonletError(
                f"hidden_layer_sizes is {self.hidden_layer_sizes!r}, but training would continue "
                f"from hidden layers of {widths[:-1]}. Set it to that or, to start afresh, fit "
                "with warm_start=False"
            )
        layers = self._layers(widths, self.out_activation_)
        dtype = old.dtype if self.dtype is None else np.dtype(self.dtype)
        if dtype != old.dtype or _outline(layers) != _outline(old.layers):
            new = Network.blank(old.inputs, layers, dtype, old.stack.seed)
            new.stack.flat[positions_of(new.stack)] = old.stack.flat[positions_of(old.stack)]
            self._adopt(new)


def _outline(layers: Sequence[Layer]) -> list[dict[str, Any]]:
    return [layer.settings() for layer in layers]


def _widths_of(matrices: list[tuple[int, ...]], vectors: list[tuple[int, ...]]) -> list[int]:
    """The widths of the input and of every layer, if these shapes make a network."""
    if matrices and all(len(shape) == 2 for shape in matrices):
        widths = [matrices[0][0], *(units for _, units in matrices)]
        if matrices == list(pairwise(widths)) and vectors == [(units,) for units in widths[1:]]:
            return widths
    raise MoonletError(
        f"coefs_ of shapes {matrices} and intercepts_ of shapes {vectors} do not make a network"
    )
