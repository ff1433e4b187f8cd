"""The example notebook runs, and its models learn."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples" / "first_look.ipynb"


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(line for line in cell["source"] if not line.startswith("%pip")), names)
    assert (NOTEBOOK.parent / names["source"] / "pyproject.toml").exists()
    assert names["boundary"].figure is not names["curves"].figure
    assert names["history"].val_accuracy[-1] > 0.95
    assert names["mlp"].score(names["X_test"], names["y_test"]) > 0.85
    assert names["model"].score(names["wines_test"], names["grapes_test"]) > 0.9
