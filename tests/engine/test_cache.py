"""The kernel cache, on a copy of the package that these tests may edit and damage."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import moonlet
from moonlet.engine.fingerprint import fingerprint
from moonlet.engine.machine import IS_X86

KERNEL = """
from moonlet.engine import kernel

@kernel
def apply(work, function, values):
    values[0, 0] = function(values[0, 0])
"""
FUNCTION = """
import constants
from moonlet.engine import inline, maximum

@inline
def leaky_relu(z):
    return maximum(z, constants.LEAK * z)  # A comment.
"""
SCRIPT = """
import sys
import numpy as np
from moonlet.engine import allocate
from my_function import leaky_relu
from my_kernel import apply

values = allocate(1, 1, np.dtype(sys.argv[1]))
values[0] = -100
apply(leaky_relu, values).run()
print(round(values[0, 0]), "compiled" if "moonlet.engine.llvm.entry" in sys.modules else "loaded")
"""


class Project:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(moonlet.__file__).parent, folder / "moonlet", ignore=ignore)
        (folder / "my_kernel.py").write_text(KERNEL)
        (folder / "my_function.py").write_text(FUNCTION)
        (folder / "constants.py").write_text("LEAK = 0.01")

    def start(self, dtype="float32", prelude="", **variables):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(self.cache), **variables}
        command = [sys.executable, "-B", "-c", prelude + SCRIPT, dtype]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *args, **kwargs):
        return self.start(*args, **kwargs).communicate()[0].strip()

    def entries(self):
        return sorted(self.folder.rglob("apply_*"))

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
    project.edit("my_function.py", "A comment.", "Another,\n# on two lines.")
    assert project.run() == "-1 loaded"  # Although it takes a function as an argument.
    project.edit("constants.py", "0.01", "0.02")
    assert project.run() == "-2 compiled"
    project.edit("my_function.py", "LEAK * z", "LEAK + z")
    assert project.run() == "-100 compiled"
    project.edit("my_kernel.py", "= function", "=-function")
    assert project.run() == "100 compiled"
    project.edit("moonlet/engine/llvm/lanes.py", "code.builder.fneg(x)", "x")
    assert project.run() == "-100 compiled"


def test_a_file_edited_after_its_import_does_not_spoil_later_runs(project):
    edit = "import constants, pathlib; pathlib.Path('constants.py').write_text('LEAK = 0.03')\n"
    assert project.run(prelude=edit) == "-1 compiled"
    assert project.run() == "-3 compiled"


def test_a_value_that_cannot_be_hashed_is_never_cached(project):
    project.edit("constants.py", "LEAK = 0.01", "import numba; LEAK = numba.njit(lambda: 0.01)")
    project.edit("my_function.py", "LEAK", "LEAK()")
    assert project.run() == "-1 compiled"
    assert not project.entries()


def test_every_kernel_of_moonlet_can_be_hashed():
    _ = moonlet.Network
    modules = [module for name, module in sys.modules.items() if name.startswith("moonlet.")]
    marked = {
        inspect.unwrap(getattr(module, name))
        for module in modules
        for name in re.findall(r"^@(?:kernel|inline)\ndef (\w+)", inspect.getsource(module), re.M)
    }
    assert len({fingerprint(function, {}) for function in marked}) == len(marked) > 40


def test_a_full_disk_or_a_damaged_file_only_costs_time(project):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))\n"
    assert project.run(prelude=full_disk) == "-1 compiled"
    assert project.run() == "-1 compiled"
    (path,) = project.entries()
    whole = path.read_bytes()
    leak = np.float32(0.01).tobytes()
    assert leak in whole
    for damaged in whole[:100], whole.replace(leak, np.float32(0.5).tobytes()):
        path.write_bytes(damaged)
        assert project.run() == "-1 compiled"
    assert project.run() == "-1 loaded"


def test_a_numba_that_breaks_the_cache_is_named_once(project):
    broken = (
        "import warnings, numba.core.codegen as c; warnings.simplefilter('always')\n"
        "del c.CPUCodeLibrary.serialize_using_object_code\n"
    )
    said = project.run(prelude=broken)
    assert said.count("cannot cache its kernels with this Numba") == 1
    assert said.endswith("-1 compiled")


def test_it_works_from_a_zip(project):
    shutil.make_archive(project.folder / "packed", "zip", project.folder, "moonlet")
    shutil.rmtree(project.folder / "moonlet")
    places = dict.fromkeys(["XDG_CACHE_HOME", "HOME"], str(project.cache))
    places |= {"PYTHONPATH": str(project.folder / "packed.zip"), "NUMBA_CACHE_DIR": ""}
    check = "import moonlet; assert 'packed.zip' in moonlet.__file__\n"
    assert [project.run(prelude=check, **places) for _ in range(2)] == ["-1 compiled", "-1 loaded"]


def test_disabling_the_jit_gets_a_clear_error(project):
    assert "MoonletError: NUMBA_DISABLE_JIT is set" in project.run(NUMBA_DISABLE_JIT="1")


def test_the_instruction_set_does_not_follow_the_hardware_under_emulation(project):
    other = "aarch64" if IS_X86 else "x86_64"
    emulated = f"import numba, platform; platform.machine = lambda: {other!r}\n"
    check = f"from moonlet.engine.machine import IS_X86; assert IS_X86 == {IS_X86}\n"
    assert project.run(prelude=emulated + check) == "-1 compiled"


def test_processes_can_compile_at_once(project):
    dtypes = ["float32", "float64", "float32"]
    for process in [project.start(dtype) for dtype in dtypes]:
        assert process.communicate()[0].startswith("-1 ")
    assert [project.run(dtype) for dtype in dtypes[:2]] == ["-1 loaded"] * 2


def test_it_works_with_no_writable_folder(project):
    blocked = project.folder / "moonlet/engine/__pycache__"
    blocked.touch()  # A file in the folder's place stops even root.
    places = dict.fromkeys(["XDG_CACHE_HOME", "HOME"], str(blocked / "inside"))
    assert project.run(NUMBA_CACHE_DIR="", **places) == "-1 compiled"
    assert not project.entries()
