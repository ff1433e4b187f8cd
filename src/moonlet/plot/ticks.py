"""An axis's scale and ticks: numbers, heavy tails, shares, dates and times."""

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import FixedLocator, MaxNLocator, MultipleLocator, NullLocator

from moonlet.data.table import ColumnType
from moonlet.features.calendar import DAY
from moonlet.plot.wording import in_words

_HEAVY_TAIL = 10
"""The largest value over the median, beyond which most rows would crowd into one corner."""


def positions(values: np.ndarray, kind: ColumnType) -> np.ndarray:
    """A table's numbers as coordinates. Its dates are in seconds, and Matplotlib's in days."""
    return values / DAY + date2num(np.datetime64("1970")) if kind == "date" else values


def scale_for(axis: Axis, values: np.ndarray) -> None:
    """Make an axis logarithmic if the values have a heavy tail. Call it before drawing them.

    If some are zero or negative, the axis is linear near zero.
    """
    values = values[np.isfinite(values)]
    if not (small := _start_of_log_scale(values)):
        return
    set_scale = axis.axes.set_xscale if isinstance(axis, XAxis) else axis.axes.set_yscale
    if values.min() > small / 10:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=small * (10 if values.min() < 0 else 1))


def color_levels(values: np.ndarray) -> np.ndarray:
    """The edges of bands of colour: evenly spaced, or for a heavy tail at 1, 3, 10 and so on."""
    low, high = values.min(), values.max()
    if not (small := _start_of_log_scale(values)):
        return np.asarray(MaxNLocator(16).tick_values(low, high))
    powers = small * 10.0 ** np.arange(np.log10(max(-low, high) / small) + 1)
    edges = np.unique(np.outer(powers, [-3, -1, 0, 1, 3]))
    return edges[np.searchsorted(edges, low, "right") - 1 : np.searchsorted(edges, high) + 1]


def value_ticks(axis: Axis, kind: ColumnType = "number") -> None:
    """Tick an axis on which `positions` have been drawn, and whose label is set."""
    if kind == "date":
        locator = AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))
    elif kind == "time":
        span = np.ptp(axis.get_view_interval())
        steps = (60 * minutes for minutes in (1, 5, 15, 60, 180) if span <= 360 * minutes)
        axis.set_major_locator(MultipleLocator(next(steps, DAY // 4)))
        axis.set_major_formatter(_clock)
    elif axis.get_scale() in ("log", "symlog"):
        _log_ticks(axis)
    else:
        _linear_ticks(axis)


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.4g}%")


def _start_of_log_scale(values: np.ndarray) -> float:
    """A power of ten below most of the values' sizes, or 0 if they have no heavy tail."""
    sizes = abs(values[values != 0])
    sides = 1 + (values.min(initial=0) < 0 < values.max(initial=0))
    if len(sizes) < 10 or sizes.max() < sides * _HEAVY_TAIL * np.median(sizes):
        return 0
    return 10 ** np.floor(np.log10(np.quantile(sizes, 0.1)))


def _linear_ticks(axis: Axis) -> None:
    """Each tick holds its whole value: a factor or offset at the axis's end is easily missed."""
    span, largest = np.ptp(axis.get_view_interval()), np.abs(axis.get_view_interval()).max()
    is_cramped = isinstance(axis, XAxis) and largest >= 1e5
    axis.set_major_locator(MaxNLocator(3 if is_cramped else 5, steps=[1, 2, 2.5, 5, 10]))
    if largest < 3000:  # These may be years, which take no comma.
        axis.set_major_formatter("{x:z.10g}")
    elif largest < 1e7 or span < largest / 1e3:
        axis.set_major_formatter("{x:z,.14g}")
    else:
        axis.set_major_formatter(lambda value, _: in_words(value))


def _log_ticks(axis: Axis) -> None:
    """The roundest numbers that lie far enough apart to be read."""
    low, high = axis.get_view_interval()
    scale, largest = axis.get_transform(), max(-low, high)
    smallest = getattr(scale, "linthresh", low)
    powers = 10.0 ** np.arange(np.floor(np.log10(largest)), np.floor(np.log10(smallest)) - 1, -1)
    candidates = np.r_[0, np.outer(powers, [1, -1]).ravel()]
    if len(powers) <= 3:
        candidates = np.r_[candidates, 3 * candidates]
    candidates = candidates[(low <= candidates) & (candidates <= high)]
    room = 0.26 if isinstance(axis, XAxis) and largest >= 1e4 else 0.11
    room *= np.ptp(scale.transform(np.array([low, high])))
    ticks: dict[float, float] = {}
    for value, place in zip(candidates, scale.transform(candidates), strict=True):
        if all(abs(place - other) >= room for other in ticks.values()):
            ticks[value] = place
    axis.set_major_locator(FixedLocator(sorted(ticks)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: in_words(value))
    axis.set_label_text(f"{axis.get_label_text()} (log scale)".strip())


def _clock(seconds: float, _: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds % 3600 // 60:02.0f}"
