"""Whole trainings, in this process."""

import re
from pathlib import Path

import pytest
import torch

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, result_in
from walker.physics.rules import FELL, STAGNATED
from walker.physics.state import EPISODE_RETURN, STATUS
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.support.seeds import Purpose, draw_seeds
from walker.training import tester
from walker.training.metrics import Window
from walker.training.shared import COUNTERS
from walker.training.worker import Worker

pytestmark = pytest.mark.usefixtures("cli")  # which works in an empty folder


def test_one_seed_gives_one_result_and_leaves_the_callers_torch_alone():
    before = torch.get_rng_state(), torch.get_num_threads()
    for name, seed in (("first", 5), ("other", 6), ("again", 5)):
        walker.train(**QUICK, seed=seed, name=name)
    assert remains("first") == remains("again")
    assert remains("first")["weights"] != remains("other")["weights"]
    assert torch.get_rng_state().equal(before[0])
    assert torch.get_num_threads() == before[1]


def test_every_time_step_of_a_held_action_counts_against_the_budget():
    options = QUICK | {"num_envs": 4, "num_steps": 5, "total_steps": 600, "max_episode_length": 9, "step_test": 1}
    assert walker.train(**options, action_repeat=3, name="run").steps == 600
    last = metrics_of("run")[-1]
    assert (int(last["iteration"]), float(last["episode_length"])) == (10, 9)


def test_an_lstm_cannot_hold_its_actions(cli):
    done = cli("--lstm_size", "4", "--action_repeat", "2")
    assert done.status == 2
    assert "lstm_size needs action_repeat 1" in done.err


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_the_real_defaults_learn_to_walk(algo):
    result = walker.train(algo=algo, scale_legs=1.2, workers=1, test_episodes=5)
    assert result.walks
    assert result.score_median > 320


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_each_learner_trains_on_box2d(cli, algo, monkeypatch):
    monkeypatch.setattr("walker.learning.simulators.WalkerBatch", None)
    options = QUICK | {"num_envs": 3, "total_steps": 240, "minibatch_size": 7, "max_episode_length": 30}
    assert cli(*flags(**options, sim="box2d", algo=algo, name="run")).status == 0
    rows = metrics_of("run")
    assert rows[-1]["steps"] == "240"
    assert {row["dropped_updates"] for row in rows} == {"0"}
    assert any(0 < float(row["episode_length"] or 0) <= 30 for row in rows)


def test_the_metrics_add_up_and_agree_with_the_testers_log():
    options = {"total_steps": 40 * 256, "step_test": 10, "lr": 0.004, "lr_schedule": "linear"}
    walker.train(**QUICK | options, name="run")
    rows = metrics_of("run")
    assert [(int(row["iteration"]), int(row["steps"])) for row in rows] == [(n, 256 * n) for n in range(2, 41, 2)]
    waiting_then_falling = [0.004 * min((40 - n) / 10, 1) for n in range(2, 41, 2)]  # it never walks
    assert [float(row["lr"]) for row in rows] == pytest.approx(waiting_then_falling)
    with_endings = [row for row in rows if row["fell"]]
    assert with_endings
    for row in with_endings:
        assert sum(float(row[name]) for name in ("fell", "stagnated", "finished", "timed_out")) == pytest.approx(1)
    checks = [float(row["fitness"]) for row in rows if row["fitness"]]
    assert re.findall("Iteration.*", Path("logs/run/tester.log").read_text()) == [
        f"Iteration {10 * n}, episode reward {checks[n - 1]:.1f}, recent reward mean {sum(checks[:n]) / n:.1f}"
        f", steps {2560 * n}"
        for n in range(1, 5)
    ]


def test_load_starts_from_the_models_weights_shape_and_body(cli):
    walker.train(**QUICK, lstm_size=3, scale_legs=1.2, name="first")
    options = {name: value for name, value in QUICK.items() if name != "hidden_size"}
    assert cli(*flags(**options, load="first", lr=1e-8, seed=9, name="second")).status == 0
    first, second = load_model("first"), load_model("models/second/last.pt")
    assert [second.settings[name] for name in ("hidden_size", "lstm_size", "scale_legs")] == [8, 3, 1.2]
    torch.testing.assert_close(second.weights["trunk.weights.0"], first.weights["trunk.weights.0"])
    assert metrics_of("second")[0]["steps"] == "0"
    refused = cli("--load", "first", "--hidden_size", 9)
    assert (refused.status, "has hidden_size 8" in refused.err) == (2, True)


