"""Results as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import IO

import polars as pl

from moonlet.tables.numerals import NUMBER

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\u{ff1d}\u{ff0b}\u{ff0d}\u{ff20}])"


def write_csv(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write frames under one header, in UTF-8. No cell or column name can run as a formula."""
    for number, frame in enumerate(batches):
        if number == 0:
            header = _as_text(pl.Series(frame.columns)).to_frame().transpose()
            file.write(header.write_csv(include_header=False).encode())
        text = (pl.String, pl.Categorical, pl.Enum)
        safe = pl.DataFrame({c.name: _as_text(c) if c.dtype in text else c for c in frame})
        # A lone missing cell would be a blank line, which readers skip.
        null = '""' if frame.width == 1 else ""
        file.write(safe.write_csv(include_header=False, null_value=null).encode())


def _as_text(cells: pl.Series) -> pl.Series:
    """Put a spreadsheet's own mark for text, an apostrophe, before formulas but not numbers."""
    text = pl.first().cast(pl.String)
    harmless = pl.any_horizontal(text.str.contains(form) for form in ["^[-+]+$", *NUMBER.values()])
    marked = pl.when(text.str.contains(_FORMULA) & ~harmless).then("'" + text).otherwise(text)
    return cells.to_frame().select(marked).to_series().alias(cells.name)
