"""How training went, epoch by epoch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from moonlet.errors import MoonletError
from moonlet.plot import style, ticks
from moonlet.tabular.members.validation import Curve
from moonlet.wrappers import innermost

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
        A table estimator has a pair of lines for each member, and a dot where it was best.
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
    histories, ax = _histories(fit, metric), style.axes(ax)
    is_ensemble = "progress" in histories[0]
    for prefix, (name, color, dashes) in _LINES.items():
        for member, history in enumerate(h for h in histories if prefix + metric in h):
            curve = np.asarray(history[prefix + metric])
            times = history.get("progress", np.arange(1, len(curve) + 1))
            look = {"linestyle": dashes, "linewidth": 1.6 if len(histories) == 1 else 1}
            _draw_curve(ax, times, curve, color, label=None if member else name, **look)
            if prefix and (kept := history.get("kept")) is not None:
                ax.scatter(times[kept], curve[kept], 16, color=style.INK, zorder=3)
    ax.set_ylabel(metric.replace("_", " ").capitalize())
    ax.set_xlabel("Share of training done" if is_ensemble else "Epoch")
    if is_ensemble:
        ticks.percent_ticks(ax.xaxis)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter("{x:,.0f}")
    if metric == "accuracy":
        ticks.percent_ticks(ax.yaxis)
    elif 0 < 30 * ax.dataLim.ymin < ax.dataLim.ymax:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
    style.legend(ax, loc="lower right" if metric == "accuracy" else "upper right")
    return ax


def _draw_curve(ax: Axes, times: np.ndarray, curve: np.ndarray, color: str, **look: Any) -> None:
    if len(curve) > MOST_EPOCHS:  # Drawn in full, a curve that oscillates is a solid block.
        spans = np.array_split(curve, _SPANS)
        lows, curve, highs = (np.array([*map(f, spans)]) for f in (np.min, np.mean, np.max))
        times = np.array([span.mean() for span in np.array_split(times, _SPANS)])
        ax.fill_between(times, lows, highs, color=color, alpha=0.2, linewidth=0)
    ax.plot(times, curve, color=color, marker="o" if len(curve) == 1 else "", **look)


def _histories(fit: Any, metric: str) -> list[Mapping[str, Any]]:
    fit = innermost(fit)
    if getattr(fit, "loss_curve_", None):
        curves = {name: getattr(fit, attribute, None) for name, attribute in _ATTRIBUTES.items()}
        fit = {name: curve for name, curve in curves.items() if curve}
    fits = fit if isinstance(fit, list) else getattr(fit, "curves_", [fit])
    histories = [each._asdict() if isinstance(each, Curve) else each for each in fits]
    if not histories or not all(isinstance(history, Mapping) for history in histories):
        raise MoonletError(
            f"This {type(fit).__name__} holds no learning curves. Pass an estimator that has just "
            "been fitted, or the History that Network.fit returned."
        )
    if metric not in histories[0]:
        raise MoonletError(f"The fit recorded no {metric!r}, only {', '.join(histories[0])}.")
    return histories
