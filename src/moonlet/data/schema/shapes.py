"""A cell's shape is its text with every digit as 1: both 03/04/24 and 31/12/99 are 11/11/11.

A column has few shapes. Each is parsed once, with regular expressions, and NumPy then reads the
digits of all its cells together. Polars could do this too, but not in a forked process.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Layout = TypeVar("Layout")

_LONGEST = 80  # bytes; no number or date is longer, and no cache should hold a longer text
_DIGITS = b"0123456789"
_TO_ONES = bytes.maketrans(_DIGITS, b"1" * 10)
_NOT_DIGITS = bytes(set(range(256)).difference(_DIGITS))
_OTHER_DIGIT = re.compile(r"[^\D0-9]")  # such as full-width and Arabic ones
_TO_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2013\xa0\u2007\u2009\u202f\u3000\uffe5", "--     ¥"
)


def plain(text: str) -> str:
    """Text without padding, and with full-width characters, minus signs and spaces as ASCII."""
    return (text if text.isascii() else text.translate(_TO_ASCII)).strip()


def group_by_shape(cells: Sequence[str]) -> dict[str, list[str]]:
    """The cells of each shape. Those too long for a value come under the empty shape."""
    groups = defaultdict(list)
    for shape, cell in zip(_joined(cells).translate(_TO_ONES).split(b"\0"), cells, strict=False):
        groups[shape if len(shape) <= _LONGEST else b""].append(cell)
    return {shape.decode(): group for shape, group in groups.items()}


def digits_by_layout(
    cells: Sequence[str], layout_of: Callable[[str], Layout | None]
) -> Iterator[tuple[Layout, np.ndarray | slice, np.ndarray]]:
    """For each shape that has a layout: the layout, its rows, and their digits as a matrix."""
    if not cells:
        return
    text = _joined(cells)
    digits = np.frombuffer(text.translate(None, _NOT_DIGITS), np.uint8) - ord("0")
    all_shapes = text.translate(_TO_ONES)
    first = all_shapes.partition(b"\0")[0]
    if all_shapes + b"\0" == (first + b"\0") * len(cells):  # as in most columns of dates
        if len(first) <= _LONGEST and (layout := layout_of(first.decode().strip())):
            yield layout, slice(None), digits.reshape(len(cells), first.count(b"1"))
        return
    shapes = all_shapes.split(b"\0")
    number_of = {shape: number for number, shape in enumerate(dict.fromkeys(shapes))}
    numbers = np.fromiter(
        map(number_of.__getitem__, shapes), np.min_scalar_type(len(number_of)), len(shapes)
    )
    widths = np.array([shape.count(b"1") for shape in number_of])
    ends = widths[numbers].cumsum()
    groups = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
    for shape, width, rows in zip(number_of, widths, groups, strict=True):
        if len(shape) <= _LONGEST and (layout := layout_of(shape.decode().strip())):
            yield layout, rows, sliding_window_view(digits, width)[ends[rows] - width]


def whole_numbers(digits: np.ndarray) -> np.ndarray:
    """The number that each row of digits spells."""
    return digits @ 10 ** np.arange(digits.shape[1] - 1, -1, -1)


def _joined(cells: Sequence[str]) -> bytes:
    text = "\0".join(cells)
    if text.count("\0") >= len(cells):
        text = "\0".join(cell.replace("\0", " ") for cell in cells)
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    return text.encode(errors="replace")
