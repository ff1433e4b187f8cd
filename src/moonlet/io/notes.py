"""What is said about a file's format and layout. `where` is a place, as "sales.csv, line 3".

Lines of a file count from 1 in Python too, as editors and spreadsheets show them.
"""

from moonlet.notes import Interface, counted, listing, note, quoted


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
def assumed_decimal_in_text(_: Interface, cell: str, decimal: str) -> str:
    return f"The text {quoted(cell)} has two readings: a decimal {decimal} was assumed."


@note
def guessed_encoding(interface: Interface, file: str, encoding: str, word: str) -> str:
    return (
        f"{file} is not Unicode, and was read as {encoding}, which gives {quoted(word)}. "
        f"If that is garbled, name the encoding with {interface.option('encoding')}."
    )


@note
def formulas_without_results(_: Interface, count: int, where: str) -> str:
    return (
        f"Read {counted(count, 'formula')} with no saved result as missing: {where}. To work the "
        "results out, open the workbook in a spreadsheet and save it."
    )


@note
def formats_not_read(_: Interface, file: str) -> str:
    return f"Cell formats in {file} are not read, so 12% is 0.12. Saved as .xlsx, it would be 12."


@note
def kept_versions_as_text(interface: Interface, names: list[str]) -> str:
    return (
        f"Read as categories, as they are stored as text like both 1.10 and 1.2: {listing(names)}. "
        f"{interface.option('numeric')} reads them as numbers."
    )


@note
def left_out_files(_: Interface, folder: str, count: int, names: list[str]) -> str:
    return f"Left out {counted(count, 'file')} of other kinds in {folder}, as {listing(names)}."


@note
def kept_unproven_total(_: Interface, count: int, where: str) -> str:
    return (
        f"Kept {counted(count, 'row')} named like a total, since the numbers do not prove it to be "
        f"one: {where}. If it is a total, delete it."
    )


# Errors that name an option.


@note
def not_in_encoding(interface: Interface, where: str, encoding: str) -> str:
    option = interface.option("encoding")
    return f"{where}: this is not text in {encoding}. Name its encoding with {option}."


@note
def not_a_choice(interface: Interface, option: str, value: str, choices: list[str]) -> str:
    return f"{interface.option(option)} must be one of {listing(choices)}, not {quoted(value)}."
