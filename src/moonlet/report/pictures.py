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
from rich.cells import cell_len

from moonlet.evaluation.columns import present, zone_name
from moonlet.evaluation.partial_dependence import PartialDependence, cycles_of, partial_dependence
from moonlet.plot import columns, learning_curves, scores, style, ticks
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
    """Two, and for two classes a third."""
    if evaluation.classes is None:
        return _of_numbers(evaluation)
    return _of_classes(evaluation, evaluation.classes)


def of_training(evaluation: Evaluation) -> list[Picture]:
    if evaluation.fit is None or not (curves := evaluation.fit.curves):
        return []
    caption = (
        "Each network's loss on the rows that it learned from, and on those held out from it. "
        "A dot marks the moment whose weights were kept."
    )
    return [Picture("Learning curves", caption, _draw(lambda ax: learning_curves(curves, ax=ax)))]


def of_effects(evaluation: Evaluation, names: Sequence[str]) -> list[Picture]:
    """All on one scale, so that a small effect looks small.

    For a rare class each has its own, since a rise from 1% to 5% is no small effect.
    """
    # The scored rows may be only the latest, which would hide most of a trend.
    table = evaluation.fit.dataset.sample.table if evaluation.fit else evaluation.table
    table, positive = table.select(list(evaluation.table.types)), evaluation.positive
    names = [n for n in names if len(present(table, n)) and n not in evaluation.texts]
    names = names[:MOST_EFFECTS]
    effects, titles = [], []
    for name, title in zip(names, evaluation.titles(names, 80), strict=True):
        cycles, zone = cycles_of(table, name), zone_name(table, name)
        for cycle in [None, *cycles]:
            effects.append(partial_dependence(evaluation.predict, table, name, cycle))
            part = f" {columns.CYCLE_NAMES[cycle]}" if cycle else ": the trend" * bool(cycles)
            titles.append(title + f" ({zone})" * bool(zone) + part)
    classes = evaluation.classes and evaluation.classes[: evaluation.predicted.shape[1]]

    def draw(found: PartialDependence, ax: Axes) -> None:
        limits = columns.effect_limits([found] if evaluation.is_rare else effects, positive)
        columns.draw_effect(ax, table, found, classes, positive, limits)
        axis = ax.yaxis if found.column in table.levels else ax.xaxis
        axis.set_label_text("" if axis.get_scale() == "linear" else "log scale")  # See the title.

    drawn = (_draw(partial(draw, found), (4.2, 2.7)) for found in effects)
    return [Picture(title, "", source) for title, source in zip(titles, drawn, strict=True)]


def _of_numbers(evaluation: Evaluation) -> list[Picture]:
    pair = evaluation.actual, evaluation.predicted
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
            _draw(lambda ax: _draw_errors(ax, evaluation.predicted - evaluation.actual)),
        ),
    ]


def _of_classes(evaluation: Evaluation, classes: Sequence[str]) -> list[Picture]:
    actual, chosen, chances = evaluation.actual, evaluation.chosen, evaluation.predicted
    positive = evaluation.positive
    is_wide = len(classes) > 8 or sum(min(cell_len(name), 16) for name in classes) > 48
    sizes = [(5.4, 4.6), (3.6, 3.6)] if is_wide else [_SIZE, _SIZE]
    is_pooled = len(classes) > scores.MOST_CLASSES
    found = [
        Picture(
            "What is taken for what",
            "Rows on the diagonal were predicted rightly. The others are mistakes."
            + " Rare classes are pooled, which hides mistakes among them." * is_pooled,
            _draw(lambda ax: scores.draw_confusion_matrix(ax, actual, chosen, classes), sizes[0]),
            is_wide,
        ),
        Picture(
            "Can its probabilities be trusted?",
            "Near the dashed line, things happen as often as it says that they will. "
            "Larger dots stand for more rows.",
            _draw(
                lambda ax: scores.draw_calibration(ax, actual, chances, classes, positive), sizes[1]
            ),
        ),
    ]
    if positive is not None and (actual == positive).any():
        rows = actual == positive, chances[:, positive], chosen == positive
        name = style.labels(classes, 16)[positive]
        caption = "The more of them it is made to find, the more false alarms it raises."
        source = _draw(lambda ax: scores.draw_precision_recall(ax, *rows, name))
        found.append(Picture(f"Finding “{evaluation.class_names[positive]}”", caption, source))
    return found


def _draw_errors(ax: Axes, misses: np.ndarray) -> None:
    most, nearly_all = np.quantile(abs(misses), [0.9, 0.99], method="higher")
    reach = min(nearly_all, 2 * most) or nearly_all or 1.0  # A heavy tail must not set the range.
    bins = 2 * int(np.clip(len(misses) ** 0.5 / 2, 2, 20)) + 1  # Odd, so that one is around zero.
    look: dict[str, Any] = {"color": style.BLUE, "edgecolor": "white", "linewidth": 0.5}
    style.axes(ax).hist(misses.clip(-reach, reach), bins, range=(-reach, reach), **look)
    ax.axvline(0, color=style.INK, linestyle="--", linewidth=1)
    ax.set(xlabel="Predicted minus actual", ylabel="Rows")
    ax.locator_params("y", integer=True)
    ticks.value_ticks(ax.xaxis)


def _draw(plot: Callable[[Axes], Any], size: tuple[float, float] = _SIZE) -> str:
    """A plot as a data address. Shown by an `img`, an SVG can run no script and fetch nothing."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = Figure(size, layout="compressed"), io.BytesIO()
        plot(figure.subplots())
        figure.savefig(file, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()
