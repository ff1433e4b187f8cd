"""Which rows each record of the tape covers: an epoch's batches, and then its validation."""

from typing import NamedTuple

import numpy as np

from moonlet.engine.compiling import WORK
from moonlet.network.trainer import Trainer


class Stretch(NamedTuple):
    """Records `first` to `last` of an epoch, for `epochs` epochs. Several epochs must be whole."""

    first: int
    last: int
    epochs: int


class Entries(NamedTuple):
    """A stretch's records, with all but the fields that change from update to update."""

    records: np.ndarray
    batches: np.ndarray
    """Each record's batch, counted from the start of the stretch's first epoch."""
    updates: int


class Timetable:
    def __init__(self, trainer: Trainer, rows: int, validation_rows: int) -> None:
        self.trainer, self.rows, self.validation_rows = trainer, rows, validation_rows
        self.batch, self.piece = trainer.blueprint.batch, trainer.plan.piece
        self.batches = -(-rows // self.batch)
        self._pieces = -(-self.batch // self.piece)
        whole, rest = divmod(rows, self.batch)
        self._training = whole * self._pieces + -(-rest // self.piece)
        self.length = self._training + -(-validation_rows // trainer.validation_piece)
        """Records in an epoch."""
        self._latest: tuple[Stretch, Entries] | None = None

    def entries(self, stretch: Stretch) -> Entries:
        if self._latest is None or self._latest[0] != stretch:
            self._latest = stretch, self._entries(*stretch)
        return self._latest[1]

    def _entries(self, first: int, last: int, epochs: int) -> Entries:
        trainer, split = self.trainer, min(max(first, self._training), last)
        one_epoch = np.zeros(last - first, WORK)
        training, validation = one_epoch[: split - first], one_epoch[split - first :]

        batch, piece = np.divmod(np.arange(first, split), self._pieces)
        batch_rows, offset = (
            np.minimum(self.batch, self.rows - batch * self.batch),
            piece * self.piece,
        )
        completes = offset + self.piece >= batch_rows
        training["last_phase"] = np.where(completes, trainer.learn[1], trainer.accumulate[1])
        training["start"], training["offset"] = batch * self.batch + offset, offset
        training["rows"], training["accumulate"] = (
            np.minimum(self.piece, batch_rows - offset),
            piece > 0,
        )
        training["scale"], training["portion"] = 1 / batch_rows, batch_rows / self.rows

        if len(validation):
            start = (np.arange(split, last) - self._training) * trainer.validation_piece
            validation["first_phase"], validation["last_phase"] = trainer.validate
            validation["start"] = start
            validation["rows"] = np.minimum(trainer.validation_piece, self.validation_rows - start)
            validation["scale"], validation["portion"] = 1 / self.validation_rows, 1

        records = np.tile(one_epoch.view(np.int64), (epochs, 1)).view(
            WORK
        )  # Plain words copy faster.
        epoch = records["epoch"] = np.arange(epochs)[:, None]
        batches = (
            np.concatenate([batch, np.full(len(validation), self.batches - 1)])
            + epoch * self.batches
        )
        return Entries(records.ravel(), batches.ravel(), epochs * int(np.count_nonzero(completes)))