@pytest.mark.parametrize(("on_fresh_terrain", "steps"), [(320, 1024), (290, 2048)])
def test_stop_when_solved_believes_only_fresh_episodes(cli, monkeypatch, on_fresh_terrain, steps):
    play, usual = tester.play_on_course, draw_seeds(1, 7, Purpose.TESTER_CHECKS)

    def flattered(network, config, seeds, *bodies):
        reports = play(network, config, seeds, *bodies)
        reports[:, EPISODE_RETURN] = 320 if seeds == usual else on_fresh_terrain
        return reports

    monkeypatch.setattr(tester, "play_on_course", flattered)
    assert cli(*flags(**QUICK, seed=7, name="run"), "--stop_when_solved").status == 0
    result = result_in("logs/run")
    assert (result["steps"], result["fitness"], result["solved"]) == (steps, on_fresh_terrain, False)


def test_a_rank_that_never_began_says_so():
    result = walker.train(**QUICK | {"total_steps": 1, "workers": 2}, name="run")
    assert result.steps == 256
    assert "Rank 1 took no steps" in Path("logs/run/rank_1.log").read_text()
    assert walker.load_policy("run").legs == [1] * 8


def test_max_seconds_ends_a_run():
    assert walker.train(**QUICK | {"total_steps": 10**12}, max_seconds=0.2).steps < 10**12


def test_a3c_logs_a_real_loss_and_divergence_in_a_table_too():
    walker.train(**QUICK, algo="a3c", name="run")
    rows, log = read_rows(Path("logs/run/rank_0.csv")), Path("logs/run/rank_0.log").read_text()
    assert [row["rank_steps"] for row in rows] == [row["steps"] for row in metrics_of("run")]
    for row in (*rows, *metrics_of("run")[:-1]):
        assert abs(float(row["policy_loss"])) > 1e-5
        assert float(row["kl"]) > 1e-9
    assert f"steps 256, steps of all ranks 256, policy loss {float(rows[0]['policy_loss']):.4g}," in log


def test_a_short_last_row_shows_no_false_collapse():
    window, sums = Window({}, episodes=32), dict.fromkeys((*COUNTERS, "seconds"), 0.0)

    def row(**added):
        sums.update({name: sums[name] + value for name, value in added.items()})
        return window.close_row(sums)

    usual = {"steps": 50_000, "iterations": 100, "seconds": 1, "episodes": 49, "episode_length": 49_000}
    assert row(**usual, episode_return=49 * 100)["episode_return"] == 100
    assert row(**usual, episode_return=49 * 300)["episode_return"] == 300
    last = row(steps=1000, iterations=2, seconds=0.5, episodes=1, episode_length=80, episode_return=-100, fell=1)
    assert (last["episode_return"], last["fell"], last["steps_per_second"]) == (292, 0.02, 34_000)
    assert "episode_return" not in row(steps=1000, iterations=2, seconds=0.1)


@pytest.mark.parametrize(
    ("steps", "workers", "checks"), [(300_000, 1, 4), (300_000, 2, 4), (2e6, 1, 5), (10e6, 1, 20), (10e6, 8, 20)]
)
def test_short_runs_get_few_checks_and_long_ones_twenty(steps, workers, checks):
    config = config_of(total_steps=steps, workers=workers, step_test=None, tester_episodes=None)
    assert steps / (workers * config.step_test * 256) == pytest.approx(checks, abs=0.5)


def test_the_memory_estimate_counts_the_weights(monkeypatch):
    monkeypatch.setattr("walker.config.training.memory_bytes", lambda: 3.4e9)  # less than such a training has used
    with pytest.raises(walker.InputError, match="GB of memory"):
        config_of(hidden_size=4096, lstm_size=2048)
    assert config_of(hidden_size=1024, lstm_size=256)


def test_a_ranks_log_ends_with_how_its_episodes_ended(monkeypatch):
    statuses, record = [], Worker.record

    def counted(worker, experience):
        statuses.extend(worker.learner.rollout.reports[..., STATUS].flatten().tolist())
        record(worker, experience)

    monkeypatch.setattr(Worker, "record", counted)
    result = walker.train(**QUICK | {"total_steps": 40 * 256, "stagnation_window": 70}, name="run")
    fell, stagnated = statuses.count(FELL), statuses.count(STAGNATED)
    assert min(fell, stagnated) > 0
    assert (
        Path("logs/run/rank_0.log")
        .read_text()
        .endswith(
            f"Rank 0 ends after {result.steps} steps and {fell + stagnated} episodes: "
            f"{fell} fell, {stagnated} stagnated, 0 finished, 0 timed out\n"
        )
    )
