"""Which students fit a budget of flash. Untrained drafts are measured by the C export itself."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.errors import MoonletError
from moonlet.evaluation.score import Score
from moonlet.features.categorical import FEW_LEVELS
from moonlet.features.encoder import Encoder
from moonlet.features.target import Classes
from moonlet.tabular import notes
from moonlet.tabular.compact.quantization import quantize
from moonlet.tabular.compact.slimming import with_commonest, without_components
from moonlet.tabular.compact.student import Size, StudentTrainer
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.fitted.intervals import Intervals
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.fitted.trend import Trend
from moonlet.tabular.settings import Settings

FlashOf = Callable[[Model], int]
"""`export.flash_bytes`. Exports are built on models, so whoever calls `fit` hands it in."""

SMALLEST = Size((4,), ramps=0, bits=8)
_MOST_UNITS = 256
_ENCODER_SHARE = 0.6  # Of the bytes beyond the least, for levels and terms.
_LEVELS = np.geomspace(FEW_LEVELS, 50_000, 45).astype(int).tolist()
_DRAFT_ROWS, _DRAFT_ERRORS = 64, 2000


@dataclass(frozen=True)
class Flash:
    """The budget in `settings.compact`, for the students that `students` would train."""

    settings: Settings
    flash_of: FlashOf
    students: StudentTrainer
    rows: Labelled
    time: str | None
    """The column along which a trend may go on."""

    def check(self) -> None:
        """Refuse a budget that not even the smallest student meets."""
        least = self._least(self.students.encoder.plain)
        if least > self.settings.compact:
            raise MoonletError(notes.too_little_flash(int(self.settings.compact), least))

    def slimmed(self, encoder: Encoder) -> Encoder:
        """With as many levels and terms as leave room for a network. See `with_commonest`."""
        budget = self.settings.compact
        if encoder.derived and self._least(encoder) > _ENCODER_SHARE * budget:
            encoder = encoder.plain
        least = self._least(encoder)
        room = least + _ENCODER_SHARE * (budget - least)
        if self._bytes(encoder, SMALLEST) <= room:
            return encoder
        encoder = replace(encoder, texts=[without_components(text) for text in encoder.texts])

        def is_too_large(levels: int) -> bool:
            return self._bytes(with_commonest(encoder, self.rows.table, levels), SMALLEST) > room

        levels = _LEVELS[bisect_left(_LEVELS, True, lo=1, key=is_too_large) - 1]
        return with_commonest(encoder, self.rows.table, levels)

    def fits(self, size: Size) -> bool:
        return self._bytes(self.students.encoder, size) <= self.settings.compact

    def widest(self, depth: int, ramps: int, bits: int) -> Size | None:
        sizes = [Size((units,) * depth, ramps, bits) for units in range(4, _MOST_UNITS + 1, 2)]
        fitting = bisect_left(sizes, True, key=lambda size: not self.fits(size))
        return sizes[fitting - 1] if fitting else None

    def _least(self, encoder: Encoder) -> int:
        return self._bytes(with_commonest(encoder, self.rows.table, _LEVELS[0]), SMALLEST)

    def _bytes(self, encoder: Encoder, size: Size) -> int:
        """The draft has every part that the model may get, and no equal arrays to store once."""
        random, target = np.random.default_rng(0), self.students.target
        X = np.zeros((_DRAFT_ROWS, encoder.width), np.float32)
        rows = Examples(X, random.random((_DRAFT_ROWS, target.outputs)))
        network = replace(self.students, encoder=encoder).untrained(size, rows, 0)
        for index, name, parameter in network.stack.parameters():
            sizes = 2.0 ** random.integers(-20, 0, (parameter.height, 1))  # For unlike steps.
            values = sizes * random.random((parameter.height, parameter.width))
            network.layers[index].assign(name, values)
        quantize(network, size.bits)
        ensemble, intervals = Ensemble([network], [1.0]), None
        if isinstance(target, Classes):
            ensemble = replace(ensemble, floor=1e-6)
            target = replace(target, threshold=None if self.settings.threshold is None else 0.5)
        else:
            intervals = Intervals.fit(*random.random((2, _DRAFT_ERRORS, target.outputs)))
            if self.time in encoder.sources:
                trend = Trend(
                    encoder.output_of(self.time), 0.5, *random.random((2, target.outputs))
                )
                ensemble = replace(ensemble, trend=trend)
        table, score = self.rows.table, Score({}, {}, 0, "")
        return self.flash_of(
            Model(
                encoder,
                ensemble,
                target,
                intervals,
                table.conventions,
                table.named,
                score,
                [],
                self.settings,
            )
        )
