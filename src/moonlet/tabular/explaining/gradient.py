"""The gradient of a regressor's predictions with respect to the table's own numbers."""

from dataclasses import replace

import numpy as np

from moonlet.data.table import Table
from moonlet.features.encoder import Encoder
from moonlet.features.numeric import VALUE
from moonlet.features.target import Quantities
from moonlet.tabular.fitted.model import Model

_SLAB_CELLS = 1 << 21
_STEP = 2.0**-8  # Of a column's spread. It balances the encoding's curvature against float32.
# Ramps meet at values that training rows had. There the slope is the mean of those on either side.
_NUDGE = 2e-5


def input_gradient(model: Model, table: Table, n_jobs: int | None = None) -> np.ndarray:
    """Of shape (rows, targets, the model's columns), in the user's units.

    It is 0 for a column that is not used, and NaN for a gap or a column that is not a number.
    """
    encoder, target = model.encoder, model.target
    assert isinstance(target, Quantities)
    gradient = np.full((len(table), target.outputs, len(encoder.types)), np.nan)
    gradient[:, :, [kind == "empty" for kind in encoder.types.values()]] = 0
    places = {name: at for at, name in enumerate(encoder.types)}
    nudge = np.zeros(encoder.width, np.float32)
    nudge[: encoder.width - len(encoder.coded)] = _NUDGE
    slab = max(1, _SLAB_CELLS // (encoder.width * target.outputs))
    for start in range(0, len(table), slab):
        rows = table.take(slice(start, start + slab))
        X = encoder.transform(rows)
        values = target.decode(model.ensemble.predict(X, n_jobs))
        is_free = (values > target.low) & (values < target.high)  # A bound holds it flat.
        sides = (model.ensemble.input_gradient(X + side, n_jobs) for side in (nudge, -nudge))
        slopes = sum(sides) * (is_free * target.scale / 2)[:, :, None]
        for name in encoder.sources:
            if encoder.types[name] == "number":
                column = np.einsum("rti,ri->rt", slopes, _encoding_slopes(encoder, rows, name))
                column[np.isnan(rows.column(name))] = np.nan
                gradient[start : start + slab, :, places[name]] = column
    return gradient


def _encoding_slopes(encoder: Encoder, table: Table, name: str) -> np.ndarray:
    """How each of the encoder's outputs changes with a column.

    The encodings are smooth, so central differences are precise, and need no second formula.
    """
    numbers, values = encoder.numbers, table.column(name).astype(np.float64)
    scales = numbers.scale[
        (numbers.source == encoder.sources.index(name)) & (numbers.kind == VALUE)
    ]
    step = _STEP / scales[0] if len(scales) else 0.0
    sides, moved = [], replace(table, numbers=table.numbers.astype(np.float64))
    for side in values + step, values - step:
        moved.column(name)[:] = side
        sides.append(encoder.transform(moved).astype(np.float64))
    slopes = (sides[0] - sides[1]) / (2 * step or 1)
    if encoder.derived:  # What is looked up is flat between its jumps.
        slopes[:, : encoder.derived.means_width] = 0
    return slopes
