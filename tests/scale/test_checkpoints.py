import subprocess
import sys
import time

import polars as pl
import pytest
from training import train

from moonlet import MoonletError, TabularRegressor, load, modelfile
from moonlet.cli import main
from moonlet.tabular.members.trainer import MemberTrainer


@pytest.fixture(params=["in memory", "streamed"])
def fit(request, tmp_path, in_small_doses):
    def fit(frame, target="price", checkpoint=tmp_path / "state", **settings):
        estimator = TabularRegressor(**{"preset": "fast", "random_state": 0} | settings)
        if request.param == "in memory":
            return estimator.fit(frame.drop(target), frame[target], checkpoint=checkpoint)
        frame.write_parquet(tmp_path / "table.parquet")
        return estimator.fit(tmp_path / "table.parquet", target, checkpoint=checkpoint)

    return fit


@pytest.fixture
def checks(monkeypatch):
    """Counts the members' checks, and presses Ctrl-C after those in `stops`."""

    def check(member, *loss):
        real(member, *loss)
        check.count += 1
        if check.count in check.stops:
            raise KeyboardInterrupt

    real, check.count, check.stops = MemberTrainer.check, 0, ()
    monkeypatch.setattr(MemberTrainer, "check", check)
    return check


def test_a_fit_broken_twice_ends_the_same_and_repeats_no_work(fit, checks, sales, saved):
    frame = sales(2000).with_columns(
        note=pl.format("sold by {} in week {} to {}", "shop", pl.int_range(2000) % 500, "shop")
    )
    unbroken, needed = saved(fit(frame, checkpoint=None)), checks.count
    checks.count, checks.stops = 0, (5, needed - 7)
    for n_jobs in 1, 2:
        with pytest.raises(KeyboardInterrupt):
            fit(frame, n_jobs=n_jobs)
    assert saved(fit(frame)) == unbroken
    assert saved(fit(frame)) == unbroken
    assert checks.count == needed


def test_with_no_seed_the_first_one_drawn_is_kept(fit, sales, saved):
    assert saved(fit(sales(100), random_state=None)) == saved(fit(sales(100), random_state=None))


def test_any_change_is_refused_and_the_checkpoint_is_left_alone(fit, sales, tmp_path):
    frame = sales(100)
    fit(frame)
    before, is_last = (tmp_path / "state").read_bytes(), pl.int_range(100) == 99
    for changed, settings, what in [
        (frame.with_columns(pl.col("a") + 1e-9 * is_last), {}, "the data"),
        (frame.with_columns(pl.col("price") + is_last), {}, "the data"),
        (frame.with_columns(pl.col("shop").replace("shop 7", "shop 8")), {}, "the data"),
        (frame[:-1], {}, "the data"),
        (frame, {"random_state": 1}, "random_state"),
        (frame, {"preset": "default"}, "preset"),
        (frame, {"ignore": ["b"]}, "ignore"),
        (frame, {"bounds": (0, None)}, "bounds"),
        (frame, {"target": "b"}, "(the target|the choice of columns)"),
    ]:
        with pytest.raises(MoonletError, match=f"Cannot resume .*{what} has changed"):
            fit(changed, **settings)
    assert (tmp_path / "state").read_bytes() == before


def test_no_other_file_is_taken_for_a_checkpoint_or_replaced(fit, sales, tmp_path):
    frame, path = sales(100), tmp_path / "state"
    fit(frame).save(tmp_path / "model")
    with pytest.raises(MoonletError, match="Checkpoint"):
        load(path)
    cut_short, model = path.read_bytes()[:-9], (tmp_path / "model").read_bytes()
    for content, message in [(cut_short, "damaged"), (b"a,b\n", "not a"), (model, "is a model")]:
        path.write_bytes(content)
        with pytest.raises(MoonletError, match=f"Cannot resume.*{message}"):
            fit(frame)
        assert path.read_bytes() == content
    with pytest.raises(MoonletError, match="no folder"):
        fit(frame, checkpoint=tmp_path / "nowhere" / "state")
    with pytest.raises(MoonletError, match="time limit"):
        fit(frame, time_limit=5)


def test_a_fit_with_a_time_column_resumes(checks, sales, saved, tmp_path):
    frame, path = sales(200), tmp_path / "state"
    unbroken, needed = saved(train(frame, "price", time="a").model), checks.count
    checks.count, checks.stops = 0, (needed - 3,)
    with pytest.raises(KeyboardInterrupt):
        train(frame, "price", time="a", checkpoint=path)
    assert saved(train(frame, "price", time="a", checkpoint=path).model) == unbroken
    assert checks.count == needed


def test_a_checkpoint_of_an_earlier_release_is_refused(fit, sales, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT_VERSION", 1)
        modelfile.write(tmp_path / "state", "Checkpoint", {"facts": {}, "members": {}}, {})
    with pytest.raises(MoonletError, match="from an earlier release"):
        fit(sales(100))


@pytest.mark.parametrize("option", ["", "--stream"])
def test_the_same_command_resumes_after_kill_9(option, sales, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sales(3000).write_csv("a.csv")
    plain = f"train a.csv --target price --preset fast --jobs 1 {option} --out".split()
    command = [*plain, "resumed", "--checkpoint", "state"]
    with subprocess.Popen([sys.executable, "-m", "moonlet", *command]) as process:
        while process.poll() is None and not (tmp_path / "state").exists():
            time.sleep(0.001)
        process.kill()
    members = modelfile.read("state").description["members"]
    assert not (tmp_path / "resumed").exists()
    assert any(member["progress"] > 0 for member in members.values())
    for arguments in command, [*plain, "unbroken"]:
        with pytest.raises(SystemExit, match=r"^0$"):
            main(arguments)
    assert "Resuming from state" in capsys.readouterr().err
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
