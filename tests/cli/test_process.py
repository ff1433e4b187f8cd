"""What only a real process shows: pipes, a terminal, signals and imports."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.usefixtures("folder")


def start(line, *python_options, **streams):
    command = [sys.executable, *python_options, "-m", "moonlet", *line.split()]
    return subprocess.Popen(command, **{"stdout": PIPE, "stderr": PIPE} | streams)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", ["numba", "sklearn", "matplotlib"]), ("predict price houses.csv", ["sklearn"])],
)
def test_heavy_packages_are_not_loaded(line, unwanted):
    process = start(line, "-X", "importtime")
    imported = {row.split("|")[-1].strip() for row in process.communicate()[1].decode().split("\n")}
    assert process.returncode == 0 and "typer" in imported and imported.isdisjoint(unwanted)


def test_from_a_pipe_and_into_head():
    process = start("predict price -", stdin=PIPE)
    process.stdin.write(b"area,city\n" + b"50,Oslo\n" * 50_000)
    process.stdin.close()
    assert process.stdout.readline() == b"prediction\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_model_is_saved_although_nobody_reads_the_output(folder):
    process = start("train houses.csv --target price --preset fast", stderr=subprocess.STDOUT)
    process.stdout.close()
    assert process.wait() == 0 and (folder / "houses.moonlet").exists()


def test_progress_on_a_terminal_and_ctrl_c(folder, houses, trained):
    houses.sample(100_000, with_replacement=True, seed=0).write_csv("long.csv")
    screen, terminal = pty.openpty()
    line = "train long.csv --target price --preset best --out price"
    process = start(line, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"Training" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    while b"Interrupted" not in shown:
        shown += os.read(screen, 4096)
    assert process.wait() == 130 and b"Traceback" not in shown
    assert (folder / "price").read_bytes() == trained["price"]
    os.close(screen)


def test_a_write_that_fails_leaves_the_earlier_model(folder, trained):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    line = "train houses.csv --target price --preset fast --out price"
    process = start(line, preexec_fn=limit_file_size)
    assert b"Error: Cannot write price" in process.communicate()[1] and process.returncode == 1
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == trained


def test_a_kill_while_the_model_is_written_leaves_the_earlier_one(folder, trained):
    kill = "os.fsync = lambda file: os.kill(os.getpid(), 9)"  # once the bytes are written
    program = f"import os, moonlet.cli; {kill}; moonlet.cli.main()"
    line = "train houses.csv --target price --preset fast --seed 1 --out price"
    process = subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True)
    assert process.returncode == -signal.SIGKILL and list(folder.glob(".moonlet-*.tmp"))
    assert (folder / "price").read_bytes() == trained["price"]
