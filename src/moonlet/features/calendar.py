"""The calendar of a date or time column, whose values are seconds from 1970 or from midnight."""

from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.engine import inline

HOUR, DAY = 3600.0, 86_400.0
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
_LEAST_TURN = 0.8  # Of a cycle. The rest is then short enough to be bridged from both ends.
_LEAST_DAYS = 60  # Each day of the month must have had a chance to recur.
_LEAST_DEVIATIONS = 4  # Of a chi-squared statistic, above its mean under chance.
_MOST_SECONDS = 1e13  # Every whole number in `day_of_month` is then exact.


def cycles(seconds: np.ndarray, kind: str) -> list[float]:
    """The periods that the column runs through, and within which it varies."""
    if kind == "time":
        return [DAY]
    if kind != "date" or not len(seconds):
        return []
    distinct = np.unique(seconds)
    span, step = np.ptp(distinct), np.median(np.diff(distinct)) if len(distinct) > 1 else np.inf
    varies = {
        DAY: np.ptp(distinct % DAY) > HOUR,  # Not just daylight saving time.
        WEEK: np.ptp(distinct % WEEK) >= DAY and step < 4 * WEEK,
        YEAR: np.ptp(distinct % YEAR) > 2 * WEEK and step < 0.9 * YEAR,
    }
    return [period for period in varies if varies[period] and span >= _LEAST_TURN * period]


def follows_day_of_month(seconds: np.ndarray, truth: np.ndarray) -> bool:
    """Whether targets, or class numbers, depend on it. If not, it would only help to memorise days.

    This is an analysis of variance on the changes in the mean from each day to the next, since
    those have no trend or season left in them.
    """
    is_dated = np.abs(seconds) < _MOST_SECONDS
    days, day_of_row = np.unique(seconds[is_dated] // DAY, return_inverse=True)
    if len(days) < _LEAST_DAYS:
        return False
    for values in truth.reshape(len(truth), -1)[is_dated].T:
        changes = np.diff(_means(values / (np.abs(values).max() or 1), day_of_row))
        _, weekday = np.unique(days[1:] % 7, return_inverse=True)
        changes -= _means(changes, weekday)[weekday]
        distinct, day = np.unique(day_of_month(days[1:] * DAY), return_inverse=True)
        explained, freedom = np.square(_means(changes, day)[day]).sum(), len(distinct) - 1
        if explained > changes.var() * (freedom + _LEAST_DEVIATIONS * np.sqrt(2 * freedom)) > 0:
            return True
    return False


@inline
def day_of_month(seconds: Any, floor: Callable = np.floor, clip: Callable = np.clip) -> Any:
    """From -1 on the 1st to 1 on the 31st. The exports pass their own `floor` and `clip`.

    The Gregorian calendar repeats every 146,097 days. Years are counted from March, so that a leap
    day comes last, and every five months then have 153 days.
    """
    day = floor(clip(seconds, -_MOST_SECONDS, _MOST_SECONDS) / DAY) + 719_468  # From 1 March 0000.
    day = day - 146_097 * floor(day / 146_097)
    year = floor((day - floor(day / 1460) + floor(day / 36_524) - floor(day / 146_096)) / 365)
    day = day - (365 * year + floor(year / 4) - floor(year / 100))
    month = floor((5 * day + 2) / 153)
    return (day - floor((153 * month + 2) / 5)) / 15 - 1


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)
