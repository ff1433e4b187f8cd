"""Results as CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl

from moonlet.data.schema.numbers import NUMBER

_SIGNS = "=+\\-@\uff1d\uff0b\uff0d\uff20"
_FORMULA = rf"^(?:[\t\r]|\s*[{_SIGNS}])"
# A spreadsheet that splits on semicolons or tabs starts a new cell at each, and at each line end.
# Quotes do not stop that, since they count only at the start of what it takes for a cell.
_BREAKS = r";\t\r\n"
_INNER_FORMULA = re.compile(
    rf'(?<=[{_BREAKS}])(?=[^\S\t\r\n]*"*[{_SIGNS}])(?! *[-+][0-9.,]* *([{_BREAKS}]|$))'
)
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
            file.write(_lines(header, "\n").encode())
        text = (pl.String, pl.Categorical, pl.Enum)
        safe = pl.DataFrame({c.name: _as_text(c) if c.dtype in text else c for c in frame})
        gaps, last = np.diff(positions, prepend=last) - 1, positions[-1]
        if gaps.any():
            rows = _lines(safe, _END).split(_END)
            lines = "".join("\n" * gap + row + "\n" for gap, row in zip(gaps, rows, strict=False))
        else:
            lines = _lines(safe, "\n")
        file.write(lines.encode())


def _lines(frame: pl.DataFrame, end: str) -> str:
    return frame.write_csv(include_header=False, line_terminator=end, quote_style="never")


def _as_text(cells: pl.Series) -> pl.Series:
    """Put a spreadsheet's own mark for text, an apostrophe, before formulas but not numbers.

    Then quote the cells that hold any usual separator.
    """
    cells = cells.cast(pl.String)
    if len(risky := cells.filter(cells.str.contains(rf'[{_BREAKS}][\s"]*[{_SIGNS}]')).unique()):
        cells = cells.replace(risky, [_INNER_FORMULA.sub("'", cell) for cell in risky])
    text = pl.first()
    harmless = pl.any_horizontal(text.str.contains(form) for form in ["^[-+]+$", *NUMBER.values()])
    marked = pl.when(text.str.contains(_FORMULA) & ~harmless).then("'" + text).otherwise(text)
    in_quotes = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    quoted = pl.when(text.str.contains(f'[,"{_BREAKS}]|^$')).then(in_quotes).otherwise(text)
    return cells.to_frame("text").select(marked).select(quoted).to_series().alias(cells.name)
