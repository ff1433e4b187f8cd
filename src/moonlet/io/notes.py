"""What is said about a file's format and layout. `where` is a place, as "sales.csv, line 3".

Lines of a file count from 1 in Python too, as editors and spreadsheets show them.
"""

from moonlet.notes import Interface, listing, note, quoted


@note
def skipped_above_data(_: Interface, where: str) -> str:
    return f"Skipped titles, units or blank rows above the data: {where}."


@note
def numbered_columns(_: Interface, names: list[str]) -> str:
    return f"Columns that share a name were numbered: {listing(names)}."


@note
def ignored_cells_to_the_right(_: Interface) -> str:
    return "Ignored some cells to the right of the last named column."


@note
def chose_sheet(interface: Interface, sheet: str, others: list[str]) -> str:
    option = interface.option("sheet")
    return f"Read sheet {quoted(sheet)}. {option} picks another: {listing(others)}."


@note
def assumed_decimal_in_sheet(_: Interface, cell: str, decimal: str) -> str:
    return f"The text {quoted(cell)} has two readings: a decimal {decimal} was assumed."


# Errors that name an option.


@note
def not_in_encoding(interface: Interface, where: str, encoding: str) -> str:
    option = interface.option("encoding")
    return f"{where}: the text is not in {encoding}. Name its encoding with {option}."


@note
def unknown_format(interface: Interface, file: str) -> str:
    return (
        f"{file} is not a workbook, Parquet, or text in a known encoding. "
        f"If it is text, name its encoding with {interface.option('encoding')}."
    )


@note
def not_a_choice(interface: Interface, option: str, value: str, choices: list[str]) -> str:
    return f"{interface.option(option)} must be one of {listing(choices)}, not {quoted(value)}."
