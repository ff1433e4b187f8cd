"""How one row's cells lead from the typical prediction to its own."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from moonlet.checks import check_count
from moonlet.errors import MoonletError
from moonlet.notes import counted, listing
from moonlet.plot import style, ticks, wording
from moonlet.tabular.explaining.cells import spelled
from moonlet.tabular.explaining.explanation import Explanation


def explanation(
    row: Explanation, *, top: int = 8, output: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """A bar for each column's share in one prediction, each starting where the last one ends.

    Parameters
    ----------
    row : the explanation of one row, such as `model.explain(X)[0]`
    top : int
        The most columns to show. The others share a bar.
    output : name or position, optional
        Which class or target to show, if there are several. By default, the likeliest class.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import TabularRegressor, plot
    >>> X = {"area": range(30, 130), "rooms": [1, 2, 3, 4] * 25}
    >>> y = [area + 30 * rooms for area, rooms in zip(*X.values())]
    >>> model = TabularRegressor("fast", random_state=0).fit(X, y)
    >>> ax = plot.explanation(model.explain({"area": [80], "rooms": [4]}))
    >>> ax.get_yticklabels()[1].get_text()
    'rooms = 4'
    """
    if not isinstance(row, Explanation) or (row.data.ndim == 2 and len(row) != 1):
        raise MoonletError("This plot takes the explanation of one row: model.explain(X)[0].")
    row, top = row[0] if row.data.ndim == 2 else row, check_count("top", top)
    values, bases = row.values.reshape(len(row.data), -1), np.ravel(row.base_values)
    chosen = _chosen(row, bases + values.sum(axis=0), output)
    values, base = values[:, chosen], bases[chosen]

    order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
    shown = order[: top + (len(order) == top + 1)]
    names, steps = [spelled(row.feature_names[at], row.data[at]) for at in shown], values[shown]
    if len(others := order[len(shown) :]):
        names, steps = (
            [*names, counted(len(others), "other column")],
            [*steps, values[others].sum()],
        )
    ends = base + np.cumsum([0, *steps])

    def spell(value: float) -> str:
        if row.is_probability:
            return f"{100 * value:z.{1 if np.ptp(ends) > 0.02 else 3}f}%"
        return wording.like(value, float(np.abs(steps).max(initial=0)) or abs(base))

    ax, places = style.axes(ax), np.arange(1, len(ends))
    ax.use_sticky_edges = False
    colors = [style.ORANGE if step > 0 else style.BLUE for step in steps]
    ax.barh(places, steps, 0.65, left=ends[:-1], color=colors)
    ax.vlines(ends, np.arange(len(ends)), np.arange(len(ends)) + 1, style.GREY, linewidth=0.8)
    ax.plot(ends[[0, -1]], [0, len(ends)], "o", color=style.INK)
    figures = [spell(base), *("+" * bool(s > 0) + spell(s) for s in steps), spell(ends[-1])]
    for place, figure in enumerate(figures):
        beside: dict[str, Any] = {
            "xycoords": ax.get_yaxis_transform(),
            "textcoords": "offset points",
        }
        ax.annotate(figure, (1, place), (6, 0), va="center", fontsize="small", **beside)
    style.name_ticks(ax.yaxis, ["typical prediction", *names, "this prediction"], 36)
    ax.set_ylim(len(ends) + 0.6, -0.6)
    ax.yaxis.grid(False)
    name = style.label(row.output_names[chosen])
    ax.set_xlabel(f"Probability of {name}" if row.is_probability else f"Predicted {name}")
    ticks.value_ticks(ax.xaxis)
    if row.is_probability:
        ticks.percent_ticks(ax.xaxis)
    return ax


def _chosen(row: Explanation, predicted: np.ndarray, output: int | str | None) -> int:
    names = row.output_names
    if output is None and (row.is_probability or len(names) == 1):
        return int(predicted.argmax())
    if isinstance(output, str) and output in names:
        return names.index(output)
    if isinstance(output, int) and 0 <= output < len(names):
        return output
    raise MoonletError(f"Choose one of {listing(names)} with output=, by name or position.")
