"""Which rows each record of the tape covers: an epoch's batches, and then its validation."""

from typing import NamedTuple

import numpy as np

from moonlet.engine.compiling import WORK


class RecordRange(NamedTuple):
    """Records `first` to `last` of an epoch, for `epochs` epochs. Several epochs must be whole."""

    first: int
    last: int
    epochs: int


class ScheduledRecords(NamedTuple):
    """A range's records, with all but the fields that change from update to update."""

    records: np.ndarray
    batches: np.ndarray
    """Each record's batch, counted from the start of the range's first epoch."""
    updates: int


class Routines(NamedTuple):
    """The tape's three routines, as ranges of its phases, and the most rows they take at once."""

    accumulate: tuple[int, int]
    learn: tuple[int, int]
    validate: tuple[int, int]
    piece: int
    validation_piece: int


class BatchSchedule:
    def __init__(self, routines: Routines, batch: int, rows: int, validation_rows: int) -> None:
        self.routines, self.batch, self.piece = routines, batch, routines.piece
        self.rows, self.validation_rows = rows, validation_rows
        self.batches = -(-rows // self.batch)
        self._pieces = -(-self.batch // self.piece)
        whole, rest = divmod(rows, self.batch)
        self._training = whole * self._pieces + -(-rest // self.piece)
        self.length = self._training + -(-validation_rows // routines.validation_piece)
        """Records in an epoch."""
        self._latest: tuple[RecordRange, ScheduledRecords] | None = None

    def records_for(self, span: RecordRange) -> ScheduledRecords:
        if self._latest is None or self._latest[0] != span:
            self._latest = span, self._make_records(*span)
        return self._latest[1]

    def _make_records(self, first: int, last: int, epochs: int) -> ScheduledRecords:
        routines, split = self.routines, min(max(first, self._training), last)
        one_epoch = np.zeros(last - first, WORK)
        one_epoch["epoch_scale"] = 1
        training, validation = one_epoch[: split - first], one_epoch[split - first :]

        batch, piece = np.divmod(np.arange(first, split), self._pieces)
        batch_rows = np.minimum(self.batch, self.rows - batch * self.batch)
        offset = piece * self.piece
        completes = offset + self.piece >= batch_rows
        training["last_phase"] = np.where(completes, routines.learn[1], routines.accumulate[1])
        training["start"], training["offset"] = batch * self.batch + offset, offset
        training["rows"] = np.minimum(self.piece, batch_rows - offset)
        training["accumulate"], training["scale"] = piece > 0, 1 / batch_rows

        if len(validation):
            start = (np.arange(split, last) - self._training) * routines.validation_piece
            validation["first_phase"], validation["last_phase"] = routines.validate
            validation["start"] = start
            validation["rows"] = np.minimum(routines.validation_piece, self.validation_rows - start)

        words = one_epoch.view(np.int64)  # Plain words are copied faster than records.
        records = np.tile(words, (epochs, 1)).view(WORK)
        epoch = records["epoch"] = np.arange(epochs)[:, None]
        batch = np.concatenate([batch, np.full(len(validation), self.batches - 1)])
        updates = epochs * int(np.count_nonzero(completes))
        return ScheduledRecords(records.ravel(), (batch + epoch * self.batches).ravel(), updates)
