"""Importing the package is quick, as its heavy dependencies wait until they are needed."""

import subprocess
import sys


def test_importing_moonlet_loads_nothing_heavy():
    script = "import sys, moonlet; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "moonlet" in loaded
    assert {"numba", "sklearn", "matplotlib", "polars"}.isdisjoint(loaded)
