"""The plane of two columns: the rows in it, and a model's answer all over it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, to_rgba_array

from moonlet.data.frames import as_table
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.evaluation.columns import clock_times, present, typical_row, with_values
from moonlet.notes import quoted
from moonlet.plot import style, ticks
from moonlet.plot.model_adapter import (
    ModelAdapter,
    axis_title,
    class_codes,
    column_named,
    name_of,
    targets,
)
from moonlet.plot.wording import in_words

MOST_CLASSES = len(style.COLORS) * len(style.MARKERS)
_GRID_CELLS = 4_000_000


def data_by_class(
    X: Any, y: Any, *, columns: Sequence[str | int] | None = None, ax: Axes | None = None
) -> Axes:
    """A point for each row, or for 3,000 of them, with a colour and a marker for each class.

    Parameters
    ----------
    X : array or frame
    y : each row's class
    columns : two names, or indices from 0
        The default is the first two that are not categories.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import plot
    >>> ax = plot.data_by_class({"age": [30, 40], "height": [1.8, 1.6]}, ["yes", "no"])
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('age', 'height')
    """
    table = as_table(X)
    if (labels := targets(y, len(table))).shape[1] != 1:
        raise MoonletError(f"y must hold one class for each row, not {labels.shape[1]}.")
    classes, codes = class_codes(labels[:, 0])
    if len(classes) > MOST_CLASSES:
        raise MoonletError(f"y has {len(classes):,} classes; a plot can show {MOST_CLASSES}.")
    plane, ax = _Plane(table, columns), style.axes(ax)
    plane.scale(ax)
    _scatter_classes(ax, plane, codes, classes, name_of(y))
    return plane.label(ax)


def decision_boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    output: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Where a classifier chooses each class, paler where it is unsure; or a regressor's surface.

    Any further columns are held at their median or commonest value. The picture is then one slice
    through the model, and a row may be predicted rightly although it lies on the wrong colour.

    Parameters
    ----------
    model : a fitted model of any level
    X : the rows, which set the range
    y : optional
        With their targets, the rows are drawn too.
    columns : two names, or indices from 0
        The default is the first two that are not categories.
    output : int, optional
        Which output to show, if the model has several.
    ax : Axes, optional

    Examples
    --------
    >>> from moonlet import Dense, Network, plot
    >>> net = Network(2, [Dense(4, "tanh"), Dense(1, "sigmoid")])
    >>> ax = plot.decision_boundary(net, [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    """
    adapter = ModelAdapter(model, X, y, output)
    plane, actual = _Plane(adapter.table(), columns), None if y is None else adapter.actual()
    plane.scale(ax := style.axes(ax, grid=False))
    (across, up), rows = plane.grid(ax)
    predicted = adapter.predict(rows)
    surface = predicted.reshape(*across.shape, *predicted.shape[1:])
    if adapter.classes is None:
        _draw_surface(ax, plane, (across, up, surface), actual, adapter.target)
    else:
        _draw_regions(ax, across, up, surface)
        _scatter_classes(ax, plane, actual, adapter.classes, adapter.target)
    ax.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
    if len(plane.table.types) > 2:
        ax.set_title("Other columns at typical values", loc="right", size="small", c=style.GREY)
    return plane.label(ax)


