"""The look that all plots share, and users' text made safe to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator, MultipleLocator
from rich.cells import cell_len

from moonlet.data.table import ColumnType
from moonlet.errors import MoonletError
from moonlet.evaluation.inspection import DAY
from moonlet.evaluation.sampling import sample_rows

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. No plot
# relies on them alone: classes differ in marker too, and lines in dashes.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555")
BLUE, ORANGE = COLORS[:2]
MARKERS = "o^sDvPX*"  # One more than the colours, so that 56 classes all look different.
DASHES = ("-", "--", "-.", ":")
INK, GREY, FAINT = "#22272E", "#6E7781", "#E4E7EB"
MOST_POINTS = 3000


def axes(ax: Axes | None, grid: bool = True) -> Axes:
    """`ax`, or the axes of a new figure, in Moonlet's style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(5.6, 4.2), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise MoonletError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelsize="small")
    if grid:
        ax.grid(True, color=FAINT)
        ax.set_axisbelow(True)
    return ax


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def one_line(text: object, most: int) -> str:
    """Text with nothing invisible in it. A long one loses its middle, since ends often differ."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    kept = most - 1
    return line if len(line) <= most else f"{line[: kept - kept // 3]}…{line[-(kept // 3) :]}"


def label(text: object, most: int = 36) -> str:
    """Text that Matplotlib will neither typeset as `$math$` nor hide for a leading underscore."""
    line = one_line(text, most)
    line = one_line(text, max(4, most * len(line) // max(1, cell_len(line))))  # Chinese is wider.
    line = line.replace("$", r"\$")
    return f" {line}" if line.startswith("_") else line


def legend(ax: Axes, **options: Any) -> None:
    ax.legend(fontsize="small", framealpha=0.85, edgecolor=FAINT, **options)


def legend_above(ax: Axes) -> None:
    """A legend for a few lines that may fill the whole plot."""
    names = ax.get_legend_handles_labels()[1]
    columns = len(names) if sum(len(name) + 7 for name in names) <= 46 else 2
    place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
    legend(ax, ncols=columns, frameon=False, columnspacing=1, handletextpad=0.4, **place)


def color_bar(ax: Axes, shading: ScalarMappable, title: str) -> Colorbar:
    """A colour scale that is as tall as `ax`, whatever its aspect."""
    bar = ax.figure.colorbar(shading, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=title)
    bar.ax.tick_params(color=GREY, labelsize="small")
    bar.ax.spines[:].set_visible(False)
    return bar


def dot_area(points: int) -> float:
    return float(np.clip(400 / np.sqrt(max(points, 1)), 8, 32))


def shown_rows(rows: int) -> np.ndarray:
    """Those that a scatter plot shows."""
    return sample_rows(rows, MOST_POINTS)


def name_ticks(axis: Axis, names: Sequence[object], most: int = 24) -> None:
    axis.set_ticks(range(len(names)), [label(name, most) for name in names])


def positions(values: np.ndarray, kind: ColumnType) -> np.ndarray:
    """A table's numbers as coordinates. Its dates are in seconds, and Matplotlib's in days."""
    return values / DAY + date2num(np.datetime64("1970")) if kind == "date" else values


def value_ticks(axis: Axis, kind: ColumnType = "number") -> None:
    """Tick an axis on which `positions` have been drawn."""
    if kind == "date":
        locator = AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))
    elif kind == "time":
        span = np.ptp(axis.get_view_interval())
        steps = (60 * minutes for minutes in (1, 5, 15, 60, 180) if span <= 360 * minutes)
        axis.set_major_locator(MultipleLocator(next(steps, DAY // 4)))
        axis.set_major_formatter(_clock)
    else:
        ends = np.abs(axis.get_view_interval())
        is_cramped = isinstance(axis, XAxis) and ends.max() >= 1e4
        axis.set_major_locator(MaxNLocator(3 if is_cramped else 5, steps=[1, 2, 2.5, 5, 10]))
        if 3000 <= ends.max() < 1e7:  # Smaller numbers may be years, which take no comma.
            axis.set_major_formatter("{x:z,.10g}")
        elif not 1e-4 <= ends.max() < 1e7 and np.ptp(axis.get_view_interval()) > ends.max() / 1e3:
            axis.set_major_formatter("{x:z.6g}")  # A factor at the axis's end is easily missed.


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.4g}%")


def _clock(seconds: float, _: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds % 3600 // 60:02.0f}"
