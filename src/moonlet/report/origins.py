"""Where the scored rows come from, and what their cells said."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.evaluation.columns import clock_times, present, word_for, zone_name
from moonlet.io.reading import TableFile
from moonlet.notes import listing
from moonlet.plot.wording import is_money, one_line, with_unit
from moonlet.report.evaluation import Evaluation
from moonlet.tabular.splitting.folds import Method


class Origin(NamedTuple):
    """A file that was read, and its number of rows."""

    file: TableFile
    rows: int

    @property
    def name(self) -> str:
        return one_line(PurePath(self.file.name).name or self.file.name, 120)


def place(origin: Origin | None, line: int) -> str:
    """Such as "may.csv, line 7", or "row 6" of a frame."""
    if origin is None:
        return f"row {line}"
    where = origin.file.at(line)
    return one_line(origin.name + where.removeprefix(origin.file.name), 120)


def explain_split(evaluation: Evaluation, origin: Origin | None) -> str:
    """Which rows the scores come from. `origin` is their file."""
    held, source = evaluation.held, origin.name if origin else "the given rows"
    if evaluation.fit is None:
        return f"The scores come from a trained model, applied to {source}."
    if held.in_training.size:
        places = listing(held.rows.lines[held.in_training], 3, lambda line: place(origin, line))
        return f"The scores come from {source}. These rows are in the training data too: {places}."
    if held.method is Method.TEST:
        return f"The scores come from {source}, which training did not use."
    if held.method is Method.VALIDATION:
        return "The scores come from the validation rows, which no network learned from."
    roles, table = evaluation.fit.dataset.roles, held.rows.table
    if held.method is Method.TIME and roles.time:
        cutoff = cell(table, roles.time, int(np.nanargmin(table.column(roles.time))))
        return (
            f"The scores come from the latest rows, those with “{one_line(roles.time, 60)}” from "
            f"{cutoff} on, as predicted from the earlier ones alone."
        )
    kept = "rows" if held.method is Method.ROWS else "groups of rows"
    if roles.group:
        kept += f" with the same “{one_line(roles.group, 60)}”"
    return (
        f"Each of the model's networks was trained without some {kept}, and is scored on "
        "those alone. Together they usually do a little better."
    )


def cell(table: Table, name: str, row: int) -> str:
    """With every digit, and with its unit or time zone. An empty cell gives ""."""
    value = table.column(name)[row]
    if name in table.levels:
        return table.levels[name][value] if value >= 0 else ""
    if np.isnan(value):
        return word_for(table, name, value)
    if table.types[name] == "number" or np.isinf(value):
        # NumPy gives the shortest digits that mean this number. A computed one has too many.
        digits = str(value).removesuffix(".0")
        digits = digits if value.is_integer() or len(digits) <= 15 else f"{value:.7g}"
        unit = table.conventions.get("units", {}).get(name, "")
        if is_money(unit) and value.is_integer() and (present(table, name) % 1).any():
            digits += ".00"
        return with_unit(digits, unit)
    (seconds,) = clock_times(table, name, np.array([value]))
    day, clock = str(np.datetime64(int(seconds), "s")).split("T")
    if zone := zone_name(table, name):
        return f"{day} {clock} {zone}"
    return clock if table.types[name] == "time" else f"{day} {clock}".removesuffix(" 00:00:00")
