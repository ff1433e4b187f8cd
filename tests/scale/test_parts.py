"""A file's parts, read apart, are the file."""

import gzip
import pickle

import polars as pl
import pytest

from moonlet import MoonletError
from moonlet.io.reading import TableFile

ROWS = [f'{n},"{"São" if n > 700 else "Oslo"},\nfloor {n % 7}",{n / 4}' for n in range(1000)]
TEXT = "\n".join(["A title", "", "number,place,size", *ROWS]) + "\n"
FORMS = {
    "plain": (TEXT.encode(), True),
    "windows": (TEXT.replace("\n", "\r\n").encode("cp1252"), True),
    "marked": (TEXT.encode("utf-8-sig"), True),
    "old mac": (TEXT.replace("\n", "\r").encode(), False),
    "utf-16": (TEXT.encode("utf-16"), False),
    "packed": (gzip.compress(TEXT.encode()), False),
}


def check_parts(file, size):
    parts = [pickle.loads(pickle.dumps(part)) for part in file.parts(size)]
    batches, whole = [rows for part in parts for rows in part.batches()], file.read()
    assert pl.concat([rows.frame for rows in batches]).equals(whole.frame)
    assert [line for rows in batches for line in rows.lines] == whole.lines.tolist()
    return len(parts)


@pytest.mark.parametrize("form", FORMS)
def test_text_is_split_between_rows_if_at_all(form, tmp_path):
    content, can_be_split = FORMS[form]
    (tmp_path / "a.csv").write_bytes(content)
    assert (check_parts(TableFile(tmp_path / "a.csv"), 3000) > 5) == can_be_split


def test_a_folder_whose_files_differ_in_their_columns_order(sales, tmp_path):
    frame = sales(900)
    frame[:500].write_parquet(tmp_path / "a.parquet")
    frame[500:].select(frame.columns[::-1]).rename({"a": "A"}).write_parquet(tmp_path / "b.parquet")
    file = TableFile(tmp_path)
    assert check_parts(file, 4000) > 5
    assert file.estimate_rows() == 900


def test_a_fault_in_a_part_is_reported_with_its_line_in_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("moonlet.io.blocks.BLOCK_BYTES", 2000)
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 2000 + "1,2,3\n")
    with pytest.raises(MoonletError, match="line 2002 has 3 cells"):
        TableFile(tmp_path / "a.csv").parts(1500)[-1].read()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_rows_are_estimated_from_the_first_block(pack, sales, tmp_path, monkeypatch):
    monkeypatch.setattr("moonlet.io.blocks.BLOCK_BYTES", 1_000_000)
    (tmp_path / "a.csv").write_bytes(pack(sales(50_000).write_csv().encode()))
    assert TableFile(tmp_path / "a.csv").estimate_rows() == pytest.approx(50_000, rel=0.3)
