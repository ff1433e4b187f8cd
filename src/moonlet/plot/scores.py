"""Predictions beside the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from rich.cells import cell_len
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve

from moonlet.errors import MoonletError
from moonlet.evaluation.columns import commonest
from moonlet.evaluation.metrics import share_interval
from moonlet.notes import quoted
from moonlet.plot import style, ticks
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
    return draw_confusion_matrix(ax, adapter.actual(), adapter.chosen(), classes)


def calibration(
    model: Any, X: Any, y: Any, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """How often the model's probabilities come true, with 95% intervals.

    Of two classes it shows the second, or the first if that is rare; and of more, the likeliest.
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
    return draw_calibration(ax, adapter.actual(), adapter.predicted, classes, adapter.positive())


def precision_recall(
    model: Any, X: Any, y: Any, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """At each threshold, how much of a class is found, and how often a find is right.

    It is for two classes, and shows the second, or the first if that is rare. A dot marks the
    model's own predictions.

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
    >>> ax = plot.precision_recall(Network(1, [Dense(1, "sigmoid")]), [[0], [1]], [0, 1])
    """
    adapter = ModelAdapter(model, X, y, output)
    classes, positive = adapter.require_classes("A precision-recall curve"), adapter.positive()
    if positive is None:
        raise MoonletError(f"A precision-recall curve needs two classes, not {len(classes)}.")
    if not (is_positive := adapter.actual() == positive).any():
        raise MoonletError(f"y has no row of the class {quoted(classes[positive])}.")
    chances, is_chosen = adapter.predicted[:, positive], adapter.chosen() == positive
    name = style.labels(classes, 16)[positive]
    return draw_precision_recall(ax, is_positive, chances, is_chosen, name)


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
    ax: Axes | None, actual: np.ndarray, chosen: np.ndarray, classes: Sequence[str]
) -> Axes:
    pairs = np.stack([actual, chosen])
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
        marks = [0, 0.05, 0.25, 0.5, 1]
        bar = style.color_bar(ax, display.im_, "Share of the actual class")
        bar.set_ticks(marks, labels=[f"{mark:.0%}" for mark in marks])
        ax.tick_params(labelsize="x-small")
    for axis in ax.xaxis, ax.yaxis:
        style.name_ticks(axis, classes, 16)
    if size * min(16, max(map(cell_len, classes))) > 34:
        slant = 40 if is_counted else 90
        for text in ax.get_xticklabels():
            text.set(rotation=slant, ha="right", va="center", rotation_mode="anchor")
    ax.set(xlabel="Predicted", ylabel="Actual")
    ax.spines[:].set(visible=True, color=style.FAINT)
    ax.tick_params(length=0, pad=6)
    return ax


def draw_calibration(
    ax: Axes | None,
    actual: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    positive: int | None,
) -> Axes:
    if positive is None:
        stated, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == actual
        titles = "Probability of the predicted class", "Share that were right"
    else:
        stated, came_true = probabilities[:, positive], actual == positive
        name = style.labels(classes, 16)[positive]
        titles = f"Predicted probability of {name}", f"Share that were {name}"
    # A rare class's probabilities may all be small, and would then share one dot.
    top = next((top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if stated.max() <= top), 1)
    count = _BINS if len(actual) >= 300 else _BINS // 2
    bins = np.minimum((stated / top * count).astype(int), count - 1)
    rows, sums, hits = (np.bincount(bins, w)[np.unique(bins)] for w in (None, stated, came_true))
    shares, ends = hits / rows, share_interval(hits, rows)
    ax = style.axes(ax)
    ax.plot([0, 1], [0, 1], "--", color=style.GREY, linewidth=1, label="perfect")
    ax.vlines(sums / rows, *ends, color=style.BLUE, alpha=0.5, label="95% interval")
    areas = 10 + 110 * np.sqrt(rows / rows.max())
    ax.scatter(sums / rows, shares, areas, color=style.BLUE, linewidths=0, zorder=3, clip_on=False)
    _label_shares(ax, titles, (top, max(top, shares.max())))
    style.legend(ax, loc="upper left")
    return ax


def draw_precision_recall(
    ax: Axes | None, is_positive: np.ndarray, chances: np.ndarray, is_chosen: np.ndarray, name: str
) -> Axes:
    precision, recall, _ = precision_recall_curve(is_positive, chances, drop_intermediate=True)
    # Its last point, all right and nothing found, is a convention and no result.
    precision[-1] = precision[-2]
    ax = style.axes(ax)
    ax.step(recall, precision, where="post", color=style.BLUE, linewidth=1.8)
    ax.axhline(is_positive.mean(), linestyle="--", color=style.GREY, linewidth=1, label="guessing")
    if is_chosen.any():
        point = is_chosen[is_positive].mean(), is_positive[is_chosen].mean()
        ax.scatter(*point, 40, color=style.INK, zorder=3, label="as predicted")
    _label_shares(ax, (f"Share of {name} found (recall)", "Right when predicted (precision)"))
    style.legend(ax, loc="best")
    return ax


def draw_predicted_vs_actual(
    ax: Axes | None, actual: np.ndarray, predicted: np.ndarray, target: str
) -> Axes:
    rows, ax = style.shown_rows(len(actual)), style.axes(ax)
    both = np.r_[actual[rows], predicted[rows]]
    for axis in ax.xaxis, ax.yaxis:
        ticks.scale_for(axis, both)
    dots: dict[str, Any] = {"color": style.BLUE, "linewidths": 0, "rasterized": True}
    dots |= {"s": style.dot_area(len(rows)), "alpha": 0.8 if len(rows) < 300 else 0.4}
    ax.scatter(predicted[rows], actual[rows], **dots)
    ends = [both.min(), both.max()]
    ax.plot(ends, ends, "--", color=style.INK, linewidth=1)
    name = style.label(target, 26)
    ax.set(xlabel=f"Predicted {name}".strip(), ylabel=f"Actual {name}".strip(), box_aspect=1)
    for axis in ax.xaxis, ax.yaxis:
        ticks.value_ticks(axis)
    return ax


def _label_shares(ax: Axes, titles: tuple[str, str], tops: tuple[float, float] = (1, 1)) -> None:
    across, up = ((-0.03 * top, 1.03 * top) for top in tops)
    ax.set(xlabel=titles[0], ylabel=titles[1], xlim=across, ylim=up)
    for axis in ax.xaxis, ax.yaxis:
        ticks.percent_ticks(axis)
