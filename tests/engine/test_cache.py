"""The kernel cache, on a copy of the package that these tests may edit and damage."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import moonlet

KERNEL = """
from moonlet.engine import kernel

@kernel
def apply(work, function, values):
    values[0, 0] = function(values[0, 0])
"""
SCRIPT = """
import sys
import numpy as np
from moonlet.engine import allocate, compiling
from moonlet.layers.activations import leaky_relu
from my_kernel import apply

compiled, compile_entry = [], compiling.compile_entry
compiling.compile_entry = lambda *args: compiled.append(args) or compile_entry(*args)
values = allocate(1, 1, np.dtype(sys.argv[1]))
values[0] = -100
apply(leaky_relu, values).run()
print(round(values[0, 0]), "compiled" if compiled else "loaded")
"""


class Project:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(moonlet.__file__).parent, folder / "moonlet", ignore=ignore)
        (folder / "my_kernel.py").write_text(KERNEL)

    def start(self, dtype="float32", prelude="", **variables):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(self.cache), **variables}
        command = [sys.executable, "-B", "-c", prelude + SCRIPT, dtype]
        return subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True
        )

    def run(self, *args, **kwargs):
        return self.start(*args, **kwargs).communicate()[0].strip()

    def edit(self, name, old, new):
        """Keeps the size and the time stamp, which are all that Numba itself would look at."""
        path = self.folder / name
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_edited_kernel_never_runs_stale(project):
    assert project.run() == "-1 compiled"
    files = sorted(project.cache.rglob("*.nb?"))
    assert project.run() == "-1 loaded"  # Although it takes a function as an argument.
    assert files == sorted(project.cache.rglob("*.nb?")) != []
    project.edit("moonlet/layers/activations.py", "LEAK = 0.01", "LEAK = 0.02")
    assert project.run() == "-2 compiled"
    project.edit("my_kernel.py", "= function", "=-function")
    assert project.run() == "2 compiled"


def test_a_full_disk_or_a_damaged_file_only_costs_time(project):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    assert project.run(prelude=full_disk) == "-1 compiled"
    assert project.run() == "-1 compiled"
    for pattern in "*.nbi", "*.nbc":
        (path,) = project.cache.rglob(pattern)
        path.write_bytes(path.read_bytes()[:100])
        assert project.run() == "-1 compiled"
    assert project.run() == "-1 loaded"


def test_processes_can_compile_at_once(project):
    dtypes = ["float32", "float64", "float32"]
    for process in [project.start(dtype) for dtype in dtypes]:
        assert process.communicate()[0].startswith("-1 ")
    assert [project.run(dtype) for dtype in dtypes[:2]] == ["-1 loaded"] * 2


def test_it_works_with_no_writable_folder(project):
    blocked = project.folder / "__pycache__"
    blocked.touch()  # A file in the folder's place stops even root.
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked / "inside"))
    assert project.run(**places) == "-1 compiled"
    assert not list(project.folder.rglob("*.nb?"))
