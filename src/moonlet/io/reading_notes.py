"""What is said about the rows and columns of a file. `where` is a place, as "sales.csv, line 3"."""

from moonlet.notes import Interface, counted, listing, note, quoted


@note
def skipped_rows(_: Interface, kind: str, count: int, where: str) -> str:
    """`kind` is what they are instead of data, such as "blank row" or "total"."""
    return _ending(f"Skipped {counted(count, kind)}: {where}")


@note
def rows_of_wrong_length(_: Interface, kept: bool, count: int, where: str) -> str:
    verb = "Kept" if kept else "Skipped"
    return _ending(f"{verb} {counted(count, 'row')} of the wrong length: {where}")


@note
def skipped_unreadable_rows(_: Interface, count: int, where: str) -> str:
    return _ending(f"Skipped {counted(count, 'row')} with an unreadable cell: {where}")


@note
def read_as_missing(_: Interface, column: str, count: int, where: str) -> str:
    return _ending(f"Read {counted(count, 'cell')} of column {quoted(column)} as missing: {where}")


@note
def left_out_index(_: Interface, column: str) -> str:
    return f"Left out {quoted(column)}: it is a saved row index."


@note
def left_out_nested(_: Interface, column: str, dtype: str) -> str:
    return f"Left out {quoted(column)}: its cells are {dtype}."


@note
def file_has_no_values(_: Interface, file: str, columns: list[str]) -> str:
    return f"{file} has no value at all for {listing(columns)}."


# Errors.


@note
def wrong_length(interface: Interface, where: str, length: int, width: int) -> str:
    return (
        f"{where} has {counted(length, 'cell')}, but the table has {counted(width, 'column')}. "
        + _advice(interface, [])
    )


_PURPOSES = {
    "missing": "to name it as a missing value",
    "decimal": "to set the decimal mark",
    "date_order": "to set the order",
    "categorical": "to read the column as categories",
    "numeric": "to read the column as durations",
    "header_row": "if that is the header",
}


@note
def unreadable_cell(
    interface: Interface, where: str, column: str, cell: str, expected: str, options: list[str]
) -> str:
    """`options` are those that would get past the cell."""
    ways = [f"{interface.option(name)} {_PURPOSES[name]}" for name in options]
    fault = f"{where}, column {quoted(column)}: {quoted(cell)} is not a {expected}."
    return f"{fault} {_advice(interface, ways)}"


def _advice(interface: Interface, ways: list[str]) -> str:
    skip, keep = (interface.option("bad_rows", choice) for choice in ("skip", "keep"))
    last = f"{skip} (drop the row) or {keep} (read it as missing)"
    verb = "use" if interface.is_command_line else "call read_table with"
    return f"Correct it, or {verb} {', '.join([*ways, last])}."


def _ending(text: str) -> str:
    return text if text.endswith("...") else f"{text}."
