"""The exports on one core: their size, the time to make them, and the time for a row."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from timing import best_time, on_cores, print_table

import moonlet

ROWS = 2000
MAIN = """
#include <stdio.h>
#include <time.h>
#include "m.h"
volatile double varying = 40, sink;
int main(void)
{{
    clock_t start = clock();
    for (int row = 0; row < {rows}; row++) {{ {call} sink = out[0]; }}
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / {rows});
}}
"""
NETWORK_CALL = """float X[M_INPUTS], out[M_OUTPUTS];
    for (int i = 0; i < M_INPUTS; i++) X[i] = varying / (40 + i);
    m_predict(X, out);"""
TABLE_CALL = """double numbers[] = {varying, 18, 190, 3800, 2008}, out[M_OUTPUTS];
    const char *categories[] = {"Dream", "male"};
    m_predict(numbers, categories, out);"""


def models():
    """Each model with its name, a call in C, and rows for ONNX Runtime."""
    X = np.random.default_rng(0).standard_normal((ROWS, 8), "f4")
    layers = [moonlet.Dense(32, "tanh"), moonlet.Dense(32, "tanh"), moonlet.Dense(1)]
    yield "8-32-32-1, tanh", moonlet.Network(8, layers, random_state=0), NETWORK_CALL, {"X": X}

    table = moonlet.read_table(Path(__file__).parents[1] / "examples/penguins.csv")
    inputs = table.drop("species")
    rows = inputs.drop_nulls().sample(ROWS, with_replacement=True, seed=0)
    columns = (column.cast(float) if column.dtype.is_numeric() else column for column in rows)
    feed = {column.name: column.to_numpy()[:, None] for column in columns}
    for preset in "fast", "default":
        model = moonlet.TabularClassifier(preset, random_state=0).fit(inputs, table["species"])
        yield f"penguins, {preset}", model, TABLE_CALL, feed


def measure(name, model, call, feed, folder):
    writing, header = best_time(lambda: moonlet.to_c(model, folder / "m.h"), 0.1)
    (folder / "m.c").write_text(MAIN.format(rows=ROWS, call=call))
    start = time.perf_counter()
    subprocess.run(["gcc", "-O2", folder / "m.c", "-o", folder / "m", "-lm"], check=True)
    compiling = time.perf_counter() - start
    in_c = min(float(subprocess.check_output(folder / "m")) for _ in range(3))

    moonlet.to_onnx(model, folder / "m.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "m.onnx", options)
    first = {column: values[:1] for column, values in feed.items()}
    one, many = (best_time(lambda x=x: session.run(None, x), 0.3)[0] for x in (first, feed))
    sizes = f"{header.flash_bytes / 1000:,.0f}", f"{header.stack_bytes:,}"
    micros = (f"{seconds * 1e6:.3g}" for seconds in (in_c, one, many / ROWS))
    return name, *sizes, f"{writing:.1g}", f"{compiling:.1f}", *micros


def run():
    with TemporaryDirectory() as folder:
        return [measure(*case, Path(folder)) for case in models()]


if __name__ == "__main__":
    sizes, making = ["model", "flash, kB", "stack, bytes"], ["`to_c`, s", "`gcc -O2`, s"]
    speeds = ["C, µs a row", "ONNX Runtime, µs for one row", f"µs a row among {ROWS:,}"]
    print_table([*sizes, *making, *speeds], on_cores(1, run))
