"""Output stays text however a spreadsheet splits it, and is never cut short in silence."""

import csv
import io
import os
import subprocess
import sys

import polars as pl
import pytest

from moonlet.io.writing import write_csv


def written(cells, name="text"):
    write_csv(
        [(pl.DataFrame({"n": 1, name: cells, "p": 0.5}), range(len(cells)))], file := io.BytesIO()
    )
    return file.getvalue().decode()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "cell", ["a;=1+1;", "a\t@SUM(1)\t", "a\n=1+1", "a\r+A1", 'a;"=1+1";', "a; -1+A1", ";;=A1;=A2"]
)
def test_no_way_of_splitting_finds_a_formula(cell, separator):
    rows = csv.reader(io.StringIO(written([cell], cell), newline=""), delimiter=separator)
    assert not [c for row in rows for c in row if c.strip(' "').startswith(tuple("=+-@"))]


def test_harmless_text_is_unchanged():
    cells = ["a;b", "51.5;-0.12", 'say "hi", twice', "two\nlines", "a\tb", "", "x=1"]
    assert [row[1] for row in csv.reader(io.StringIO(written(cells)))][1:] == cells


@pytest.mark.parametrize(
    "arguments", [["--help"], ["--version"], ["inspect", "t.csv"], ["inspect", "t.csv", "--json"]]
)
def test_a_full_disk_is_an_error_when_output_is_unbuffered(arguments, tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    with (tmp_path / "out").open("w") as out:
        done = subprocess.run(
            [sys.executable, "-m", "moonlet", *arguments],
            stdout=out,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)),
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1), done.stderr
