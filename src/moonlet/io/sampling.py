"""What schema inference is shown of a file: a sample of its first batch, and more if need be."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from moonlet.data.cells import Cells, read_cells
from moonlet.data.schema.inference import SchemaInference, sample_rows
from moonlet.data.spelling import MISSING
from moonlet.data.table import Conventions
from moonlet.io.columns import cast_plain_numbers

_SIZED_ROWS = 2000


def sample_columns(
    batch: pl.DataFrame, columns: Mapping[str, str]
) -> tuple[dict[str, Cells], dict[str, list[str]]]:
    """The columns that have a dtype and some values, and a sample of the text of the others.

    `columns` maps the names to give them to those in the batch.
    """
    dtypes, chosen = batch.schema, batch[sample_rows(len(batch), len(columns))]
    typed = {n: read_cells(n, batch[own]) for n, own in columns.items() if dtypes[own] != pl.String}
    stored = {name: cells for name, cells in typed.items() if not cells.is_blank}
    return stored, {
        name: _texts(chosen[own]) for name, own in columns.items() if name not in stored
    }


def add_evidence(
    inference: SchemaInference, batches: Iterator[pl.DataFrame], columns: Mapping[str, str]
) -> None:
    """Read on while some column is blank, or has cells with two readings."""
    while (names := inference.open_columns()) and (batch := next(batches, None)) is not None:
        for name in names:
            text = batch[columns[name]].cast(pl.String).drop_nulls()
            if inference.evidence[name].is_blank:
                text = text.filter(~text.str.strip_chars().str.to_lowercase().is_in(list(MISSING)))
                text = text.gather(sample_rows(len(text), len(columns)))
            else:  # A cell such as 12 shows no convention.
                text = text.filter(text.str.contains("[.,/]|[0-9]-")).unique(maintain_order=True)
            inference.add(name, text.to_list())


def describe_numbers(
    columns: Mapping[str, pl.Series], conventions: Conventions
) -> tuple[list[str], Conventions]:
    """The columns that Polars can read as floats, and the conventions that sizes suggest."""
    plain, fractions, thousands = [], [], []
    for name, column in columns.items():
        if column.dtype != pl.String and not column.dtype.is_numeric():
            continue
        cells = column.head(_SIZED_ROWS)
        numbers = cast_plain_numbers(cells, conventions)
        # With a decimal comma, Polars would read 1.500 as one and a half.
        is_plain = cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
        if is_plain and conventions.get("decimal") != "comma":
            plain.append(name)
        sizes = np.nan_to_num(abs(numbers.to_numpy()), posinf=2)
        if (sizes > 1).sum() < (sizes > 0).sum() / 2 and name not in conventions["units"]:
            fractions.append(name)
        elif (sizes >= 1000).any() and not (sizes % 1 > 0).any():
            thousands.append(name)
    return plain, Conventions(fractions=fractions, thousands=thousands)


def _texts(cells: pl.Series) -> list[str]:
    text = cells if isinstance(cells.dtype, pl.String) else cells.cast(pl.String)
    return [cell for cell in text.to_list() if cell is not None]
