"""Time Moonlet's reader beside polars.read_csv, and measure its memory.

    python benchmarks/reading.py FOLDER [--megabytes 200] [--tables numbers mixed]

The files are made in FOLDER and reused. Each reading runs in a process of its own.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

READERS = {
    "polars": "pl.read_csv(path, try_parse_dates=True)",
    "read_table": "read_table(path)",
    "batches": "for rows in TableFile(path).batches(): rows.table",
}
PROGRAM = """
import json, re, sys, time, polars as pl
from moonlet import read_table
from moonlet.io.reading import TableFile
path, times = sys.argv[1], []
for _ in range({repeats}):
    start = time.perf_counter()
    {statement}
    times.append(time.perf_counter() - start)
    if len(times) == 1:
        peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps([min(times), peak]))
"""


def make_rows(table: str, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    width = {"numbers": 30, "mixed": 10, "wide": 2000}[table]
    frame = pl.DataFrame(random.normal(size=(rows, width)).round(4))
    if table != "mixed":
        return frame
    words = np.array(["north", "south", "east", "west", "far, far away"])
    return frame.with_columns(
        *(pl.Series(f"count {n}", random.integers(0, 1000, rows)) for n in range(4)),
        *(pl.Series(f"word {n}", random.choice(words, rows)) for n in range(4)),
        day=pl.Series(random.integers(15000, 20000, rows)).cast(pl.Date),
        gaps=pl.Series(np.where(random.random(rows) < 0.1, np.nan, 1.5), nan_to_null=True),
    )


def make_file(folder: Path, table: str, megabytes: int) -> Path:
    path = folder / f"{table}-{megabytes}.csv"
    if not path.exists():
        header, body = (
            make_rows(table, 500 if table == "wide" else 50_000).write_csv().split("\n", 1)
        )
        with path.open("w") as file:
            file.write(header + "\n")
            whole, part = divmod(megabytes * 10**6, len(body))
            file.writelines([body] * whole + [body[: body.rfind("\n", 0, part) + 1]])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--tables", nargs="+", default=["numbers", "mixed", "wide"])
    parser.add_argument("--readers", nargs="+", default=list(READERS))
    parser.add_argument("--repeats", type=int, default=3)
    settings = parser.parse_args()
    settings.folder.mkdir(exist_ok=True)
    print("| table | MB | " + " | ".join(settings.readers) + " |")
    for table in settings.tables:
        for megabytes in settings.megabytes:
            path, cells = make_file(settings.folder, table, megabytes), []
            for reader in settings.readers:
                program = PROGRAM.format(statement=READERS[reader], repeats=settings.repeats)
                seconds, peak = json.loads(
                    subprocess.check_output([sys.executable, "-c", program, path])
                )
                cells.append(f"{seconds:.2f} s, {peak:.0f} MB")
            print(f"| {table} | {megabytes} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
