"""Numbers and cells as a person would write them."""

from pathlib import PurePath

import numpy as np

from moonlet.data.table import Table
from moonlet.plot.style import one_line


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent unless it is huge or tiny."""
    if not np.isfinite(value) or not 1e-5 <= abs(value) < 1e13:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - int(np.floor(np.log10(abs(value)))))}f}"


def like(value: float, scale: float) -> str:
    """`value` to the decimals that `number` gives `scale`, so that a column lines up."""
    if not 1e-5 <= scale < 1e13 or not abs(value) < 1e13:
        return f"{value:.6g}"
    return f"{value:z,.{len(number(scale).partition('.')[2])}f}"


def without_folder(path: str) -> str:
    return one_line(PurePath(path).name or path, 120)


def cell(table: Table, name: str, row: int) -> str:
    value = table.column(name)[row]
    if name in table.levels:
        return one_line(table.levels[name][value], 28) if value >= 0 else ""
    if np.isnan(value):
        return ""
    if table.types[name] == "number":
        return f"{value:.10g}" if value.dtype == np.float64 else f"{value:.7g}"
    day, clock = str(np.datetime64(int(value), "s")).split("T")
    return clock if table.types[name] == "time" else f"{day} {clock}".removesuffix(" 00:00:00")
