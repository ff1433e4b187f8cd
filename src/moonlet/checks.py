"""Checks on settings, with one wording for every package."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from moonlet.errors import MoonletError


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise MoonletError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_number(name: str, value: Any, least: float = 0, below: float = math.inf) -> float:
    if not isinstance(value, Real) or not least <= float(value) < below:
        limit = f" and below {below:g}" if below < math.inf else ""
        raise MoonletError(f"{name} must be a number of at least {least:g}{limit}, not {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise MoonletError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value
