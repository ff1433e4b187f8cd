"""What an installed copy promises: its extras, its names for editors, and other kinds of CPU."""

import ast
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import moonlet
from moonlet.extras import EXTRAS, needing_extra

ROOT, PACKAGE = Path(__file__).parents[1], Path(moonlet.__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PENGUINS = ROOT / "examples" / "penguins.csv"
SOURCES = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def names_in(requirements):
    return {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in requirements}


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("uvicorn", ["playground", "--no-browser"]),
        ("dask", ["train", PENGUINS, "--target", "species", "--scheduler", "127.0.0.1:0"]),
    ],
)
def test_a_command_names_the_packages_of_a_missing_extra(module, arguments, tmp_path):
    script = f"import sys; sys.modules[{module!r}] = None; from moonlet.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    advised = shlex.split(done.stderr.partition("pip install")[2])
    assert names_in(advised) == names_in(PROJECT["optional-dependencies"][EXTRAS[module]])


def test_another_missing_module_is_not_blamed_on_an_extra():
    with pytest.raises(ModuleNotFoundError, match="No module named"), needing_extra():
        import moonlet.absent  # noqa: F401


def test_every_imported_package_is_declared():
    lines = (line for text in SOURCES.values() for line in ast.walk(ast.parse(text)))
    imported = set()
    for line in lines:
        if isinstance(line, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in line.names}
        elif isinstance(line, ast.ImportFrom):
            imported.add(line.module.partition(".")[0])
    declared = names_in(PROJECT["dependencies"])
    known = {*declared, *EXTRAS, *sys.stdlib_module_names, "moonlet", "sklearn"}
    assert imported - known == {"IPython"}  # Imported only in a notebook, which has it.


def test_editors_see_every_public_name():
    stub = (PACKAGE / "__init__.pyi").read_text("utf-8")
    found = re.findall(r"^from moonlet\.(\S+) import (\w+) as \2$", stub, re.M)
    assert {name: home for home, name in found} == moonlet._HOMES


def test_no_kernel_holds_inline_assembly():
    """Numba loads no assembly parser, so LLVM would abort the process, on that kind of CPU only."""
    assert not [
        path.name for path, text in SOURCES.items() if re.search(r"\.asm\(|InlineAsm", text)
    ]
