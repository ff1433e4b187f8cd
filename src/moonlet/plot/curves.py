"""How training went, epoch by epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from moonlet.errors import MoonletError
from moonlet.plot import style

_LINES = {"": ("training", style.BLUE, "-"), "val_": ("validation", style.ORANGE, "--")}


def learning_curves(fit: Any, metric: str = "loss", *, ax: Axes | None = None) -> Axes:
    """A figure on the training and validation rows, against the epoch.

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
            ax.plot(
                np.arange(1, len(curve) + 1),
                curve,
                color=color,
                linestyle=dashes,
                linewidth=1.6 if len(histories) == 1 else 1,
                marker="o" if len(curve) == 1 else "",
                label=None if member else name,
            )
    ax.set(xlabel="Epoch", ylabel=metric.replace("_", " ").capitalize())
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    figures = np.concatenate([curve for group in curves.values() for curve in group])
    if metric == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    elif len(figures) and 0 < 30 * figures.min() < figures.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
    style.legend(ax, loc="lower right" if metric == "accuracy" else "upper right")
    return ax


def _histories(fit: Any) -> list[Mapping[str, Any]]:
    if isinstance(fit, Mapping):
        return [fit]
    histories = fit if isinstance(fit, list | tuple) else getattr(fit, "histories_", None)
    if histories and all(isinstance(history, Mapping) for history in histories):
        return list(histories)
    if hasattr(fit, "loss_curve_"):
        return [{"loss": fit.loss_curve_}]
    raise MoonletError(
        f"This {type(fit).__name__} holds no learning curves. Pass an estimator that has just "
        "been fitted, or the History that Network.fit returned."
    )
