"""Which columns a model relies on, and what it makes of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from moonlet.checks import check_count
from moonlet.errors import MoonletError
from moonlet.plot import style
from moonlet.plot.probing import Effect, measure_effect, measure_importance, present
from moonlet.plot.subject import Subject, column_named, title_of
from moonlet.tables.spelling import quoted
from moonlet.tables.table import Table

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
    top, subject = check_count("top", top), Subject(model, X, y, output)
    table = subject.table()
    found = measure_importance(subject.predict, table, subject.actual())[:top]
    names, harms, margins = zip(*found, strict=True)
    ax = style.axes(ax)
    ax.barh(range(len(names)), harms, 0.65, xerr=margins, color=style.BLUE, ecolor=style.INK)
    style.name_ticks(ax.yaxis, [title_of(table, name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.grid(False)
    if subject.classes is None:
        ax.set_xlabel("Rise in average error when shuffled")
        style.value_ticks(ax.xaxis)
    else:
        ax.set_xlabel("Probability that the right class\nloses when shuffled")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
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
    subject = Subject(model, X, None, output)
    table = subject.table()
    name = column_named(table, column)
    if not len(present(table, name)):
        raise MoonletError(f"The column {quoted(name)} has no values.")
    found = measure_effect(subject.predict, table, name)
    return draw_effect(ax, table, name, found, subject.classes)


def draw_effect(
    ax: Axes | None, table: Table, name: str, found: Effect, classes: Sequence[str] | None
) -> Axes:
    ax, title = style.axes(ax), style.label(title_of(table, name))
    means = found.means.reshape(len(found.grid), -1)
    if classes is None:
        shown, measure = [0], "Average prediction"
    elif len(classes) == 2:
        shown, measure = [1], f"Probability of {style.label(classes[1], 18)}"
    else:
        shown, measure = sorted(np.argsort(-np.ptp(means, axis=0))[:MOST_LINES]), "Probability"
    is_category, kind = name in table.levels, table.types[name]
    for order, index in enumerate(shown):
        look: dict[str, Any] = {"color": style.color(order), "marker": style.MARKERS[order]}
        look["label"] = style.label(classes[index], 16) if classes else None
        if is_category:
            ax.plot(means[:, index], range(len(means)), linestyle="", clip_on=False, **look)
        else:
            look |= {"linestyle": style.DASHES[order], "markersize": 3.5}
            ax.plot(style.positions(found.grid, kind), means[:, index], linewidth=1.8, **look)
    if is_category:
        style.name_ticks(ax.yaxis, [table.levels[name][code] for code in found.grid], 18)
        ax.set(ylim=(len(means) - 0.5, -0.5), xlabel=measure, ylabel=title)
    else:
        ax.set(xlabel=title, ylabel=measure)
        style.value_ticks(ax.xaxis, kind)
    style.value_ticks(measure_axis := ax.xaxis if is_category else ax.yaxis)
    if classes:
        measure_axis.set_major_formatter(PercentFormatter(1))
        ax.set(**{"xlim" if is_category else "ylim": (0, None)})
    if len(shown) > 1:
        style.legend_above(ax)
    return ax
