"""Results as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl

from moonlet.data.schema.numbers import NUMBER

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\u{ff1d}\u{ff0b}\u{ff0d}\u{ff20}])"
_END = "\0\n"  # of a row, unlike a line end within a cell


def write_csv(batches: Iterable[tuple[pl.DataFrame, np.ndarray]], file: IO[bytes]) -> None:
    """Write frames under one header, in UTF-8. No cell or column name can run as a formula.

    Each frame comes with its rows' positions. One that is passed over gets an empty line: a
    spreadsheet shows that as a row, and programs skip it.
    """
    last = -1
    for frame, positions in batches:
        if last < 0:
            header = _as_text(pl.Series(frame.columns)).to_frame().transpose()
            file.write(header.write_csv(include_header=False).encode())
        text = (pl.String, pl.Categorical, pl.Enum)
        safe = pl.DataFrame({c.name: _as_text(c) if c.dtype in text else c for c in frame})
        gaps, last = np.diff(positions, prepend=last) - 1, positions[-1]
        if gaps.any():
            rows = safe.write_csv(include_header=False, line_terminator=_END).split(_END)
            lines = "".join("\n" * gap + row + "\n" for gap, row in zip(gaps, rows, strict=False))
        else:
            lines = safe.write_csv(include_header=False)
        file.write(lines.encode())


def _as_text(cells: pl.Series) -> pl.Series:
    """Put a spreadsheet's own mark for text, an apostrophe, before formulas but not numbers."""
    text = pl.first().cast(pl.String)
    harmless = pl.any_horizontal(text.str.contains(form) for form in ["^[-+]+$", *NUMBER.values()])
    marked = pl.when(text.str.contains(_FORMULA) & ~harmless).then("'" + text).otherwise(text)
    return cells.to_frame().select(marked).to_series().alias(cells.name)
