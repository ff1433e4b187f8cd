"""The examples of docs/deployment.md that need more than test_docs.py gives: a server, and gcc."""

import ctypes
import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from exported import gcc

import moonlet

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/deployment.md").read_text(), re.S | re.M)
PENGUIN = {"species": "Gentoo", "island": "Biscoe", "sex": None, "year": "2008"}
PENGUIN |= {"bill_length_mm": 47.5, "bill_depth_mm": 14.2, "flipper_length_mm": 217}


def example(start):
    return next(block for block in BLOCKS if start in block)


@pytest.fixture(scope="module")
def model():
    table = moonlet.read_table(ROOT / "examples/penguins.csv").drop_nulls("body_mass_g")
    return moonlet.TabularRegressor("fast", random_state=0).fit(table, "body_mass_g")


@pytest.mark.skipif(sys.platform == "win32", reason="It has no fork.")
def test_the_web_server(model, tmp_path):
    model.save(tmp_path / "mass.moonlet")
    (tmp_path / "app.py").write_text(example("def app("))
    answers = {
        json.dumps(PENGUIN): {"predictions": model.predict(PENGUIN).tolist()},
        json.dumps([PENGUIN] * 300): {"predictions": model.predict(PENGUIN).tolist() * 300},
    }
    bad = [json.dumps(PENGUIN | {"year": "soon"}), "{}", "[]", "[1]", "{", '"app.py"']
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = example("gunicorn").splitlines()[0].split()
        server = subprocess.Popen(
            [sys.executable, "-m", *command, "--bind", f"fd://{listener.fileno()}"],
            cwd=tmp_path,
            env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)},
            pass_fds=[listener.fileno()],
        )
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"

        def post(body):
            return httpx.post(address, content=body, timeout=240, trust_env=False)

        try:
            with ThreadPoolExecutor(4) as pool:
                assert [r.json() for r in pool.map(post, [*answers] * 4)] == [*answers.values()] * 4
            assert [post(body).status_code for body in bad] == [400] * len(bad)
            assert "'year'" in post(bad[0]).json()["error"]
        finally:
            server.terminate()
            server.wait()


def test_the_firmware(model, tmp_path):
    moonlet.to_c(model, tmp_path / "mass.h", interval=0.9)
    (tmp_path / "scales.c").write_text(example("is_believable"))
    gcc("-Os", "-shared", "-fPIC", tmp_path / "scales.c", "-o", tmp_path / "scales.so", "-lm")
    is_believable = ctypes.CDLL(str(tmp_path / "scales.so")).is_believable
    is_believable.argtypes = [ctypes.c_double] * 4
    [[lower, upper]] = model.predict_interval(PENGUIN, 0.9)
    readings = lower - 1, lower + 1, upper - 1, upper + 1
    assert [is_believable(grams, 47.5, 14.2, 217) for grams in readings] == [0, 1, 1, 0]
