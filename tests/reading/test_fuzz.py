"""Damaged files give rows or a `MoonletError`, and nothing else.

For a longer run: python tests/reading/test_fuzz.py 10000
"""

import gzip
import io
import json
import sys
from datetime import date
from functools import cache
from random import Random
from zipfile import ZipFile

import openpyxl
import polars as pl

from moonlet import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile

TEXT = (
    'Report\n\nid,when,city,price,at\n1,31/01/2024,"Zürich, CH","1,234.5",9:30\n'
    '2,01/02/2024,Oslo,12%,10:00\n3,,"two\nlines",NA,11:15\n4,05/03/2024,Rome,-7,\nTotal,,,9,\n'
)
PIECES = [
    *'",;\t| \n\r\0#.-:/%$()',
    '""',
    "\ufeff",
    "é",
    "1e999",
    "9" * 30,
    "NaN",
    "  ",
    "^a$",
    "*",
]
OPTIONS = [{}, {}, {"bad_rows": "skip"}, {"bad_rows": "keep"}, {"header_row": 0}, {"header_row": 2}]


@cache
def samples():
    rows = [["n", "day", "word"], *([n / 2, date(2024, 1, n), f"w{n % 3}"] for n in range(1, 9))]
    book, workbook, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.active["A2"].number_format, book.active["A3"] = "0%", "=A2"
    book.save(workbook)
    pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(parquet, compression="uncompressed")
    texts = [TEXT, TEXT, TEXT.replace(",", ";"), "a  b  c\n1  2  x\n3  4  y\n", "a\n1\n2\n"]
    records = [json.dumps(dict(zip(rows[0], row, strict=True)), default=str) for row in rows[1:]]
    texts += ["\n".join(records), f"[{','.join(records)}]"]
    packed = [TEXT.encode("utf-16"), gzip.compress(TEXT.encode(), mtime=0)]
    return [*map(str.encode, texts), *packed, workbook.getvalue(), parquet.getvalue()]


def damaged(random, content):
    if content.startswith(b"PK"):  # the archive's own checksum would catch nearly all damage
        file = io.BytesIO()
        with ZipFile(io.BytesIO(content)) as old, ZipFile(file, "w") as new:
            for name in old.namelist():
                part = old.read(name)
                new.writestr(name, damaged(random, part) if "sheet1.xml" in name else part)
        return file.getvalue()
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 1, 2, 5, 20])):
        at, span = random.randrange(len(content) + 1), random.choice([0, 1, 1, 3, 30])
        piece = random.choice(PIECES).encode()
        choices = [piece, piece, b"", random.randbytes(span), content[at : at + span] * 2]
        content[at : at + span] = random.choice(choices)
    return bytes(content)


def check(seed):
    """Which sample was damaged, and whether it was still read."""
    random = Random(seed)
    good = random.choice(samples())
    content, options = damaged(random, good), ReadOptions(**random.choice(OPTIONS))
    model = {}
    if random.random() < 0.3:
        trained = TableFile(io.BytesIO(good))
        model = {"types": trained.types, "conventions": trained.conventions, "keep": ["1"]}
    try:
        file = TableFile(io.BytesIO(content), options, **model)
        rows = file.read()
    except MoonletError:
        return good, False
    assert len(rows.table) == len(rows.lines) > 0
    assert list(rows.table.types) == rows.frame.columns == list(file.types)
    assert all(str(note).strip() for note in file.notes)
    return good, True


def test_damaged_files():
    """Refusing everything must not pass: much of the damage is harmless, in every format."""
    outcomes = [check(seed) for seed in range(250)]
    accepted = [good for good, is_read in outcomes if is_read]
    assert 45 <= len(accepted) < len(outcomes)
    assert len(set(accepted)) >= len(set(samples())) - 1


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        check(seed)
