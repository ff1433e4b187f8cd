"""The report's plots, as SVG images inside the page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from moonlet.plot import columns, learning_curves, scores
from moonlet.plot.probing import measure_effect, present
from moonlet.plot.style import MOST_POINTS
from moonlet.report.trial import Trial

MOST_EFFECTS = 6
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


def of_predictions(trial: Trial) -> list[Picture]:
    pair = trial.unseen.y, trial.predicted
    if trial.classes is None:
        caption = "Each dot is a row. The nearer to the line, the better the prediction."
        if len(trial.predicted) > MOST_POINTS:
            caption += f" A random {MOST_POINTS:,} are shown."
        source = _draw(lambda ax: scores.draw_predicted_vs_actual(ax, *pair, trial.target))
        pictures = [Picture("Predicted against actual", caption, source)]
    else:
        classes, is_wide = trial.classes, len(trial.classes) > 8
        size = (6.6, 5.8) if is_wide else (4.2, 3.7)
        pictures = [
            Picture(
                "What is taken for what",
                "Rows on the diagonal were predicted rightly. The others are mistakes.",
                _draw(lambda ax: scores.draw_confusion_matrix(ax, *pair, classes), size),
                is_wide,
            ),
            Picture(
                "Can its probabilities be trusted?",
                "Near the dashed line, what it calls 80% likely happens 80% of the time. A long "
                "bar means that few rows got such a probability.",
                _draw(lambda ax: scores.draw_calibration(ax, *pair, classes)),
            ),
        ]
    if trial.curves:
        caption = "The error fell as each network learned. Each kept its best epoch."
        source = _draw(lambda ax: learning_curves(list(trial.curves), ax=ax))
        pictures.append(Picture("How training went", caption, source))
    return pictures


def of_effects(trial: Trial, names: Sequence[str]) -> list[Picture]:
    table = trial.unseen.table

    def draw(name: str) -> str:
        found = measure_effect(trial.predict, table, name)
        return _draw(
            lambda ax: columns.draw_effect(ax, table, name, found, trial.classes), (4.2, 2.9)
        )

    names = [name for name in names if len(present(table, name))][:MOST_EFFECTS]
    return [Picture(name, "", draw(name)) for name in names]


def _draw(plot: Callable[[Any], Any], size: tuple[float, float] = (4.2, 3.7)) -> str:
    """A plot as a data address. Shown by an `img`, an SVG can run no script and fetch nothing."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(size, layout="constrained"), io.BytesIO()
        plot(figure.subplots())
        figure.savefig(file, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()
