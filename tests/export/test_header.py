"""A header as its user meets it: its names, its compilers, and the memory that it states."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from exported import gcc, parameters

from moonlet import Dense, MLPClassifier, MoonletError, Network, to_c
from moonlet.export import c_text

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
PROGRAM = r"""
#include <stdio.h>
#include "shops.h"
#include "one.h"
#include "2 (final).h"
#include "shops.h"

int main(void)
{
    double numbers[SHOPS_NUMBERS] = {0}, probabilities[SHOPS_OUTPUTS];
    const char *categories[SHOPS_CATEGORIES] = {0};
    float state[ONE_INPUTS] = {1, 2};
    int index;
    numbers[SHOPS_AT_SIZE] = 120, numbers[SHOPS_AT_FAR] = 1e9, numbers[SHOPS_AT_WHEN] = NAN;
    categories[SHOPS_AT_COLOUR] = "red";
    index = shops_predict(numbers, categories, probabilities);
    one_predict(state, state);
    model_2_final_predict(state, state);
    printf("%s %.9g %.9g %.9g", shops_label(index), probabilities[0], state[0], state[1]);
    return index != shops_predict(numbers, categories, NULL) || *shops_label(3) || *shops_label(-1);
}
"""


def small(seed):
    return Network(2, [Dense(5, "tanh"), Dense(2)], random_state=seed)


@pytest.mark.parametrize(("compiler", "standard"), [("gcc", "c99"), ("g++", "c++11")])
def test_several_models_in_one_program(compiler, standard, classifier, frame, tmp_path):
    to_c(classifier, tmp_path / "shops.h")
    to_c(small(1), tmp_path / "one.h")
    to_c(small(2), tmp_path / "2 (final).h")
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "other.c").write_text('#include "shops.h"\n#include "one.h"\n')
    sources = tmp_path.glob("*.c")
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover"
    gcc(*checks, *sources, "-o", tmp_path / "main", "-lm", compiler=compiler, standard=standard)
    printed = subprocess.check_output([tmp_path / "main"], env={"ASAN_OPTIONS": "detect_leaks=0"})

    given = {"size": 120, "far": 1e9, "switch": 0, "colour": "red"}
    row = {name: [given.get(name)] for name in frame}
    label, *numbers = printed.decode().split()
    state = small(2).predict(small(1).predict([[1, 2]]))
    expected = [classifier.predict_proba(row)[0, 0], *state[0]]
    assert label == classifier.predict(row)[0]
    np.testing.assert_allclose(np.array(numbers, float), expected, atol=1e-5)


def test_a_header_compiles_alone_and_calls_only_the_math_library(classifier, tmp_path):
    to_c(classifier, tmp_path / "m.h")
    flags = "-fkeep-inline-functions", "-Wdouble-promotion", "-fno-stack-protector"
    gcc(*flags, "-x", "c", "-c", tmp_path / "m.h", "-o", tmp_path / "m.o")
    assert re.findall("#include.*", (tmp_path / "m.h").read_text()) == ["#include <math.h>"]
    needed = subprocess.check_output(["nm", "-u", tmp_path / "m.o"], text=True).split()[1::2]
    assert "expf" in needed
    assert set(needed) <= {"expf", "cosf", "sqrt", "rint", "tanhf"}


def test_two_models_of_one_name_do_not_compile_until_one_is_renamed(tmp_path):
    to_c(small(1), tmp_path / "a.h")
    to_c(small(2), tmp_path / "b.h", name="a")
    (tmp_path / "main.c").write_text('#include "a.h"\n#include "b.h"\n')
    with pytest.raises(AssertionError, match="redefinition"):
        gcc("-fsyntax-only", tmp_path / "main.c")
    to_c(small(2), tmp_path / "b.h")
    gcc("-fsyntax-only", tmp_path / "main.c")


def test_fast_math_is_refused_where_it_would_overlook_a_missing_number(classifier, tmp_path):
    to_c(classifier, tmp_path / "m.h")
    with pytest.raises(AssertionError, match="fno-finite-math-only"):
        gcc("-fsyntax-only", "-ffast-math", tmp_path / "m.h")
    gcc("-fsyntax-only", "-ffast-math", "-fno-finite-math-only", tmp_path / "m.h")


@pytest.mark.parametrize("name", ["2x", "a-b", "", "_a", "a\n", "é", 3])
def test_a_name_must_suit_c(name, tmp_path):
    with pytest.raises(MoonletError, match="The name must be"):
        to_c(small(0), tmp_path / "m.h", name=name)


def memory_used(model, folder, compiler, flags):
    """The header's claims, and the flash and stack that the compiler reports."""
    header = to_c(model, folder / "m.h")
    arguments = ", ".join(name for name, _, _ in parameters(header.function))
    is_class = header.function.startswith("int")
    call = f"return *m_label(m_predict({arguments}))" if is_class else f"m_predict({arguments})"
    wrapper = f"{header.function.replace('m_predict', 'predict')} {{ {call}; }}"
    (folder / "m.c").write_text(f'#include "m.h"\n{wrapper}\n')
    # Without this, x86-64 code uses 128 bytes that gcc does not count.
    flags = [*flags, *["-mno-red-zone"] * (compiler == "gcc" and "x86_64" in _target())]
    gcc(*flags, "-fstack-usage", "-c", folder / "m.c", "-o", folder / "m.o", compiler=compiler)
    sizes = subprocess.check_output([compiler.replace("gcc", "size"), folder / "m.o"], text=True)
    text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
    frames = [line.split("\t") for line in (folder / "m.su").read_text().splitlines()]
    assert bss == 0 and all("static" in kind or "bounded" in kind for _, _, kind in frames)
    return header, text + data, sum(int(size) for _, size, _ in frames)


