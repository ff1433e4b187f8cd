"""The values of `train`'s options, from their text to what `Settings` takes."""

import math
import re
from decimal import Decimal
from typing import Any

from moonlet.errors import MoonletError
from moonlet.notes import listing, quoted

_FACTORS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


def threshold_of(text: str | None) -> float | str | None:
    return text if text is None or math.isnan(number := _number(text)) else number


def class_weights_of(texts: list[str] | None) -> str | dict[str, float] | None:
    if not texts or texts == ["balanced"]:
        return texts[0] if texts else None
    weights: dict[str, float] = {}
    for text in texts:
        label, _, weight = text.rpartition("=")  # A class may hold the sign too, as in <=50K.
        if not label or label in weights or not 0 <= _number(weight) < math.inf:
            raise MoonletError(
                "--class-weight takes balanced alone, or each class once with a weight of 0 or "
                f"more, such as fraud=10, not {quoted(text)}."
            )
        weights[label] = _number(weight)
    return weights


def bounds_of(texts: list[str], targets: int) -> tuple[Any, Any]:
    """The lows and the highs."""
    if len(texts) not in (1, targets):
        raise MoonletError("Give --bounds once, or once for each --target.")
    try:
        pairs = [[float(end) if end.strip() else None for end in text.split(",")] for text in texts]
        low, high = zip(*pairs, strict=True)
    except ValueError:
        raise MoonletError(
            f'--bounds takes LOW,HIGH, such as "0,100" or "0.5,", not {listing(texts)}.'
        ) from None
    return (low[0], high[0]) if len(texts) == 1 else (list(low), list(high))


def bytes_of(text: str) -> int:
    """A kB is 1,000 bytes however it is spelled, so a chip's "64 KB" is never exceeded."""
    if not (match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([km]i?|)b?", text.strip().lower())):
        raise MoonletError(f"--max-size takes a size such as 64kB or 64KiB, not {quoted(text)}.")
    return int(Decimal(match[1]) * _FACTORS[match[2]])


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
