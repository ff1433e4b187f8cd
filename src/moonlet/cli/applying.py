"""A saved model applied to a file, a batch at a time: what `predict` and `evaluate` share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from moonlet.adapter import AnyModel, MatrixModel, adapt
from moonlet.data.frames import as_table
from moonlet.data.names import find_columns
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile
from moonlet.io.rows import FileBatch
from moonlet.loading import load_bare
from moonlet.notes import Note, counted, listing, quoted
from moonlet.tabular.fitted.prediction import Prediction, batch_slices
from moonlet.tabular.monitoring.drift import bin_counts, drift_notes
from moonlet.tabular.monitoring.familiarity import UnfamiliarRows


def open_model(path: str) -> AnyModel:
    return adapt(load_bare(path))


class PredictedBatch(NamedTuple):
    rows: FileBatch
    table: Table
    """The inputs and any targets, under the model's names for them."""
    prediction: Prediction


class FilePredictor:
    """Iterates over batches. `targets` are the file's columns that hold the true answers."""

    def __init__(
        self,
        model: AnyModel,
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
                levels=None if isinstance(model, MatrixModel) else model.levels,
                keep=keep,
                keeps_blank_rows=not (targets or isinstance(model, MatrixModel)),
            )
        else:
            self.file = TableFile(path, options, keep=keep)
            self.columns = self._by_position(keep, targets)
        self._unfamiliar, self._bin_counts = UnfamiliarRows(), np.zeros(1)

    def __iter__(self) -> Iterator[PredictedBatch]:
        for rows in self.file.batches():
            pairs = zip(self.types, self.columns, strict=True)
            frame = pl.DataFrame({ours: rows.frame[theirs] for ours, theirs in pairs})
            table = as_table(frame, self.types, self.file.conventions)
            self.count += len(rows)
            if isinstance(self.model, MatrixModel):
                self._require_finite(table, rows)
            else:
                self._bin_counts = self._bin_counts + bin_counts(self.model, table)
            self._unfamiliar.add(table, self.model.unfamiliar(table))
            for chosen in batch_slices(len(rows), self.model.target):
                part = table.take(chosen)
                yield PredictedBatch(rows.take(chosen), part, self.model.predict(part))
        if not self.count:
            raise MoonletError(f"{self.file.name} has no rows that can be read.")

    @property
    def notes(self) -> list[Note]:
        """Complete after the last batch."""
        drift = (
            [] if isinstance(self.model, MatrixModel) else drift_notes(self.model, self._bin_counts)
        )
        return self.file.notes + drift + self._unfamiliar.notes()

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

    def _require_finite(self, table: Table, rows: FileBatch) -> None:
        if not (is_finite := np.isfinite(table.numbers[:, : len(self.model.types)])).all():
            row, column = np.argwhere(~is_finite)[0]
            raise MoonletError(
                f"{self.file.at(rows.lines[row])}, column {quoted(self.columns[column])}: "
                f"a {self.model.kind} cannot take a missing or infinite value."
            )
