"""The values of `--threshold` and `--class-weight`, as `Settings` takes them."""

import math

from moonlet.errors import MoonletError
from moonlet.notes import quoted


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


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
