"""The largest input that is read. docs/files.md states these figures."""

from moonlet.errors import MoonletError

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 131_072  # also the limit of Python's csv module
MAX_LINE_BYTES = 16 << 20
MAX_WORKBOOK_BYTES = 2 << 30  # unpacked
MAX_PACKING_RATIO = 250  # tables shrink 3 to 30 times; a decompression bomb, 1,000 times
ANY_RATIO_BYTES = 64 << 20


def check_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise MoonletError(f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def check_unpacked(unpacked: int, packed: int, source: str) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * packed):
        raise MoonletError(
            f"{source} unpacks to more than {MAX_PACKING_RATIO} times its size, which is the "
            "limit. If it really is a table, unpack it or save it as CSV first."
        )
