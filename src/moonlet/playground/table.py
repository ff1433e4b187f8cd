"""The user's own table: which of its columns can be used, and the points that they give."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.frames import as_table
from moonlet.data.names import find_column
from moonlet.data.table import ColumnType
from moonlet.errors import MoonletError
from moonlet.features.target import choose_task
from moonlet.io.opening import Input
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile
from moonlet.notes import COMMAND_LINE, listing, quoted
from moonlet.playground.settings import COLUMNS, MAX_CLASSES, SettingError, Settings
from moonlet.playground.wording import PAGE

MAX_CELLS = 20_000_000


def complete_rows(table: Any, x1: str, x2: str, target: str) -> tuple:
    points = np.column_stack([table[x1].to_numpy(), table[x2].to_numpy()]).astype(float)
    y = table[target].to_numpy()
    has_target = np.isfinite(y) if y.dtype.kind == "f" else table[target].is_not_null().to_numpy()
    complete = np.isfinite(points).all(axis=1) & has_target
    return points[complete], y[complete]


class OwnTable:
    """A file, read as every command reads it. An upload is a stream with a `name`.

    Attributes
    ----------
    path, options : what the copied script passes to `read_table`
    numbers : the columns that can be an axis
    classes : the columns that name a few classes
    targets : the columns of either kind
    unusable : for each other column, the reason
    """

    def __init__(self, file: Input, options: ReadOptions, name: str | None = None) -> None:
        source = TableFile(file, options, name=name)
        self.name = Path(source.name).name.encode(errors="replace").decode()
        self.path = name or ("-" if file == "-" else str(Path(str(file)).expanduser().absolute()))
        defaults = asdict(ReadOptions())
        self.options = {k: v for k, v in asdict(options).items() if v != defaults[k]}
        self.frame = _read_within_limit(source)
        self.notes = [note.text(PAGE if name else COMMAND_LINE) for note in source.notes]

        self.numbers: list[str] = []
        self.classes: list[str] = []
        self.unusable: dict[str, str] = {}
        for column in self.frame:
            self._sort_column(column, source.types[column.name])
        self.targets = [name for name in source.types if name in {*self.numbers, *self.classes}]
        if len(self.numbers) < 2:
            raise self._refusal(
                f"The playground needs two columns of numbers that vary, and {self.name} has "
                f"{f'only {listing(self.numbers)}' if self.numbers else 'none'}."
            )
        if len(self.targets) < 3:
            raise self._refusal(
                f"Besides {listing(self.numbers)}, {self.name} needs a column to predict: "
                f"numbers, or 2 to {MAX_CLASSES} classes."
            )

    def _sort_column(self, column: pl.Series, kind: ColumnType) -> None:
        values = column.filter(column.is_finite()) if kind == "number" else column.drop_nulls()
        distinct = values.n_unique()
        if distinct < 2:
            self.unusable[column.name] = "only one value" if distinct else "no values"
        elif column.dtype.is_temporal():
            self.unusable[column.name] = "dates or times"
        elif kind != "number" and distinct > MAX_CLASSES:
            self.unusable[column.name] = f"{distinct:,} classes, and the limit is {MAX_CLASSES}"
        elif kind not in ("number", "category"):
            self.unusable[column.name] = "neither numbers nor classes"
        else:
            if kind == "number":
                self.numbers.append(column.name)
            if distinct <= MAX_CLASSES and _is_classified(column, kind):
                self.classes.append(column.name)

    def _refusal(self, message: str) -> MoonletError:
        """With what may explain it, such as which sheet was read."""
        reasons = [self._reason(name) for name in self.unusable][:3]
        return MoonletError(" ".join([message, *reasons, *self.notes]))

    def _reason(self, name: str) -> str:
        return f"{quoted(name)} has {self.unusable[name]}."

    def choose(self, settings: Settings) -> Settings:
        """The settings with all three columns named. Those left blank get a likely one."""
        axes = [self._find(settings, part, self.numbers) for part in ("x1", "x2")]
        target = self._find(settings, "target", self.targets) or self._likely_target(axes)
        spare = [name for name in self.numbers if name not in (target, *axes)]
        spare.sort(key=self.classes.__contains__)  # measurements make better axes than codes
        x1, x2 = (name or (spare.pop(0) if spare else target) for name in axes)
        if len({target, x1, x2}) < 3:
            raise SettingError(
                f"To predict {quoted(target)}, choose two other columns of numbers, "
                "different from each other.",
                *COLUMNS,
            )
        return replace(settings, target=target, x1=x1, x2=x2)

    def _likely_target(self, taken: list[str]) -> str:
        """The last column, unless it holds numbers and another names classes in words."""
        free = [name for name in self.targets if name not in taken]
        words = [name for name in free if name not in self.numbers]
        return words[0] if words and free[-1] not in words else free[-1]

    def _find(self, settings: Settings, part: str, usable: list[str]) -> str:
        wanted = getattr(settings, part)
        try:
            name = wanted and find_column(wanted, self.frame.columns)
        except MoonletError as error:
            raise SettingError(str(error), part) from None
        if name in self.unusable:
            raise SettingError(self._reason(name), part)
        if name and name not in usable:
            raise SettingError(f"{quoted(name)} cannot be used there. Try {listing(usable)}.", part)
        return name


def _is_classified(column: pl.Series, kind: ColumnType) -> bool:
    """By the same rule as `moonlet train`."""
    table = as_table(column.unique().to_frame(), {column.name: kind})
    return choose_task(table, [column.name])[0] == "classification"


def _read_within_limit(source: TableFile) -> pl.DataFrame:
    frames, cells = [], 0
    for rows in source.batches():
        frames.append(rows.frame)
        if (cells := cells + len(rows) * rows.frame.width) > MAX_CELLS:
            raise MoonletError(
                f"{source.name} has more than {MAX_CELLS:,} cells, the playground's limit. "
                "Give it a sample of the rows."
            )
    if not frames:
        raise MoonletError(f"{source.name} has no rows that can be read.")
    return pl.concat(frames)
