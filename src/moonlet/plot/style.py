"""The look that all plots share, and users' text made safe to draw."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar

from moonlet.errors import MoonletError
from moonlet.evaluation.sampling import sample_rows
from moonlet.plot.wording import distinct_lines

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


def labels(texts: Iterable[object], most: int) -> list[str]:
    """Texts that Matplotlib will neither typeset as `$math$` nor hide for a leading underscore."""
    lines = (line.replace("$", r"\$") for line in distinct_lines(texts, most))
    return [f" {line}" if line.startswith("_") else line for line in lines]


def label(text: object, most: int = 36) -> str:
    return labels([text], most)[0]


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
    axis.set_ticks(range(len(names)), labels(names, most))
