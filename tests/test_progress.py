"""`verbose=True` in a terminal and in a notebook."""

import builtins
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np

from moonlet import TabularRegressor


def fit(verbose):
    x = np.arange(100.0)
    TabularRegressor("fast", verbose=verbose).fit({"x": x}, x + 50 * (x % 2))


def test_the_bar_is_drawn_only_if_asked_for(capsys):
    fit(verbose=False)
    assert capsys.readouterr() == ("", "")
    fit(verbose=True)
    out, err = capsys.readouterr()
    assert (out, err.split()[0]) == ("", "Training")


def test_a_notebook_gets_one_bar_that_fills(monkeypatch):
    shell, display = type("ZMQInteractiveShell", (), {})(), Mock()
    monkeypatch.setattr(builtins, "get_ipython", lambda: shell, raising=False)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    fit(verbose=True)
    display.assert_called_once()
    assert '<progress value="1.000">' in display().update.call_args.args[0]["text/html"]