class _Plane:
    """Two columns of a table, as the axes of a plot."""

    def __init__(self, table: Table, columns: Sequence[str | int] | None) -> None:
        usable = [n for n in table.types if n not in table.levels and len(present(table, n))]
        if columns is not None and (np.ndim(columns) != 1 or len(columns) != 2):
            raise MoonletError(f"columns must be two names or indices, not {columns!r}.")
        names = usable[:2] if columns is None else [column_named(table, c) for c in columns]
        if unusable := [name for name in names if name not in usable]:
            raise MoonletError(f"The column {quoted(unusable[0])} holds no numbers or dates.")
        if len(set(names)) < 2:
            raise MoonletError("This plot needs two columns of numbers. For one, use effect.")
        self.table, self.names = table, names
        self.shown = style.shown_rows(len(table))

    def points(self, rows: np.ndarray) -> list[np.ndarray]:
        return self._positions([self.table.column(name)[rows] for name in self.names])

    def scale(self, ax: Axes) -> None:
        for axis, name in zip((ax.xaxis, ax.yaxis), self.names, strict=True):
            if self.table.types[name] == "number":
                ticks.scale_for(axis, present(self.table, name))

    def grid(self, ax: Axes) -> tuple[list[np.ndarray], Table]:
        """The coordinates of a grid that covers the rows, and a typical row at each point."""
        side = int(np.clip(np.sqrt(_GRID_CELLS / len(self.table.types)), 40, 200))
        lines = []
        for axis, name in zip((ax.xaxis, ax.yaxis), self.names, strict=True):
            scale = axis.get_transform()  # The points are evenly spaced as they are drawn.
            places = scale.transform(present(self.table, name))
            margin = 0.08 * np.ptp(places) or 0.5
            line = np.linspace(places.min() - margin, places.max() + margin, side)
            lines.append(scale.inverted().transform(line))
        mesh = np.meshgrid(*lines)
        rows = typical_row(self.table).take(np.zeros(side**2, int))
        changes = {name: values.ravel() for name, values in zip(self.names, mesh, strict=True)}
        return self._positions(mesh), with_values(rows, changes)

    def label(self, ax: Axes) -> Axes:
        for axis, name in zip((ax.xaxis, ax.yaxis), self.names, strict=True):
            axis.set_label_text(axis_title(self.table, name))
            ticks.value_ticks(axis, self.table.types[name])
        return ax

    def _positions(self, columns: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [
            ticks.positions(clock_times(self.table, name, values), self.table.types[name])
            for name, values in zip(self.names, columns, strict=True)
        ]


def _scatter_classes(
    ax: Axes, plane: _Plane, codes: np.ndarray | None, classes: Sequence[str], title: str
) -> None:
    """Without `codes` there are no points, but the legend still names the colours."""
    for index, name in enumerate(style.labels(classes, 20)):
        rows = plane.shown[slice(0) if codes is None else codes[plane.shown] == index]
        across, up = plane.points(rows)
        ax.scatter(
            across,
            up,
            s=style.dot_area(len(plane.shown)),
            color=style.color(index),
            marker=style.MARKERS[index % len(style.MARKERS)],
            edgecolors="white",
            linewidths=0.4,
            label=name,
            zorder=3 - len(rows) / (len(plane.shown) + 1),  # Rare classes lie on top.
        )
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(classes) // 15)}
    place = beside if len(classes) > 4 else {"loc": "best"}
    if len(classes) <= MOST_CLASSES:
        heading = {"title": style.label(title, 20), "title_fontsize": "small"}
        style.legend(ax, handletextpad=0.1, columnspacing=0.5, markerscale=1.3, **heading, **place)


def _draw_regions(ax: Axes, across: np.ndarray, up: np.ndarray, chances: np.ndarray) -> None:
    """Each class's colour where it is the likeliest, fading as the runner-up catches up."""
    winners, (second, first) = chances.argmax(axis=2), np.sort(chances, axis=2)[..., -2:].T
    tints = to_rgba_array([style.color(index) for index in range(chances.shape[2])])[winners]
    tints[..., 3] = 0.04 + 0.3 * (first - second).T
    # The grid fills the axes, whatever their scale.
    whole: dict[str, Any] = {"extent": (0, 1, 0, 1), "transform": ax.transAxes}
    ax.imshow(tints, origin="lower", aspect="auto", interpolation="bilinear", **whole)
    for index in np.unique(winners)[1:]:  # Every border has a class from these on one side.
        lead = chances[..., index] - np.where(winners == index, second.T, first.T)
        ax.contour(across, up, lead, [0], colors=style.INK, linewidths=1)


def _draw_surface(
    ax: Axes, plane: _Plane, mesh: tuple[np.ndarray, ...], actual: np.ndarray | None, target: str
) -> None:
    values = mesh[2].ravel() if actual is None else np.append(mesh[2], actual[plane.shown])
    levels = ticks.color_levels(values)
    shading: dict[str, Any] = {"cmap": "viridis", "norm": BoundaryNorm(levels, 256)}
    bands = ax.contourf(*mesh, levels=levels, **shading)
    bar = style.color_bar(ax, bands, style.label(target) or "Prediction")
    bar.set_ticks(
        marked := levels[:: 1 + len(levels) // 7].tolist(), labels=[*map(in_words, marked)]
    )
    bar.minorticks_off()
    if actual is not None:
        across, up = plane.points(plane.shown)
        look: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4, **shading}
        area = style.dot_area(len(across))
        ax.scatter(across, up, area, actual[plane.shown], **look)
