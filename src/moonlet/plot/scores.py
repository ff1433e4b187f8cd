"""Predictions beside the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay

from moonlet.errors import MoonletError
from moonlet.evaluation.inspection import commonest
from moonlet.evaluation.metrics import share_interval
from moonlet.plot import style
from moonlet.plot.model_adapter import ModelAdapter

MOST_CLASSES = 30
MOST_COUNTED = 12
"""With more classes than this, the counts would not fit their cells."""
_BINS = 10


def confusion_matrix(
    model: Any, X: Any, y: Any, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """How many rows of each class were taken for each class.

    A cell's shade is its share of the actual class, so that rare classes show too. Beyond 30
    classes, the rarest are pooled.

    Parameters
    ----------
    model : a fitted classifier of any level
    X, y : rows that the model was not trained on
    output : int, optional
        Which label to show, if each row can have several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> ax = plot.confusion_matrix(Network(1, [Dense(1, "sigmoid")]), [[0], [1]], [0, 1])
    """
    adapter = ModelAdapter(model, X, y, output)
    classes = adapter.require_classes("A confusion matrix")
    return draw_confusion_matrix(ax, adapter.actual(), adapter.predicted, classes)


def calibration(
    model: Any, X: Any, y: Any, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """How often the model's probabilities come true, with 95% intervals.

    For two classes it shows the probability of the second, and for more, of the likeliest.
    Rows with like probabilities share a dot, which grows with their number.

    Parameters
    ----------
    model : a fitted classifier of any level
    X, y : rows that the model was not trained on
    output : int, optional
        Which label to show, if each row can have several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> ax = plot.calibration(Network(1, [Dense(1, "sigmoid")]), [[0], [1]], [0, 1])
    """
    adapter = ModelAdapter(model, X, y, output)
    classes = adapter.require_classes("A calibration plot")
    return draw_calibration(ax, adapter.actual(), adapter.predicted, classes)


def predicted_vs_actual(
    model: Any, X: Any, y: Any, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """A point for each row, or for 3,000 of them. A perfect model's lie on the diagonal.

    Parameters
    ----------
    model : a fitted regressor of any level
    X, y : rows that the model was not trained on
    output : int, optional
        Which output to show, if the model has several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> ax = plot.predicted_vs_actual(Network(1, [Dense(1)]), [[0], [1]], [0.5, 2])
    """
    adapter = ModelAdapter(model, X, y, output)
    if adapter.classes is not None:
        raise MoonletError("This plot needs a regressor. For classes, use confusion_matrix.")
    return draw_predicted_vs_actual(ax, adapter.actual(), adapter.predicted, adapter.target)


def draw_confusion_matrix(
    ax: Axes | None, actual: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]
) -> Axes:
    pairs = np.stack([actual, probabilities.argmax(axis=1)])
    if len(classes) > MOST_CLASSES:
        kept = np.sort(commonest(actual, MOST_CLASSES - 1))
        pairs = np.where(np.isin(pairs, kept), np.searchsorted(kept, pairs), len(kept))
        classes = [*(classes[index] for index in kept), "(all others)"]
    size = len(classes)
    counts = np.bincount(pairs[0] * size + pairs[1], minlength=size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax, is_counted = style.axes(ax, grid=False), size <= MOST_COUNTED
    # Without counts, only a steep scale makes the few percent of a mistake visible.
    scale = PowerNorm(1 if is_counted else 0.5, 0, 1)
    display = ConfusionMatrixDisplay(shares).plot(
        ax=ax, cmap="Blues", include_values=False, colorbar=False, im_kw={"norm": scale}
    )
    if is_counted:
        points = min(12, 230 / size / max(3, len(f"{counts.max():,}")))
        look: dict[str, Any] = {"ha": "center", "va": "center", "size": points, "in_layout": False}
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.55 else style.INK if count else style.GREY
            ax.text(column, row, f"{count:,}", color=ink, **look)
    else:
        ticks = [0, 0.05, 0.25, 0.5, 1]
        bar = style.color_bar(ax, display.im_, "Share of the actual class")
        bar.set_ticks(ticks, labels=[f"{tick:.0%}" for tick in ticks])
        ax.tick_params(labelsize="x-small")
    for axis in ax.xaxis, ax.yaxis:
        style.name_ticks(axis, classes, 16)
    if size * min(16, max(map(len, classes))) > 34:
        slant = 40 if is_counted else 90
        for text in ax.get_xticklabels():
            text.set(rotation=slant, ha="right", va="center", rotation_mode="anchor")
    ax.set(xlabel="Predicted", ylabel="Actual")
    ax.spines[:].set(visible=True, color=style.FAINT)
    ax.tick_params(length=0, pad=6)
    return ax


def draw_calibration(
    ax: Axes | None, actual: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]
) -> Axes:
    if len(classes) == 2:
        stated, came_true = probabilities[:, 1], actual == 1
        name = style.label(classes[1], 16)
        titles = f"Predicted probability of {name}", f"Share that were {name}"
    else:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == actual
        titles = "Probability of the predicted class", "Share that were right"
    count = _BINS if len(actual) >= 300 else _BINS // 2
    bins = np.minimum((stated * count).astype(int), count - 1)
    rows, sums, hits = (np.bincount(bins, w)[np.unique(bins)] for w in (None, stated, came_true))
    shares, ends = hits / rows, share_interval(hits, rows)
    ax = style.axes(ax)
    ax.plot([0, 1], [0, 1], "--", color=style.GREY, linewidth=1, label="perfect")
    ax.vlines(sums / rows, *ends, color=style.BLUE, alpha=0.5, label="95% interval")
    areas = 10 + 110 * np.sqrt(rows / rows.max())
    ax.scatter(sums / rows, shares, areas, color=style.BLUE, linewidths=0, zorder=3, clip_on=False)
    ax.set(xlabel=titles[0], ylabel=titles[1], xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in ax.xaxis, ax.yaxis:
        style.percent_ticks(axis)
    style.legend(ax, loc="upper left")
    return ax


def draw_predicted_vs_actual(
    ax: Axes | None, actual: np.ndarray, predicted: np.ndarray, target: str
) -> Axes:
    rows, ax = style.shown_rows(len(actual)), style.axes(ax)
    dots = {"s": style.dot_area(len(rows)), "alpha": 0.8 if len(rows) < 300 else 0.4}
    PredictionErrorDisplay(y_true=actual[rows], y_pred=predicted[rows]).plot(
        ax,
        kind="actual_vs_predicted",
        scatter_kwargs=dots | {"color": style.BLUE, "linewidths": 0, "rasterized": True},
        line_kwargs={"color": style.INK, "linewidth": 1},
    )
    name = style.label(target, 26)
    ax.set(xlabel=f"Predicted {name}".strip(), ylabel=f"Actual {name}".strip())
    ax.set_aspect("equal", adjustable="box")
    for axis in ax.xaxis, ax.yaxis:
        style.value_ticks(axis)
    return ax
