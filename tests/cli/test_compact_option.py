import shutil
from pathlib import Path

import pytest

from moonlet import MoonletError, load, to_c
from moonlet.cli.option_values import bytes_of

TRAIN = "train penguins.csv --target species --preset fast --out m.moonlet"


@pytest.mark.parametrize(
    ("text", "size"),
    [("64kB", 64_000), ("64 KB", 64_000), ("64KiB", 65_536), ("0.1MB", 100_000), ("900", 900)],
)
def test_sizes(text, size):
    assert bytes_of(text) == size


@pytest.mark.parametrize("text", ["", "-1kB", "kB", "64,5kB", "1e9"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(MoonletError, match="such as 64kB"):
        bytes_of(text)


def test_a_streamed_table_fits_in_the_size_given(moonlet, tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "examples/penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    refused = moonlet(f"{TRAIN} --max-size 1kB")
    assert refused.code and "--max-size" in refused.err and not Path("m.moonlet").exists()
    result = moonlet(f"{TRAIN} --max-size 12kB --stream --json").json
    assert result["notes"][-1].startswith("Distilled")
    assert to_c(load("m.moonlet"), "m.h").flash_bytes <= 12_000
