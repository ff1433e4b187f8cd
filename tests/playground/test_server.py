"""The server's guards and limits, and the command that starts it."""

import signal
import subprocess
import sys

import httpx
import pytest

from moonlet.cli import main
from moonlet.playground import server, table


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=240, trust_env=False) as client:
        yield client


def frame(client, tab="a", epochs=0, **settings):
    return client.post(f"/api/{tab}/frame", json={"settings": settings, "epochs": epochs})


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/a/start", headers=headers).status_code == 403


def test_its_own_page_is_served(client, address):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.post("/api/a/start", headers={"Origin": address}).status_code == 200
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/api/a/start", headers=tunnel).status_code == 200
    assert client.get("/api/a/model").status_code in (404, 405)


def test_it_listens_on_this_machine_only():
    with server.listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": "65"}, "from 1 to 64"),
        ({"hidden": "1,1,1,1,1,1,1"}, "at most 6"),
        ({"rows": "5001"}, "from 20 to 5,000"),
        ({"classes": "11"}, "from 2 to 10"),
        ({"rate": "nan"}, "rate must be a number"),
        ({"inputs": ""}, "at least one input"),
        ({"activation": "step"}, "unknown activation"),
        ({"colour": "red"}, "unknown setting"),
        ({"data": "table"}, "Open it again"),
    ],
)
def test_bad_settings_are_refused_and_the_run_is_kept(client, settings, message):
    frame(client)
    epoch = frame(client, epochs=1).json()["epoch"]
    refusal = frame(client, **settings)
    assert (refusal.status_code, message in refusal.json()["error"]) == (400, True)
    assert frame(client).json()["epoch"] == epoch > 0


@pytest.mark.parametrize("body", ["", "[]", '{"settings": 1}', '{"epochs": -1}', '{"row": "x"}'])
def test_a_malformed_request_is_refused(client, body):
    assert client.post("/api/a/frame", content=body).status_code == 400


def test_uploads_are_bounded(client, penguins, monkeypatch):
    content = penguins.read_bytes()
    monkeypatch.setattr(table, "MAX_CELLS", 1000)
    assert "1,000 cells" in client.post("/api/a/upload", content=content).json()["error"]
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 1000)
    assert client.post("/api/a/upload", content=content).status_code == 413
    assert client.post("/api/a/upload", content=iter([content[:900]] * 2)).status_code == 413


def test_an_upload_belongs_to_its_tab(client, penguins):
    client.post("/api/mine/upload?name=birds.csv", content=penguins.read_bytes())
    assert frame(client, "mine", data="table").json()["scene"]["table"]["name"] == "birds.csv"
    assert frame(client, "yours", data="table").status_code == 400


def test_only_a_few_closed_tabs_keep_their_table(client, app, penguins):
    names = [f"closed{number}" for number in range(server.MAX_CLOSED_TABLES + 1)]
    for name in names:
        client.post(f"/api/{name}/upload", content=penguins.read_bytes())
        client.post(f"/api/{name}/close")
    assert list(app.state.playground.closed_tables) == names[1:]


@pytest.mark.parametrize("reading", ["", "[]", '{"colour": 1}', '{"decimal": "dot"}'])
def test_bad_reading_options_are_refused(client, penguins, reading):
    reply = client.post("/api/a/upload", params={"reading": reading}, content=penguins.read_bytes())
    assert reply.status_code == 400


def test_the_idlest_tab_makes_way(client, app):
    for number in range(server.MAX_TABS + 1):
        client.post("/api/busy/export")
        client.post(f"/api/{number}/export")
    tabs = app.state.playground.tabs
    assert (len(tabs), "busy" in tabs, "0" in tabs) == (server.MAX_TABS, True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_command_serves_its_file_until_ctrl_c(penguins):
    command = [sys.executable, "-m", "moonlet", "playground", penguins, "--port=0", "--no-browser"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # ignored in the background
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=240, trust_env=False) as client:
                scene = frame(client, data="table").json()["scene"]
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=240)[1]
        finally:
            process.kill()
    assert scene["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert (process.returncode, "Traceback" in errors) == (130, False)


def test_the_command_names_a_taken_port_or_a_missing_file(address, capsys):
    port = address.rpartition(":")[2]
    for arguments, message in (["--port", port], "in use"), (["absent.csv"], "Cannot read"):
        with pytest.raises(SystemExit, match="1"):
            main(["playground", "--no-browser", *arguments])
        assert message in capsys.readouterr().err
