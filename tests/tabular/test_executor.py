"""Time limits, progress and interruption."""

import threading

import numpy as np
import pytest
from training import train

from moonlet.data.frames import as_table
from moonlet.tabular.settings import Settings

X = np.random.default_rng(0).normal(size=(3000, 3))
TABLE = as_table({"a": X[:, 0], "b": X[:, 1], "y": X[:, 0] + X[:, 1] + 0.1 * X[:, 2]})


def test_no_time_at_all_still_gives_a_model_that_has_learned():
    model = train(TABLE, "y", Settings("best", time_limit=0, random_state=0)).model
    assert len(model.ensemble.networks) == 2
    assert model.score.figures["r2"] > 0.95


def test_a_limit_that_is_not_reached_changes_nothing():
    free, limited = (
        train(TABLE, "y", Settings("fast", limit, random_state=0)) for limit in (None, 1e5)
    )
    assert free.model.score == limited.model.score


def test_progress_rises_to_one():
    seen = []
    train(TABLE, "y", Settings("fast"), on_progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_ctrl_c_stops_every_member():
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TABLE, "y", Settings("best"), on_progress=interrupt)
    assert not [thread for thread in threading.enumerate() if "member" in thread.name]
