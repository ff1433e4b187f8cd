import numpy as np
import polars as pl
import pytest

from moonlet.dataset import files, sharding, spill, summary
from moonlet.io.parquet import ParquetFile


def sales(rows, seed=0):
    """Prices whose noise has a spread of 1, in their own order."""
    random = np.random.default_rng(seed)
    a, b, shop = random.normal(size=rows), random.normal(size=rows), random.integers(8, size=rows)
    price = 3 * np.sin(2 * a) + a * b + shop / 2 + random.normal(size=rows)
    shops = [f"shop {number}" for number in shop]
    return pl.DataFrame({"a": a, "b": b, "shop": shops, "price": price}).sort("price")


@pytest.fixture(scope="session", name="sales")
def sales_fixture():
    return sales


@pytest.fixture
def in_small_doses(monkeypatch):
    """A few thousand rows are then streamed in many batches and shards, and outgrow the sample."""
    monkeypatch.setattr(files, "is_too_large", lambda file: True)
    monkeypatch.setattr(summary, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(sharding, "SHARD_ROWS", 1500)
    monkeypatch.setattr(spill, "_RUN_BYTES", 40_000)
    monkeypatch.setattr(ParquetFile, "BATCH_CELLS", 4000)


@pytest.fixture
def saved(tmp_path):
    """The bytes of a model's file."""

    def contents(model):
        model.save(tmp_path / "saved.moonlet")
        return (tmp_path / "saved.moonlet").read_bytes()

    return contents
