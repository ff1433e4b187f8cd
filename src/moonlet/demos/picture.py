"""A demo's picture: for each way of training, the decision boundary and the curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from moonlet import History, Network, plot


def draw(X: np.ndarray, y: np.ndarray, runs: Mapping[str, tuple[Network, History]]) -> Figure:
    """A row of three plots for each run, under its title."""
    figure = Figure((10.5, 3.3 * len(runs)))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.06)
    rows = figure.subfigures(len(runs), squeeze=False).flat
    for row, (title, (net, history)) in zip(rows, runs.items(), strict=True):
        row.suptitle(title, x=0.01, ha="left", weight="bold", size="medium")
        boundary, loss, accuracy = row.subplots(1, 3)
        plot.decision_boundary(net, X, y, ax=boundary)
        plot.learning_curves(history, "loss", ax=loss)
        plot.learning_curves(history, "accuracy", ax=accuracy).set_ylim(top=1.02)
    return figure
