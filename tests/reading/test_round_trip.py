"""Random tables, written in random conventions by the standard library, read back equal."""

import csv
import gzip
import io
from datetime import date, timedelta
from random import Random

import openpyxl
import pytest

from moonlet import MoonletError
from moonlet.io import blocks
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile

NAMES = ["price", "Größe", "unit cost", "a.b", "Qty", "when", "city", "y", "rate, net", "x1", "x2"]
WORDS = ["Oslo", "São Paulo", "a, b", "x; y", 'the "big" one', "two\nlines", "p|q", "none", "=1+1"]
DATE_FORMS = {
    "%Y-%m-%d": None,
    "%Y/%m/%d": None,
    "%d %b %Y": None,
    "%B %d, %Y": None,
    "%d-%b-%y": None,
    "%d/%m/%Y": "day",
    "%d.%m.%Y": "day",
    "%m/%d/%Y": "month",
    "%m/%d/%y": "month",
}


def random_table(random):
    """Columns by name. The first row has no gaps, and neither has one number column."""
    length = random.choice([3, 8, 30, 300])
    makers = [
        lambda: round(random.uniform(-5000, 2e6), 2),
        lambda: round(random.random(), 3),
        lambda: random.randrange(-50, 20000),
        lambda: date(1990, 1, 1) + timedelta(random.randrange(15000)),
        lambda: random.choice(WORDS),
    ]
    full, *others = names = random.sample(NAMES, random.randint(2, 7))
    table = {full: [make() for make in [random.choice(makers[:3])] * length]}
    for name in others:
        make, gaps = random.choice(makers), random.choice([0, 0, 0.15])
        table[name] = [None if row and random.random() < gaps else make() for row in range(length)]
    return {name: table[name] for name in random.sample(names, len(names))}


def random_spelling(random):
    """A function from a value to text, and the options that name its conventions."""
    mark = random.choice(".,")
    thousands = random.choice(["", "", "\xa0", "'", "," if mark == "." else "."])
    dress = random.choice(["{}", "{}", "{}", "${}", "{} €", "{}%"])
    form, gap = random.choice(list(DATE_FORMS)), random.choice(["", "", "NA", "n/a", "?", "#N/A"])

    def spell(value):
        if value is None or isinstance(value, str):
            return value or gap
        if isinstance(value, date):
            return value.strftime(form)
        return dress.format(f"{value:,}".translate({ord(","): thousands, ord("."): mark}))

    decimal = {".": "point", ",": "comma"}[mark]
    return spell, ReadOptions(decimal=decimal, date_order=DATE_FORMS[form])


def with_clutter(random, header, rows):
    if random.random() < 0.2:
        header, rows = ["", *header], [[str(at), *row] for at, row in enumerate(rows)]
    if random.random() < 0.2:
        header, rows = [*header, ""], [[*row, ""] for row in rows]
    for extra in [], [""] * len(header), header:
        if random.random() < 0.2 and len(rows) > 5:
            rows.insert(random.randrange(3, len(rows)), extra)
    title = random.choice([[], [], [["Sales report"], []], [["Sales"] + [""] * (len(header) - 1)]])
    return [*title, header, *rows, *[[]] * random.randrange(3)]


def as_text_file(random, rows):
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    if random.random() < 0.2:
        rows = [[f" {cell} " for cell in row] for row in rows]
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=random.choice(",;\t|"), quoting=quoting, lineterminator="\n"
    )
    writer.writerows(rows)
    lines = text.getvalue().replace("\n", random.choice(["\n", "\r\n", "\r"]))
    content = lines.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if random.random() < 0.1 else content


def as_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(file)
    return file.getvalue()


def check(seed):
    random = Random(seed)
    table, (spell, options) = random_table(random), random_spelling(random)
    in_workbook = random.random() < 0.15
    spell = random.choice([spell, lambda value: value]) if in_workbook else spell
    rows = [list(map(spell, row)) for row in zip(*table.values(), strict=True)]
    rows = with_clutter(random, list(table), rows)
    content = as_workbook(rows) if in_workbook else as_text_file(random, rows)

    try:
        file = TableFile(io.BytesIO(content))
        is_certain = not any("two readings" in str(note) for note in file.notes)
        if file.summary.startswith("comma") and file.conventions.get("decimal") == "point":
            is_certain &= options.decimal == "point"  # between commas, 1.500 is taken as 1.5
    except MoonletError as error:
        assert "Say which with d" in str(error)
        is_certain = False
    frame = (file if is_certain else TableFile(io.BytesIO(content), options)).read().frame
    read = {cells.name: cells.dt.date() if cells.dtype.is_temporal() else cells for cells in frame}
    assert {name: cells.to_list() for name, cells in read.items()} == table


@pytest.mark.parametrize("seed", range(80))
def test_a_table_reads_back_equal(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)  # so that long tables span several batches
    check(seed)
