"""A saved model applied to a file, a batch at a time: what `predict` and `evaluate` share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from moonlet.cli.models import MatrixModel
from moonlet.cli.output import worded
from moonlet.data.frames import as_table
from moonlet.data.names import find_columns
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile
from moonlet.io.rows import FileBatch
from moonlet.notes import counted, listing, quoted
from moonlet.tabular.model import TableModel, count_rows

_UNSEEN, _FAR_OUT = "a category not seen in training", "a number far outside the training range"


class Batch(NamedTuple):
    rows: FileBatch
    frame: pl.DataFrame
    """The inputs and any targets, under the model's names for them."""
    table: Table
    outputs: np.ndarray
    """Probabilities of shape (rows, classes), or values of shape (rows, targets)."""


class Application:
    """Iterates over batches. `targets` are the file's columns that hold the true answers."""

    def __init__(
        self,
        model: TableModel | MatrixModel,
        path: str,
        options: ReadOptions,
        *,
        keep: Sequence[str] = (),
        targets: Sequence[str] = (),
    ) -> None:
        self.model, self.count = model, 0
        self.types = {**model.types, **(model.target.types if targets else {})}
        if model.named:
            self.columns = [*model.types, *targets]
            if inputs := [name for name in targets if name in model.types]:
                raise MoonletError(f"{listing(inputs)} is an input of the model, not its target.")
            types = dict(zip(self.columns, self.types.values(), strict=True))
            self.file = TableFile(
                path,
                options,
                types=types,
                conventions=model.conventions,
                keep=keep,
                keeps_blank_rows=isinstance(model, TableModel) and not targets,
            )
        else:
            self.file = TableFile(path, options, keep=keep)
            self.columns = self._by_position(keep, targets)
        self._odd_rows: Counter[str] = Counter()
        self._odd_columns: dict[str, dict[str, None]] = defaultdict(dict)

    def __iter__(self) -> Iterator[Batch]:
        for rows in self.file.batches():
            pairs = zip(self.types, self.columns, strict=True)
            frame = pl.DataFrame({ours: rows.frame[theirs] for ours, theirs in pairs})
            table = as_table(frame, self.types, self.file.conventions)
            self.count += len(rows)
            yield Batch(rows, frame, table, self._predict(table, rows))
        if not self.count:
            raise MoonletError(f"{self.file.name} has no rows that can be read.")

    @property
    def notes(self) -> list[str]:
        """Complete after the last batch."""
        return worded(self.file.notes) + [
            f"{counted(count, 'row')} had {what}, in {listing(self._odd_columns[what])}."
            for what, count in self._odd_rows.items()
        ]

    def _by_position(self, keep: Sequence[str], targets: Sequence[str]) -> list[str]:
        """For a model whose inputs have no names: all other columns, in the file's order."""
        targets, keep = (find_columns(names, self.file.names) for names in (targets, keep))
        inputs = [name for name in self.file.types if name not in targets]
        if len(inputs) > len(self.model.types):
            inputs = [name for name in inputs if name not in keep]
        if len(inputs) != len(self.model.types):
            raise MoonletError(
                f"The model takes {counted(len(self.model.types), 'column')} by position, but "
                f"{self.file.name} has {len(inputs):,}: {listing(inputs)}. Columns named by "
                "predict's --keep or evaluate's --target are not counted."
            )
        return inputs + targets

    def _predict(self, table: Table, rows: FileBatch) -> np.ndarray:
        if isinstance(self.model, MatrixModel):
            X = table.numbers[:, : len(self.model.types)]
            if not np.isfinite(X).all():
                row, column = np.argwhere(~np.isfinite(X))[0]
                raise MoonletError(
                    f"{self.file.at(rows.lines[row])}, column {quoted(self.columns[column])}: "
                    f"a {self.model.kind} cannot take a missing or infinite value."
                )
            return self.model.outputs_of(X).reshape(len(X), -1)
        prediction = self.model.predict(table)
        for what, masks in (_UNSEEN, prediction.unseen), (_FAR_OUT, prediction.far_out):
            if masks:
                self._odd_rows[what] += count_rows(masks)
                self._odd_columns[what] |= dict.fromkeys(masks)
        return prediction.outputs
