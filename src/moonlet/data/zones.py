"""Time zones, known by a name such as Asia/Tokyo or by an offset such as +05:30."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from moonlet.errors import MoonletError
from moonlet.notes import quoted

_OFFSET = re.compile(r"([-+])([01][0-9]|2[0-3]):?([0-5][0-9])")
_EARLIEST, _LATEST = np.datetime64("0001-01-03"), np.datetime64("9999-12-29")  # for Python


def name_of_offset(minutes: float) -> str:
    hours, rest = divmod(abs(int(minutes)), 60)
    return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "UTC"


def name_of_zone(zone: tzinfo) -> str:
    """From zoneinfo, pytz, dateutil or a fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if "zoneinfo/" in (path := getattr(zone, "_filename", "")):
        return path.rpartition("zoneinfo/")[2]
    offset = zone.utcoffset(datetime(2000, 1, 1)) or timedelta()
    return name_of_offset(offset / timedelta(minutes=1))


def clock_to_utc(clock: np.ndarray, zone: str) -> np.ndarray:
    """What clocks in a zone show, as UTC. An hour that they show twice is taken as the first."""
    return clock - _offsets(clock, zone, are_utc=False)


def utc_to_clock(times: np.ndarray, zone: str) -> np.ndarray:
    return times + _offsets(times, zone, are_utc=True)


def _offsets(times: np.ndarray, name: str, are_utc: bool) -> np.ndarray:
    zone = _zone(name)
    if isinstance(zone, timezone):
        return np.array(zone.utcoffset(None), "m8[s]")
    # Clocks change on a quarter of an hour, so one look-up serves each quarter.
    held = np.where(np.isnat(times), _EARLIEST, times.clip(_EARLIEST, _LATEST))
    quarters, places = np.unique(held.astype("M8[15m]"), return_inverse=True)
    moments = (
        moment.replace(tzinfo=UTC).astimezone(zone) if are_utc else moment.replace(tzinfo=zone)
        for moment in quarters.tolist()
    )
    return np.array([moment.utcoffset() for moment in moments], "m8[s]")[places]


def _zone(name: str) -> tzinfo:
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise MoonletError(
            f"The time zone {quoted(name)} is not known on this machine: pip install tzdata."
        ) from None
