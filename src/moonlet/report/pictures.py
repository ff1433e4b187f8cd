"""The report's plots, as SVG images inside the page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moonlet.evaluation.inspection import partial_dependence, present
from moonlet.plot import columns, learning_curves, scores, style
from moonlet.report.evaluation import Evaluation

MOST_EFFECTS = 6
_SIZE = 4.2, 3.7
# Text stays text, so that the browser draws it, in any script. The salt makes pages repeatable.
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "moonlet",
    "font.sans-serif": ["DejaVu Sans", "Helvetica Neue", "Arial"],
}


class Picture(NamedTuple):
    title: str
    caption: str
    source: str
    is_wide: bool = False


def of_predictions(evaluation: Evaluation) -> list[Picture]:
    pair = evaluation.actual, evaluation.predicted
    if evaluation.classes is None:
        caption = "Each dot is a row. The nearer to the line, the better the prediction."
        if len(evaluation.predicted) > style.MOST_POINTS:
            caption += f" A random {style.MOST_POINTS:,} are shown."
        source = _draw(lambda ax: scores.draw_predicted_vs_actual(ax, *pair, evaluation.target))
        return [
            Picture("Predicted against actual", caption, source),
            Picture(
                "How far off",
                "Predictions left of the line were too low, and those right of it too high. The "
                "end bars include anything beyond them.",
                _draw(lambda ax: _draw_errors(ax, *pair)),
            ),
        ]
    else:
        classes = evaluation.classes
        is_wide = len(classes) > 8 or sum(min(len(name), 16) for name in classes) > 48
        is_pooled = len(classes) > scores.MOST_CLASSES
        sizes = [(5.4, 4.6), (3.6, 3.6)] if is_wide else [_SIZE, _SIZE]
        return [
            Picture(
                "What is taken for what",
                "Rows on the diagonal were predicted rightly. The others are mistakes."
                + " Rare classes are pooled, which hides mistakes among them." * is_pooled,
                _draw(lambda ax: scores.draw_confusion_matrix(ax, *pair, classes), sizes[0]),
                is_wide,
            ),
            Picture(
                "Can its probabilities be trusted?",
                "Near the dashed line, what it calls 80% likely happens 80% of the time. "
                "Larger dots stand for more rows.",
                _draw(lambda ax: scores.draw_calibration(ax, *pair, classes), sizes[1]),
            ),
        ]


def of_training(evaluation: Evaluation) -> list[Picture]:
    if evaluation.fit is None or not (curves := evaluation.fit.curves):
        return []
    caption = (
        "Each network's loss on the rows that it learned from, and on those held out from it. "
        "A dot marks the moment whose weights were kept."
    )
    return [Picture("Learning curves", caption, _draw(lambda ax: learning_curves(curves, ax=ax)))]


def of_effects(evaluation: Evaluation, names: Sequence[str]) -> list[Picture]:
    """All on one scale, so that a small effect looks small."""
    table, classes = evaluation.table, evaluation.classes
    names = [name for name in names if len(present(table, name))][:MOST_EFFECTS]
    effects = {name: partial_dependence(evaluation.predict, table, name) for name in names}

    def draw(name: str, ax: Axes) -> None:
        limits = columns.effect_limits([*effects.values()])
        columns.draw_effect(ax, table, name, effects[name], classes, limits)
        (ax.yaxis if name in table.levels else ax.xaxis).set_label_text("")  # It is the title.

    return [Picture(name, "", _draw(partial(draw, name), (4.2, 2.7))) for name in names]


def _draw_errors(ax: Axes, actual: np.ndarray, predicted: np.ndarray) -> None:
    misses = predicted - actual
    reach = np.quantile(np.abs(misses), 0.99, method="higher") or 1.0
    bins = 2 * int(np.clip(len(misses) ** 0.5 / 2, 2, 20)) + 1  # Odd, so that one is around zero.
    look: dict[str, Any] = {"color": style.BLUE, "edgecolor": "white", "linewidth": 0.5}
    style.axes(ax).hist(misses.clip(-reach, reach), bins, range=(-reach, reach), **look)
    ax.axvline(0, color=style.INK, linestyle="--", linewidth=1)
    ax.set(xlabel="Predicted minus actual", ylabel="Rows")
    ax.locator_params("y", integer=True)
    style.value_ticks(ax.xaxis)


def _draw(plot: Callable[[Axes], Any], size: tuple[float, float] = _SIZE) -> str:
    """A plot as a data address. Shown by an `img`, an SVG can run no script and fetch nothing."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(size, layout="compressed"), io.BytesIO()
        plot(figure.subplots())
        figure.savefig(file, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()