def _target():
    return subprocess.check_output(["gcc", "-dumpmachine"], text=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", []), ("arm-none-eabi-gcc", CORTEX_M4)],
    ids=["host", "cortex-m4"],
)
def test_the_stated_flash_and_stack_are_enough_and_not_far_more(
    compiler, flags, level, classifier, reader, tmp_path
):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    X = np.random.default_rng(0).normal(size=(30, 20))
    mlp = MLPClassifier((100, 32), "gelu", max_iter=1).fit(X, np.arange(30) % 4)
    for model in small(0), mlp, classifier, reader:
        header, flash, stack = memory_used(model, tmp_path, compiler, [*flags, level])
        assert flash <= header.flash_bytes <= 1.2 * flash + 3000
        assert stack <= header.stack_bytes <= 1.2 * stack + 600


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_literals_give_back_the_very_numbers(dtype):
    bits = np.random.default_rng(0).integers(256, size=80_000, dtype=np.uint8)
    values = np.r_[bits.view(dtype), np.array([0, 1, -1e7, 1e22], dtype)]
    first, *others = values[np.isfinite(values)]
    written = c_text.numbers(np.array_split(np.array(others), 3))
    literals = [c_text.number(np.array(first)), *",".join(written).replace(",", " ").split()]
    suffix = "f" * (dtype == np.float32)
    assert all(re.fullmatch(rf"-?\d+(\.\d+|(\.\d+)?e[-+]?\d+){suffix}", x) for x in literals)
    parsed = np.array([float(x.removesuffix("f")) for x in literals], dtype)
    np.testing.assert_array_equal(parsed, values[np.isfinite(values)])


def test_only_an_onnx_export_needs_onnx(tmp_path):
    script = """
import sys
sys.modules["onnx"] = None
from moonlet import Dense, Network, to_c, to_onnx
to_c(Network(1, [Dense(1)]), "m.h")
assert "sklearn" not in sys.modules
to_onnx(Network(1, [Dense(1)]), "m.onnx")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b'pip install "onnx>=' in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["m.h"]
