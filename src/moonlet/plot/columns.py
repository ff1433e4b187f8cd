"""Which columns a model relies on, and what it makes of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from moonlet.checks import check_count
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.evaluation.columns import present
from moonlet.evaluation.metrics import loss_name, row_losses
from moonlet.evaluation.partial_dependence import (
    Cycle,
    PartialDependence,
    cycles_of,
    partial_dependence,
)
from moonlet.evaluation.permutation import permutation_importance
from moonlet.features.calendar import HOUR
from moonlet.notes import quoted
from moonlet.plot import style, ticks
from moonlet.plot.model_adapter import ModelAdapter, axis_title, column_named, title_of

MOST_LINES = 4
CYCLE_NAMES = {"week": "by weekday", "day": "by hour"}
_WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"


def importance(
    model: Any, X: Any, y: Any, *, top: int = 12, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """Bars for how much the model's loss rises when each column is shuffled.

    Columns that carry the same information can cover for each other, and then each looks smaller.

    Parameters
    ----------
    model : a fitted model of any level
    X, y : rows that the model was not trained on
    top : int
        The most columns to show.
    output : int, optional
        Which output to show, if the model has several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> net = Network(2, [Dense(1)])
    >>> net.layers[0].weights = [[0], [1]]
    >>> ax = plot.importance(net, [[0, 0], [1, 1], [2, 2]], [0, 1, 2])
    >>> ax.get_yticklabels()[0].get_text()
    'x1'
    """
    top, adapter = check_count("top", top), ModelAdapter(model, X, y, output)
    table, actual = adapter.table(), adapter.actual()
    # A deviance has no units that would mean anything, and needs values of about 1.
    loss = adapter.loss
    scale = (actual.std() or 1) if loss and loss.aims_at is None else 1
    found = permutation_importance(
        lambda altered, rows: row_losses(adapter.predict(altered), actual[rows], loss, scale),
        table,
        actual if adapter.classes else None,
    )
    names, rises, margins = zip(*found[:top], strict=True)
    ax = style.axes(ax)
    ax.barh(range(len(names)), rises, 0.65, xerr=margins, color=style.BLUE, ecolor=style.INK)
    style.name_ticks(ax.yaxis, [title_of(table, name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.set_xlabel(f"Rise in {loss_name(bool(adapter.classes), loss)} when shuffled")
    ticks.value_ticks(ax.xaxis)
    return ax


def effect(
    model: Any,
    X: Any,
    column: str | int,
    *,
    cycle: Cycle | None = None,
    output: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The average prediction as one column changes and the others stay: partial dependence.

    Of many classes, it shows the four that move most; of many categories, the ten commonest.

    Parameters
    ----------
    model : a fitted model of any level
    X : the rows to average over
    column : str or int
        A name, or an index from 0.
    cycle : "week" or "day", optional
        For dates: the effect of the weekday or of the hour, in place of the trend.
    output : int, optional
        Which output to show, if the model has several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> plot.effect(Network(2, [Dense(1)]), [[0, 0], [1, 1], [2, 2]], 1).get_xlabel()
    'x1'
    """
    adapter = ModelAdapter(model, X, None, output)
    table = adapter.table()
    name = column_named(table, column)
    if not len(present(table, name)):
        raise MoonletError(f"The column {quoted(name)} is empty, or the model does not use it.")
    if cycle not in (None, *(cycles := cycles_of(table, name))):
        choice = " or ".join(map(repr, cycles)) or "none"
        raise MoonletError(f"The column {quoted(name)} has no cycle {cycle!r}. It has {choice}.")
    found = partial_dependence(adapter.predict, table, name, cycle)
    return draw_effect(ax, table, found, adapter.classes, adapter.positive())


