import errno
import os
import signal
import subprocess
import sys

import pytest

from moonlet import MoonletError
from moonlet.files import atomic_open, check_writable, write_atomically


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "model"
    path.write_text("earlier")
    return path


def test_a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own(earlier):
    new = earlier.with_name("new")
    write_atomically(new, "é")
    assert new.read_bytes() == "é".encode()
    assert new.stat().st_mode == earlier.stat().st_mode
    earlier.chmod(0o600)
    write_atomically(earlier, b"later")
    assert earlier.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_the_earlier_file_and_no_litter(earlier, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MoonletError, match="No space left"):
        write_atomically(earlier, "later")
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_an_interrupt_leaves_the_earlier_file_and_no_litter(earlier):
    with pytest.raises(KeyboardInterrupt), atomic_open(earlier) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_a_kill_leaves_the_earlier_file(earlier):
    program = (
        "import os, sys; from moonlet.files import atomic_open\n"
        "with atomic_open(sys.argv[1]) as file:\n"
        "    file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, earlier]).returncode == -signal.SIGKILL
    assert earlier.read_text() == "earlier"


def test_links_and_pipes_are_written_through(earlier):
    link, pipe = earlier.with_name("link"), earlier.with_name("pipe")
    link.symlink_to(earlier)
    write_atomically(link, "later")
    assert link.is_symlink() and earlier.read_text() == "later"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as end:
        write_atomically(pipe, "piped")
        assert end.read() == b"piped" and pipe.is_fifo()


def test_check_writable_names_the_cause_and_changes_nothing(earlier):
    check_writable(earlier)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]
    with pytest.raises(MoonletError, match="is a folder"):
        check_writable(earlier.parent)
    with pytest.raises(MoonletError, match="no folder"):
        check_writable(earlier.parent / "absent" / "model")
