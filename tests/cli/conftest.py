import csv
import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from moonlet.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


def run_command(line):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(line.split())
    return Result(stop.value.code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


@pytest.fixture
def moonlet():
    """Runs a command line in this process."""
    return run_command


@pytest.fixture(scope="session")
def houses():
    random, rows = np.random.default_rng(0), 300
    area, city = random.uniform(30, 200, rows).round(1), random.choice(["Oslo", "Rome"], rows)
    price = (area * np.where(city == "Oslo", 5, 2) + random.normal(0, 20, rows)).round(2)
    return pl.DataFrame({"id": range(rows), "area": area, "city": city, "price": price})


@pytest.fixture(scope="session")
def trained(houses, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    houses.write_csv(folder / "houses.csv")
    with chdir(folder):
        for target in "price", "city":
            result = run_command(f"train houses.csv --target {target} --preset fast --out {target}")
            assert result.code == 0, result.err
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    """The current folder, with houses.csv and the models `price` and `city`."""
    for name, content in trained.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path
