"""`as_table`: frames, arrays and lists to a `Table`, with the same result from every library."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from moonlet.data import notes
from moonlet.data.cells import Cells, Column, read_as_text, read_cells
from moonlet.data.containers import Columns, columns_of
from moonlet.data.convert import category_keys, convert, is_gap_column
from moonlet.data.limits import check_width
from moonlet.data.names import find_column, match_columns, positional_names
from moonlet.data.schema.inference import SchemaInference, sample_rows
from moonlet.data.spelling import MANY_LEVELS, lookalike_note
from moonlet.data.stored import add_stored_columns
from moonlet.data.table import LARGEST_EXACT, ColumnType, Conventions, Table, Types
from moonlet.errors import MoonletError
from moonlet.notes import Note


def as_table(
    data: Any,
    types: Types | None = None,
    conventions: Conventions | None = None,
    categorical: Collection[str | int] = (),
) -> Table:
    """Type the columns of a pandas, Polars or Arrow frame, an array, a dict or a list of rows.

    Text is typed as it is in a file. Booleans and categorical dtypes are categories.

    Parameters
    ----------
    data
        The rows. A `Table` is accepted too. A float array is shared, not copied.
    types, conventions : optional
        Those of the training table. The result then has exactly these columns, in this order:
        matched by name, or by position if either side has no names.
    categorical : collection of str or int, optional
        Columns, by name or position from 0, that are categories whatever they look like.

    Examples
    --------
    >>> dict(as_table({"size": [1.5, None], "city": ["Oslo", "Rome"]}).types)
    {'size': 'number', 'city': 'category'}
    """
    if isinstance(data, Table) and not categorical:
        if types is None or list(types.items()) == list(data.types.items()):
            return data
        if types.items() <= data.types.items():
            return data.select(list(types))
    is_matrix = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu"
    if is_matrix and not categorical and _needs_no_conversion(data, types, conventions):
        return _from_matrix(data, types)
    columns = columns_of(data)
    if columns.named:
        return _from_columns(columns, types, conventions, categorical)
    names = list(types or columns.names)
    try:
        table = _from_columns(columns, types, conventions, categorical)
    except MoonletError as error:
        if isinstance(error.args[0], Note):
            error.args = (notes.by_position(error.args[0], names),)
        raise
    return replace(table, notes=[notes.by_position(note, names) for note in table.notes])


def _needs_no_conversion(
    matrix: np.ndarray, types: Types | None, conventions: Conventions | None
) -> bool:
    """Whether an array of numbers can stand for these columns as it is."""
    if types is not None:
        has_codes = (conventions or {}).get("missing")
        return {"number", "empty"}.issuperset(types.values()) and not has_codes
    return matrix.dtype.kind == "f" or not _may_have_long_integers(matrix)


def _may_have_long_integers(matrix: np.ndarray) -> bool:
    ends = (end.reduce(matrix, None, initial=0) for end in (np.fmin, np.fmax))
    return any(LARGEST_EXACT < abs(float(end)) <= 2**64 for end in ends)


def _from_matrix(array: np.ndarray, types: Types | None) -> Table:
    """The whole array at once, with no work per column."""
    rows, width = array.shape
    numbers = array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
    if types is None:
        check_width(width, "The table")
        if not array.size:
            raise MoonletError(f"The table is empty: its shape is {array.shape}.")
        names = positional_names(width)
        empty = np.isnan(numbers[0])
        empty[empty] = np.isnan(numbers[:, empty]).all(axis=0)
        kinds: list[ColumnType] = ["empty" if gap else "number" for gap in empty]
        types = dict(zip(names, kinds, strict=True))
    elif width != len(types):
        match_columns(positional_names(width), types, named=False)  # raises
    return Table(types, numbers, np.empty((rows, 0), np.int32), named=False)


def _from_columns(
    data: Columns,
    types: Types | None,
    trained: Conventions | None,
    categorical: Collection[str | int],
) -> Table:
    names, has_model = data.names, types is not None
    matched = dict(zip(names, names, strict=True))
    if types is not None:
        matched, trained = match_columns(names, types, data.named), trained or Conventions()
    fixed: dict[str, ColumnType] = dict(types or {})
    fixed |= {find_column(name, matched): "category" for name in categorical}
    is_in_place = list(matched.values()) == names and len(fixed) in (0, len(names))
    if is_in_place and not categorical and (matrix := data.matrix()) is not None:
        # A frame's integers are floats in the matrix, if it has floats too.
        is_exact = has_model or not _may_have_long_integers(matrix)
        if is_exact and _needs_no_conversion(matrix, types, trained):
            table = _from_matrix(matrix, types)
            types = types or dict(zip(names, table.types.values(), strict=True))
            return replace(table, types=types, named=data.named, conventions=trained or {})
    if not has_model and not (names and data.rows):
        raise MoonletError(f"The table is empty: it has {data.rows} rows and {len(names)} columns.")

    position = {name: at for at, name in enumerate(names)}
    columns = {n: data.column(position[m]) for n, m in matched.items() if fixed.get(n) != "empty"}
    cells = {
        name: (read_as_text if has_model and fixed[name] == "category" else read_cells)(
            name, column
        )
        for name, column in columns.items()
    }
    found, conventions, remarks = _infer_schema(
        cells, data.rows, fixed, trained if has_model else None
    )
    found = {name: fixed.get(name) or found[name] for name in types or names}
    categories = sum(kind == "category" for kind in found.values())
    numbers = np.empty((len(found) - categories, data.rows))
    codes = np.empty((categories, data.rows), np.int32)
    free_numbers, free_codes = iter(numbers), iter(codes)
    levels, spellings = {}, {}
    for name, kind in found.items():
        if kind == "empty":
            next(free_numbers)[:] = np.nan
        elif kind == "category":
            text = read_as_text(name, columns[name]) if cells[name].texts is None else cells[name]
            next(free_codes)[:], levels[name], spellings[name] = _category(name, text, conventions)
            if not has_model and len(levels[name]) < MANY_LEVELS:
                remarks += lookalike_note(name, levels[name])
        else:
            next(free_numbers)[:], spellings[name] = _numbers(
                name, columns[name], cells[name], kind, conventions, has_model
            )
            if spellings[name] and not has_model:
                remarks.append(notes.words_among_numbers(name, spellings[name][:6]))
                conventions.setdefault("words", []).append(name)
            elif spellings[name] and is_gap_column(name, conventions):
                remarks.append(notes.new_words_among_numbers(name, spellings[name][:6]))
    spellings = {name: texts for name, texts in spellings.items() if texts}
    return Table(found, numbers.T, codes.T, levels, data.named, conventions, remarks, spellings)


def _infer_schema(
    columns: Mapping[str, Cells], rows: int, fixed: Types, trained: Conventions | None
) -> tuple[dict[str, ColumnType], Conventions, list[Note]]:
    def cells_in(name: str, chosen: np.ndarray | slice) -> list[str]:
        texts = columns[name].texts or []
        return [texts[code] for code in columns[name].values[chosen].tolist() if code >= 0]

    if trained is None:
        names = [name for name, cells in columns.items() if cells.kind == "text"]
    else:  # A model has settled all but how numbers and dates are written.
        names = [n for n, c in columns.items() if c.texts is not None and fixed[n] != "category"]
        if not names and not any(cells.zone for cells in columns.values()):
            return {}, trained, []
    chosen = sample_rows(rows, len(columns))
    sample = {name: cells_in(name, chosen) for name in names}
    inference = SchemaInference(sample, fixed, {}, trained)
    for name in inference.open_columns() if len(chosen) < rows else ():
        is_blank = inference.evidence[name].is_blank
        inference.add(name, cells_in(name, slice(None)) if is_blank else columns[name].texts or [])
    types, conventions = add_stored_columns(inference, columns)
    return types, conventions, inference.notes


def _category(
    name: str, cells: Cells, conventions: Conventions
) -> tuple[np.ndarray, list[str], list[str]]:
    """A category column's codes, its levels, and its other spellings."""
    texts = cells.texts or []
    keys = category_keys(name, texts, conventions)
    levels = sorted({key for key in keys if key is not None})
    index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    codes = np.array([*(index.get(key, -1) for key in keys), -1], np.int32)[cells.values]
    return codes, levels, [t for t, key in zip(texts, keys, strict=True) if t and t != key]


def _numbers(
    name: str,
    column: Column,
    cells: Cells,
    kind: ColumnType,
    conventions: Conventions,
    has_model: bool,
) -> tuple[np.ndarray, list[str]]:
    """A column of `Table.numbers`, and the words among them."""
    takes_words = not has_model or name in conventions.get("words", ())
    takes_words |= is_gap_column(name, conventions)
    values, unreadable, words = convert(name, column, kind, conventions, takes_words, cells)
    if unreadable:
        text, row = read_as_text(name, column), unreadable[0]
        cell = (text.texts or [])[text.values[row]]
        raise MoonletError(notes.unreadable_in_frame(name, kind, row, cell, has_model))
    if kind != "number":
        ticks = values.astype(f"{values.dtype.kind}8[us]", copy=False).view(np.int64)
        values = np.where(np.isnat(values), np.nan, ticks / 1e6)
    return values, list(words)
