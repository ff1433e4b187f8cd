import json

import polars as pl
import pytest
from report.pages import Page

from moonlet.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command with `--report`, and gives the page and the command's own score."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        arguments = [*map(str, arguments), "--json", "--report", "r.html"]
        monkeypatch.setattr("sys.argv", ["moonlet", *arguments])
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        printed = capsys.readouterr()
        assert stop.value.code == 0, printed.err
        page, result = Page("r.html"), json.loads(printed.out)
        page.printed_notes = result["notes"]
        return page, result["score"]

    return run


@pytest.fixture
def train(run):
    def train(columns, *options, preset="fast"):
        pl.DataFrame(columns).write_csv("t.csv")
        usual = "--target", "y", "--out", "m.moonlet", "--preset", preset
        return run("train", "t.csv", *usual, *options)[0]

    return train
