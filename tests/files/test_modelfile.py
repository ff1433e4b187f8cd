import numpy as np
import pytest
import safetensors.numpy

from moonlet import ModelFileError, modelfile

GRID = np.arange(12, dtype=np.float32).reshape(3, 4)
ARRAYS = {
    "transposed": GRID.T,
    "sliced": GRID[:, ::2],
    "big-endian": GRID.astype(">f8"),
    "scalar": np.array(3),
    "nothing": np.empty((0, 2)),
    "flags": GRID > 4,
}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "m.moonlet"
    modelfile.write(path, "toy", {"z": ("é", np.float32(0.5)), "a": {1: None}}, ARRAYS)
    return path


def test_round_trip_of_any_memory_layout(saved):
    kind, description, arrays, _ = modelfile.read(saved)
    assert kind == "toy"
    assert list(description.items()) == [("z", ["é", 0.5]), ("a", {"1": None})]
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        assert array.tolist() == ARRAYS[name].tolist()
        assert array.flags.c_contiguous and array.flags.writeable


def test_the_same_model_gives_the_same_bytes(saved):
    again = saved.with_name("again")
    modelfile.write(again, *modelfile.read(saved)[:3])
    assert again.read_bytes() == saved.read_bytes()


def test_every_changed_byte_and_every_truncation_is_refused(saved):
    good = saved.read_bytes()
    flips = np.random.default_rng(0).choice([1, 2, 4, 64, 128], len(good))
    spoiled = [good + b"\0", good.replace(b"F32", b"I32"), good.replace(b"[4,3]", b"[3,4]")]
    for at, flip in enumerate(flips):
        spoiled += [good[:at], good[:at] + bytes([good[at] ^ flip]) + good[at + 1 :]]
    for content in spoiled:
        saved.write_bytes(content)
        with pytest.raises(ModelFileError) as caught:
            modelfile.read(saved)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", safetensors.numpy.save({"w": GRID})])
def test_a_foreign_file_is_called_foreign(saved, content):
    saved.write_bytes(content)
    with pytest.raises(ModelFileError, match="not a Moonlet model"):
        modelfile.read(saved)


def test_a_newer_format_asks_for_an_upgrade(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT_VERSION", 3)
        modelfile.write(saved, "toy", {}, {})
    with pytest.raises(ModelFileError, match=r"format 3.*Upgrade"):
        modelfile.read(saved)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match=r"absent.*No such file"):
        modelfile.read(tmp_path / "absent")
