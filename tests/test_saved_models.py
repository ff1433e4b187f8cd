"""Files of every released format version still open, whole, and answer as they did."""

import json

import numpy as np
import pytest
from fixtures.record import FOLDER, answers, inputs_of

import moonlet
from moonlet import loading, modelfile
from moonlet.migration import migrated

FILES = sorted(FOLDER.glob("v*/*.moonlet"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.stem}")


def test_every_kind_has_a_fixture_in_the_present_version():
    present = FOLDER.glob("v1/*.moonlet")
    assert {modelfile.read(path).kind for path in present} == set(loading._KINDS)


@each_file
def test_it_answers_as_it_did(path):
    record = json.loads(path.with_suffix(".json").read_text())
    found = answers(moonlet.load(path), inputs_of(record["rows"]))
    for method, expected in record["answers"].items():
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found[method], expected, rtol=1e-4, atol=1e-5)
        else:
            assert found[method] == expected


@each_file
def test_saving_it_again_loses_nothing(path, tmp_path):
    moonlet.load(path).save(tmp_path / "again.moonlet")
    before, after = migrated(modelfile.read(path)), modelfile.read(tmp_path / "again.moonlet")
    np.testing.assert_equal(tuple(after), tuple(before))
