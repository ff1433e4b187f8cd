"""How training went, epoch by epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator

from moonlet.errors import MoonletError
from moonlet.plot import style

MOST_EPOCHS = 2000
_SPANS = 200
_ATTRIBUTES = {"loss": "loss_curve_", "val_loss": "validation_loss_curve_"}
_LINES = {"": ("training", style.BLUE, "-"), "val_": ("validation", style.ORANGE, "--")}


def learning_curves(fit: Any, metric: str = "loss", *, ax: Axes | None = None) -> Axes:
    """A figure on the training and validation rows, against the epoch.

    Beyond 2,000 epochs, a line is the mean of nearby epochs, and the band around it their range.

    Parameters
    ----------
    fit : the `History` that `Network.fit` returned, a list of them, or a fitted estimator
        An ensemble has a pair of lines for each member.
    metric : str
        "loss", or one of the `metrics` that the fit recorded.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], epochs=20)
    >>> len(plot.learning_curves(history).lines[0].get_ydata())
    20
    """
    histories = _histories(fit)
    curves = {
        prefix: [np.asarray(h[prefix + metric]) for h in histories if prefix + metric in h]
        for prefix in _LINES
    }
    if not any(curves.values()):
        raise MoonletError(f"The fit recorded no {metric!r}, only {', '.join(histories[0])}.")
    ax = style.axes(ax)
    for prefix, (name, color, dashes) in _LINES.items():
        for member, curve in enumerate(curves[prefix]):
            look = {"linestyle": dashes, "linewidth": 1.6 if len(histories) == 1 else 1}
            _draw_curve(ax, curve, color, label=None if member else name, **look)
    ax.set(xlabel="Epoch", ylabel=metric.replace("_", " ").capitalize())
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    figures = np.concatenate([curve for group in curves.values() for curve in group])
    if metric == "accuracy":
        style.percent_ticks(ax.yaxis)
    elif len(figures) and 0 < 30 * figures.min() < figures.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
    style.legend(ax, loc="lower right" if metric == "accuracy" else "upper right")
    return ax


def _draw_curve(ax: Axes, curve: np.ndarray, color: str, **look: Any) -> None:
    epochs = np.arange(1, len(curve) + 1)
    if len(curve) > MOST_EPOCHS:  # Drawn in full, a curve that oscillates is a solid block.
        spans, epoch_spans = np.array_split(curve, _SPANS), np.array_split(epochs, _SPANS)
        lows, curve, highs = (np.array([*map(f, spans)]) for f in (np.min, np.mean, np.max))
        epochs = np.array([span.mean() for span in epoch_spans])
        ax.fill_between(epochs, lows, highs, color=color, alpha=0.2, linewidth=0)
    ax.plot(epochs, curve, color=color, marker="o" if len(curve) == 1 else "", **look)


def _histories(fit: Any) -> list[Mapping[str, Any]]:
    if isinstance(fit, Mapping):
        return [fit]
    histories = fit if isinstance(fit, list | tuple) else getattr(fit, "histories_", None)
    if histories and all(isinstance(history, Mapping) for history in histories):
        return list(histories)
    if getattr(fit, "loss_curve_", None):
        curves = {name: getattr(fit, attribute, None) for name, attribute in _ATTRIBUTES.items()}
        return [{name: curve for name, curve in curves.items() if curve}]
    raise MoonletError(
        f"This {type(fit).__name__} holds no learning curves. Pass an estimator that has just "
        "been fitted, or the History that Network.fit returned."
    )