def draw_effect(
    ax: Axes | None,
    table: Table,
    found: PartialDependence,
    classes: Sequence[str] | None,
    positive: int | None,
    limits: tuple[float, float] | None = None,
) -> Axes:
    """`limits` are those of the prediction's axis, for several plots to share."""
    ax, lines = style.axes(ax), _lines(found, positive)
    names = style.labels(classes or (), 16)
    looks = {}
    for count, index in enumerate(lines):
        # A class keeps its look from plot to plot, unless two might then share a colour.
        pen = index if 2 < len(names) <= len(style.COLORS) else count
        looks[index] = {
            "color": style.color(pen),
            "marker": style.MARKERS[pen],
            "linestyle": style.DASHES[pen % len(style.DASHES)],
            "label": names[index] if classes else None,
        }
    measure = "Probability" if classes else "Average prediction"
    if positive is not None:
        measure += f" of {names[positive]}"
    limits = limits or effect_limits([found], positive)
    if found.column in table.levels:
        _draw_levels(ax, table, found, lines, looks)
        ax.set(xlim=limits, xlabel=measure)
    else:
        _draw_curves(ax, table, found, lines, looks)
        ax.set(ylim=limits, ylabel=measure)
    ticks.value_ticks(measure_axis := ax.xaxis if found.column in table.levels else ax.yaxis)
    if classes:
        ticks.percent_ticks(measure_axis)
    if len(lines) > 1:
        style.legend_above(ax)
    return ax


def effect_limits(
    effects: Sequence[PartialDependence], positive: int | None
) -> tuple[float, float]:
    """A range that holds all their lines. For probabilities it starts at zero."""
    means = np.concatenate([line for found in effects for line in _lines(found, positive).values()])
    margin = 0.08 * (np.ptp(means) or abs(means[0]) or 1)
    if effects[0].means.ndim == 2:
        return 0, min(1.08 * means.max() or 1, 1.02)
    return means.min() - margin, means.max() + margin


def _lines(found: PartialDependence, positive: int | None) -> dict[int, np.ndarray]:
    """By class, the means at the grid and then at the gaps. Of many, those that move most."""
    means = np.array([*found.means, *found.gaps.values()])
    means = means.reshape(len(means), -1).T
    moving = sorted(np.argsort(-np.ptp(means, axis=1))[:MOST_LINES].tolist())
    return {index: means[index] for index in (moving if positive is None else [positive])}


def _draw_levels(
    ax: Axes, table: Table, found: PartialDependence, lines: dict[int, np.ndarray], looks: Any
) -> None:
    names = [*(table.levels[found.column][code] for code in found.grid), *found.gaps]
    order = np.argsort(-next(iter(lines.values())), kind="stable")
    for index, means in lines.items():
        ax.plot(means[order], range(len(order)), clip_on=False, **looks[index] | {"linestyle": ""})
    style.name_ticks(ax.yaxis, [names[at] for at in order], 18)
    ax.set(ylim=(len(order) - 0.5, -0.5), ylabel=style.label(title_of(table, found.column), 24))


def _draw_curves(
    ax: Axes, table: Table, found: PartialDependence, lines: dict[int, np.ndarray], looks: Any
) -> None:
    grid, kind = found.grid, table.types[found.column]
    if found.cycle:
        grid, kind = (grid * HOUR, "time") if found.cycle == "day" else (grid, "number")
    elif kind == "number":
        ticks.scale_for(ax.xaxis, grid)
    for index, means in lines.items():
        ax.plot(ticks.positions(grid, kind), means[: len(grid)], lw=1.8, ms=3.5, **looks[index])
    ax.set_xlabel(
        f"{axis_title(table, found.column)} {CYCLE_NAMES.get(found.cycle or '', '')}".rstrip()
    )
    ticks.value_ticks(ax.xaxis, kind)
    if found.cycle == "week":
        ax.set_xticks(grid, [_WEEKDAYS[int(day)] for day in grid])
    if count := len(found.gaps):  # A gap has no place among the numbers, so it gets its own axes.
        beside = style.axes(ax.inset_axes((1.06, 0, 0.2 * count, 1), sharey=ax))
        for index, means in lines.items():
            beside.plot(means[len(grid) :], clip_on=False, **looks[index] | {"linestyle": ""})
        style.name_ticks(beside.xaxis, list(found.gaps), 9)
        beside.set_xlim(-0.5, count - 0.5)
        beside.spines["left"].set_visible(False)
        beside.tick_params(left=False, labelleft=False)
