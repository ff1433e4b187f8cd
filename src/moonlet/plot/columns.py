"""Which columns a model relies on, and what it makes of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from moonlet.checks import check_count
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.evaluation.inspection import (
    PartialDependence,
    partial_dependence,
    permutation_importance,
    present,
)
from moonlet.evaluation.metrics import row_losses
from moonlet.notes import quoted
from moonlet.plot import style
from moonlet.plot.model_adapter import ModelAdapter, column_named, title_of

MOST_LINES = 4


def importance(
    model: Any, X: Any, y: Any, *, top: int = 12, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """Bars for how much worse the predictions get when each column is shuffled.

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
    found = permutation_importance(
        lambda altered, rows: row_losses(adapter.predict(altered), actual[rows]),
        table,
        actual if adapter.classes else None,
    )
    names, rises, margins = zip(*found[:top], strict=True)
    ax = style.axes(ax)
    ax.barh(range(len(names)), rises, 0.65, xerr=margins, color=style.BLUE, ecolor=style.INK)
    style.name_ticks(ax.yaxis, [title_of(table, name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.set_xlabel(f"Rise in {'log loss' if adapter.classes else 'squared error'} when shuffled")
    style.value_ticks(ax.xaxis)
    return ax


def effect(
    model: Any, X: Any, column: str | int, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """The average prediction as one column changes and the others stay: partial dependence.

    Of many classes, it shows the four that move most; of many categories, the ten commonest.

    Parameters
    ----------
    model : a fitted model of any level
    X : the rows to average over
    column : str or int
        A name, or an index from 0.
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
    found = partial_dependence(adapter.predict, table, name)
    return draw_effect(ax, table, name, found, adapter.classes)


def draw_effect(
    ax: Axes | None,
    table: Table,
    name: str,
    found: PartialDependence,
    classes: Sequence[str] | None,
    limits: tuple[float, float] | None = None,
) -> Axes:
    """`limits` are those of the prediction's axis, for several plots to share."""
    ax, title = style.axes(ax), style.label(title_of(table, name))
    grid, lines = found.grid, effect_lines(found)
    is_category, kind = name in table.levels, table.types[name]
    order = np.argsort(-next(iter(lines.values())) if is_category else grid, kind="stable")
    for count, (index, means) in enumerate(lines.items()):
        # A class keeps its look from plot to plot, unless two might then share a colour.
        pen = index if 2 < len(classes or ()) <= len(style.COLORS) else count
        look: dict[str, Any] = {"color": style.color(pen), "marker": style.MARKERS[pen]}
        look["label"] = style.label(classes[index], 16) if classes else None
        if is_category:
            ax.plot(means[order], range(len(grid)), linestyle="", clip_on=False, **look)
        else:
            look |= {"linestyle": style.DASHES[pen % len(style.DASHES)], "markersize": 3.5}
            ax.plot(style.positions(grid, kind), means, linewidth=1.8, **look)

    measure = "Probability" if classes else "Average prediction"
    if classes and len(lines) == 1:
        measure += f" of {style.label(classes[-1], 14)}"
    limits = limits or effect_limits([found])
    if is_category:
        style.name_ticks(ax.yaxis, [table.levels[name][code] for code in grid[order]], 18)
        ax.set(xlim=limits, ylim=(len(grid) - 0.5, -0.5), xlabel=measure)
        ax.set_ylabel(style.label(title_of(table, name), 24))
    else:
        ax.set(ylim=limits, xlabel=title, ylabel=measure)
        style.value_ticks(ax.xaxis, kind)
    style.value_ticks(measure_axis := ax.xaxis if is_category else ax.yaxis)
    if classes:
        style.percent_ticks(measure_axis)
    if len(lines) > 1:
        style.legend_above(ax)
    return ax


def effect_lines(found: PartialDependence) -> dict[int, np.ndarray]:
    """The lines worth drawing, by class: of two the second, and of many those that move most."""
    means = found.means.reshape(len(found.grid), -1).T
    moving = np.argsort(-np.ptp(means, axis=1))[:MOST_LINES]
    return {int(index): means[index] for index in ([1] if len(means) == 2 else sorted(moving))}


def effect_limits(effects: Sequence[PartialDependence]) -> tuple[float, float]:
    """A range that holds all these lines. For probabilities it starts at zero."""
    means = np.concatenate([line for found in effects for line in effect_lines(found).values()])
    margin = 0.08 * (np.ptp(means) or abs(means[0]) or 1)
    if effects[0].means.ndim == 2:
        return 0, min(1.08 * means.max() or 1, 1.02)
    return means.min() - margin, means.max() + margin
