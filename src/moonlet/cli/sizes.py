"""Sizes as people write them."""

import re
from decimal import Decimal

from moonlet.errors import MoonletError
from moonlet.notes import quoted

_FACTORS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


def bytes_of(text: str) -> int:
    """A kB is 1,000 bytes however it is spelled, so a chip's "64 KB" is never exceeded."""
    if not (match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([km]i?|)b?", text.strip().lower())):
        raise MoonletError(f"--max-size takes a size such as 64kB or 64KiB, not {quoted(text)}.")
    return int(Decimal(match[1]) * _FACTORS[match[2]])
